package gpuaudit.cli;

import gpuaudit.audit.Focus;
import gpuaudit.audit.Scan;
import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Report;
import java.io.IOException;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "scan",
    description = "Audit this node: what each job was given, and what it can really open.")
final class ScanCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Option(names = "--job", paramLabel = "ID", description = "Audit only this job.")
  private @Nullable String job;

  @Option(names = "--cgroup", paramLabel = "PATH", description = "Show the reach of this cgroup.")
  private @Nullable String cgroup;

  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.OPEN);
  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Timeout timeout = new Timeout(30);

  ScanCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    if (job != null && cgroup != null) {
      throw new IOException("give --job or --cgroup, not both");
    }
    Focus focus =
        job != null
            ? new Focus(Focus.Kind.JOB, job)
            : cgroup != null ? new Focus(Focus.Kind.CGROUP, cgroup) : Focus.NODE;
    Deadline deadline = timeout.deadline();
    Report report;
    try {
      report = Scan.run(audit.request(focus, output.detail(), deadline), deadline).report();
    } catch (IOException e) {
      terminal.say(HostFiles.reason(e));
      report = AuditOptions.badConfig(e);
    }
    return output.emit(report, terminal);
  }
}
