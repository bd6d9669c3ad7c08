package gpuaudit.cli;

import gpuaudit.attribute.Scope;
import gpuaudit.evidence.ProbeMode;
import gpuaudit.findings.Report;
import gpuaudit.health.Health;
import gpuaudit.health.HealthConf;
import gpuaudit.health.LiveNode;
import gpuaudit.health.Memory;
import gpuaudit.host.Deadline;
import gpuaudit.monitor.Monitor;
import gpuaudit.scan.Scan;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Mixin;

/** What the commands that a scheduler's hooks run have in common. */
final class HookOptions {
  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.ACCESS);

  @Mixin private HostOption where = new HostOption();

  // NHC ends a run after 30 seconds, and Slurm a health check after 60.
  @Mixin private Timeout timeout = new Timeout(25);

  LiveNode node(Terminal terminal) throws IOException {
    ReplayOption.Node live = where.node();
    if (!live.host().auditor().root()) {
      throw new IOException("this needs root; inside a job, try `gpu-audit self`");
    }
    return new LiveNode(
        live.host(), deadline -> scan(live, deadline, terminal), timeout.deadline(), terminal::say);
  }

  static Health health(LiveNode node, boolean acts) {
    HealthConf conf = HealthConf.read(node.host(), node.log());
    return new Health(conf, node, Memory.onDisk(), acts, node.deadline(), node.log());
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
