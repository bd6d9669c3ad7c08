package gpuaudit.lab;

import static org.junit.platform.engine.discovery.DiscoverySelectors.selectMethod;

import java.util.stream.Stream;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs lab tests one at a time where there is no Maven, and prints a line for each result. */
public final class RunTests implements TestExecutionListener {
  private RunTests() {}

  /** Each argument is CLASS.METHOD, of a class in this package. */
  public static void main(String[] arguments) throws ClassNotFoundException {
    LauncherDiscoveryRequestBuilder request =
        LauncherDiscoveryRequestBuilder.request()
            .filters(EngineFilter.includeEngines("junit-jupiter"))
            .configurationParameter("junit.jupiter.execution.parallel.enabled", "false");
    for (String argument : arguments) {
      String[] name = argument.split("\\.");
      Class<?> type = Class.forName("gpuaudit.lab." + name[0]);
      Stream.of(type.getDeclaredMethods())
          .filter(method -> method.getName().equals(name[1]))
          .forEach(method -> request.selectors(selectMethod(type, method)));
    }
    LauncherFactory.create().execute(request.build(), new RunTests());
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    if (test.isTest()) {
      String method = ((MethodSource) test.getSource().orElseThrow()).getMethodName();
      String variant = test.getDisplayName().startsWith(method) ? "" : " " + test.getDisplayName();
      System.out.println(method + variant + ": " + result.getStatus());
    }
    if (result.getStatus() == TestExecutionResult.Status.FAILED) {
      result.getThrowable().ifPresent(Throwable::printStackTrace);
    }
  }
}
