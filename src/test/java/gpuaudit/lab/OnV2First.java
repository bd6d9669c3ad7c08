package gpuaudit.lab;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A test that runs on a cgroup v2 node, and on a v1 node too when the slow labs run. It is for
 * subjects that hardly depend on the layout, and keeps CI short.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest(name = "{0}")
@MethodSource("gpuaudit.lab.OnV2First$Layouts#chosen")
public @interface OnV2First {
  final class Layouts {
    private Layouts() {}

    static List<Lab.Layout> chosen() {
      return System.getProperty("skipped.tags", "slow").contains("slow")
          ? List.of(Lab.Layout.V2)
          : List.of(Lab.Layout.V1, Lab.Layout.V2);
    }
  }
}
