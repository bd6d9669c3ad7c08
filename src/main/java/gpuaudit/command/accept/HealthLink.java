package gpuaudit.command.accept;

import gpuaudit.command.health.HealthConf;
import gpuaudit.command.health.HealthState;
import gpuaudit.command.health.LiveNode;
import gpuaudit.command.health.Trial;
import gpuaudit.command.monitor.Monitor;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.scheduler.Drainer;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** What an acceptance test has to do with the health check, and with the node's history. */
record HealthLink(Host host, Settings settings, Consumer<String> log) {
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  /** The way to the node's state, if it is drained by us or in the middle of a trial. */
  Optional<Drainer> ifDrainedByUs(Deadline deadline) {
    if (!host.auditor().root()) {
      return Optional.empty();
    }
    Optional<Drainer> drainer = node(deadline).drainer();
    try {
      return drainer.isPresent()
              && (host.exists(HealthState.TRIAL) || Trial.isNeeded(drainer.get().state(deadline)))
          ? drainer
          : Optional.empty();
    } catch (IOException e) {
      return Optional.empty(); // the test meets the same trouble, and reports it
    }
  }

  /** A canary's leak ends with the canary, so no later health check would see it. */
  void tell(Report report) {
    if (report.cases().isEmpty() || !host.auditor().root()) {
      return;
    }
    new Monitor(host, false, log)
        .noteAction(
            report.status() == Status.OK ? "accepted" : "not-accepted", report.summary(), settings);
    Set<JobId> canaries =
        report.cases().stream().flatMap(each -> each.jobs().stream()).collect(Collectors.toSet());
    node(Deadline.in(PATIENCE))
        .health(HealthConf.read(host), true)
        .drainFor(
            report,
            report.findings().stream()
                .filter(finding -> canaries.contains(finding.job()))
                .toList());
  }

  private LiveNode node(Deadline deadline) {
    return new LiveNode(host, any -> Optional.empty(), () -> settings, deadline, log);
  }
}
