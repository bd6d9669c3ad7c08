package gpuaudit.audit;

import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.Observation;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A second look at only a few jobs, for when a whole one would not end in time. The report stays
 * the first look's. A check of a few jobs can confirm a finding but not refute it, so one that it
 * does not find again is reported as not confirmed, unless its job or its processes have gone.
 */
final class SpotCheck {
  private static final int JOBS = 16;

  private final Set<String> jobs = new HashSet<>();

  /** {@code first} has the worst findings first. */
  SpotCheck(List<Finding> first) {
    first.stream()
        .filter(finding -> finding.job() != null && SecondLook.needsConfirming(finding))
        .limit(JOBS)
        .forEach(
            finding -> {
              jobs.add(finding.job());
              finding.exposes().stream().limit(1).forEach(jobs::add); // sharing takes two
            });
  }

  Set<String> jobs() {
    return jobs;
  }

  /** The processes of every other job. Leaving them out is what saves the time. */
  Set<Integer> skipped(Evidence first) {
    return first.observations().stream()
        .map(Observation::place)
        .filter(place -> place.job() != null && !jobs.contains(place.job()))
        .flatMap(place -> place.pids().stream())
        .collect(Collectors.toSet());
  }

  /** The checked jobs that have ended since the first look. */
  Set<String> ended(Look.Sight second) {
    return sawAll(second)
        ? jobs.stream()
            .filter(id -> second.evidence().job(id).isEmpty())
            .collect(Collectors.toSet())
        : Set.of();
  }

  /** The first look's findings, as they stand after the second. A waived one needs no proof. */
  static List<Finding> settle(Judged first, Judged second) {
    List<Finding> kept = new ArrayList<>();
    for (Finding earlier : first.findings()) {
      if (!SecondLook.needsConfirming(earlier)
          || !first.counts(earlier)
          || second.findings().stream().anyMatch(later -> SecondLook.isSame(earlier, later))) {
        kept.add(earlier);
      } else if (earlier.job() != null
          || !sawAll(second.sight())) { // no process outside a job is skipped
        kept.add(SecondLook.notConfirmed(earlier));
      }
    }
    return kept;
  }

  /** A job that its scheduler could not be asked about may be there under another id. */
  private static boolean sawAll(Look.Sight sight) {
    return sight.ran()
        && !sight.evidence().inventory().gpus().isEmpty()
        && sight.evidence().problems().isEmpty();
  }
}
