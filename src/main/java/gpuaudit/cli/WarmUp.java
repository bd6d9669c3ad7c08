package gpuaudit.cli;

import gpuaudit.config.ConfigFile;
import gpuaudit.demo.Demo;
import gpuaudit.host.CgroupMounts;
import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Machine;
import gpuaudit.host.ProcessTable;
import gpuaudit.host.Self;
import gpuaudit.host.Subprocess;
import gpuaudit.model.Report;
import gpuaudit.report.Format;
import gpuaudit.report.JsonReport;
import gpuaudit.report.PluginOutput;
import gpuaudit.report.Style;
import gpuaudit.rules.Judge;
import gpuaudit.rules.Waivers;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.time.Duration;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/** The build runs this to learn which classes belong in the start-up archive. It probes nothing. */
public final class WarmUp {
  private WarmUp() {}

  public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    for (String command : List.of("scan", "check")) {
      Main.run(
          List.of(command, "--probe=none", "--timeout=1", "--help"),
          new Terminal(nowhere, nowhere, Style.PLAIN));
    }
    Report report = JsonReport.parse(Demo.recorded());
    Judge judge = new Judge(report.evidence());
    judge.results(
        Waivers.apply(
                judge.findings(),
                ConfigFile.parse("", "exempt: {users: [root]}", ""),
                LocalDate.now(ZoneId.systemDefault()))
            .findings());
    Arrays.stream(Format.values()).forEach(format -> format.render(report));
    PluginOutput.render(report, 0);
    ProcessTable.read(Deadline.in(Duration.ofSeconds(5)));
    CgroupMounts.read();
    HostFiles.list(Self.installed("lib"));
    Machine.detailed();
    Subprocess.tool(Deadline.in(Duration.ofSeconds(5)), "true");
    loadOwnClasses();
  }

  /** With a handle on each method, as a lambda needs one: the JVM makes code for each new shape. */
  private static void loadOwnClasses() throws IOException, ReflectiveOperationException {
    try (JarFile jar = new JarFile(System.getProperty("java.class.path"))) {
      for (String name :
          jar.stream().map(JarEntry::getName).filter(entry -> entry.endsWith(".class")).toList()) {
        Class<?> type =
            Class.forName(name.substring(0, name.length() - ".class".length()).replace('/', '.'));
        for (Method method : type.getDeclaredMethods()) {
          if (method.isSynthetic()) {
            MethodHandles.privateLookupIn(type, MethodHandles.lookup()).unreflect(method);
          }
        }
      }
    }
  }
}
