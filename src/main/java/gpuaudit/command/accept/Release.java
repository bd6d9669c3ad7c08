package gpuaudit.command.accept;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Whether the canaries, which have ended, left anything that holds a GPU. */
final class Release {
  static final String NAME = "release";

  private Release() {}

  /** {@code during} are the scans that saw them run. */
  static CaseResult verdict(List<CanaryRun> runs, List<Report> during, Report after) {
    Set<JobId> ids = new HashSet<>(CanaryRun.ids(runs));
    for (Finding finding : after.findings()) {
      if (finding.status() != Status.OK && finding.rule() == Rule.FOREIGN_HOLDER) {
        return CaseResult.failed(finding.cause(), finding.message());
      }
      if (finding.rule() == Rule.UNVERIFIED
          && List.of(Cause.HOLDERS_UNKNOWN, Cause.SCAN_FAILED, Cause.SCHEDULER_FAILED)
              .contains(finding.cause())) {
        return CaseResult.unknown(finding.cause(), finding.message());
      }
    }
    // The user may be the admin, whose processes are never findings, so canaries are sought by pid.
    Set<Integer> pids =
        during.stream()
            .flatMap(report -> report.evidence().observations().stream())
            .map(Observation::place)
            .filter(place -> ids.contains(place.job()))
            .flatMap(place -> place.pids().stream())
            .collect(Collectors.toSet());
    return after.evidence().holders().stream()
        .filter(holder -> ids.contains(holder.job()) || pids.contains(holder.pid()))
        .findFirst()
        .map(
            holder ->
                CaseResult.failed(
                    Cause.LEFT_OVER,
                    "Process " + holder.pid() + " of a canary still has a GPU open."))
        .orElse(CaseResult.passed("The canaries have ended, and nothing is left holding a GPU."));
  }
}
