package gpuaudit.command.health;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.command.monitor.Monitor;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Mixin;

/** What the commands that a scheduler's hooks run have in common. */
public final class HookOptions {
  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.ACCESS);

  @Mixin private HostOption where = new HostOption();

  // NHC ends a run after 30 seconds, and Slurm a health check after 60.
  @Mixin private Timeout timeout = new Timeout(25);

  public LiveNode node(Terminal terminal) throws IOException {
    ReplayOption.Node live = where.node();
    if (!live.host().auditor().root()) {
      throw new IOException("this needs root; inside a job, try `gpu-audit self`");
    }
    return new LiveNode(
        live.host(),
        deadline -> scan(live, deadline, terminal),
        audit::lastSettings,
        timeout.deadline(),
        terminal::say);
  }

  private Optional<Report> scan(ReplayOption.Node live, Deadline deadline, Terminal terminal) {
    try {
      Scan.Request request = audit.request(live, Scope.NODE, Scan.Detail.VERDICTS, deadline);
      return Monitor.run(live.host(), request, true, deadline, terminal::say);
    } catch (IOException e) {
      return Optional.of(AuditOptions.badConfig(live.host(), e));
    }
  }
}
