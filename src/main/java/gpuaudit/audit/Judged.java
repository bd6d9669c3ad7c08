package gpuaudit.audit;

import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.Settings;
import gpuaudit.model.Status;
import gpuaudit.rules.Judge;
import gpuaudit.rules.Waivers;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A look and the findings that stand on it.
 *
 * @param findings before the admin's severities and waivers
 */
record Judged(Look.Sight sight, Judge judge, List<Finding> findings, Settings settings) {
  /** No waiver applies to a look that could not run. */
  static Judged of(Look.Sight sight, Settings settings) {
    return of(sight, sight.evidence(), sight.ran() ? settings : Settings.DEFAULT);
  }

  private static Judged of(Look.Sight sight, Evidence evidence, Settings settings) {
    Judge judge = new Judge(evidence);
    Stream<Finding> onInventory =
        sight.ran() ? judge.inventoryFindings(settings).stream() : Stream.of();
    return new Judged(
        sight,
        judge,
        Stream.concat(judge.findings().stream(), onInventory)
            .filter(sight.subject()::includes)
            .toList(),
        settings);
  }

  /** Judged anew: a fault that only these jobs showed is now one that no job shows. */
  Judged without(Set<String> jobs) {
    return jobs.isEmpty() ? this : of(sight, judge.evidence().without(jobs), settings);
  }

  Judged with(List<Finding> others) {
    return new Judged(sight, judge, others, settings);
  }

  Waivers ranked() {
    // Loading the time zone takes a moment, and only a waiver's expiry needs it.
    ZoneId zone = settings.waivers().isEmpty() ? ZoneOffset.UTC : ZoneId.systemDefault();
    return Waivers.apply(findings, settings, LocalDate.now(zone));
  }

  /** Whether a finding changes the status, after the admin's severities and waivers. */
  boolean counts(Finding finding) {
    return with(List.of(finding)).ranked().status() != Status.OK;
  }
}
