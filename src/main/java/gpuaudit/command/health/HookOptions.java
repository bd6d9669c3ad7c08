package gpuaudit.command.health;

import gpuaudit.audit.Scan;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.model.evidence.ProbeMode;
import java.io.IOException;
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
        deadline -> audit.unattended(live, Scan.Detail.VERDICTS, true, deadline, terminal),
        audit::lastSettings,
        timeout.deadline(),
        terminal::say);
  }
}
