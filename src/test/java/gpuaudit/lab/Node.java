package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import java.time.Duration;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** A machine that a test stages with shell scripts, and audits with the installed program. */
public abstract class Node implements AutoCloseable {
  /** What a script printed, and how long it took. */
  public record Run(int exitCode, String out, String err, Duration took) {}

  /** Runs a script as root, with the functions of src/test/lab. It stops at its first failure. */
  public abstract Run run(String script);

  @Override
  public abstract void close();

  /** Runs a script that must succeed, and returns what it printed. */
  public String sh(String script) {
    Run run = run(script);
    assertThat(run.exitCode()).as("%s%n%s%s", script, run.out(), run.err()).isZero();
    return run.out().strip();
  }

  public Report scan(String... arguments) {
    return report("gpu-audit scan --format json " + String.join(" ", arguments));
  }

  /** Runs a command that prints a report, and holds it to the schema and the exit codes. */
  public Report report(String command) {
    Run run = run(command);
    assertThat(run.out()).as(run.err()).startsWith("{");
    Report report = ReportJson.read(run.out());
    assertThat(run.exitCode()).as(run.err()).isEqualTo(report.status().exitCode());
    return report;
  }

  /** The nodes that a job, or another process that ran try-open, could itself open. */
  public Set<String> openedBy(String job) {
    return sh("cat /tmp/truth." + job)
        .lines()
        .filter(line -> line.matches(".* [06]( .*)?"))
        .map(line -> line.split(" ")[0])
        .collect(Collectors.toCollection(TreeSet::new));
  }
}
