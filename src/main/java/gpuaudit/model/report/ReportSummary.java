package gpuaudit.model.report;

import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What monitoring needs of a report: its status and its counts. It names nobody, so it has no text
 * of a finding or a note, and no target in its scope.
 *
 * @param findings those that are not waived, worst first
 * @param idleWaiver some waiver has expired, or matches nothing
 */
public record ReportSummary(
    String version,
    String host,
    ReportScope scope,
    Instant time,
    long millis,
    Status status,
    ReportSummary.Jobs jobs,
    List<ReportSummary.Count> findings,
    long waived,
    boolean idleWaiver,
    long gpus,
    long migInstances,
    boolean proven,
    @Nullable Upkeep upkeep) {

  /** Jobs by verdict, and how many of them rest on an inferred GPU map. */
  public record Jobs(long isolated, long leaking, long unverified, long inferred) {
    public long all() {
      return verified() + unverified;
    }

    public long verified() {
      return isolated + leaking;
    }
  }

  /** So many findings have this rule, cause and severity. */
  public record Count(String rule, String cause, Severity severity, long count) {}

  public static ReportSummary of(Report report) {
    Map<String, Count> counts = new LinkedHashMap<>();
    long waived = 0;
    for (Finding finding : report.worstFirst()) {
      if (finding.waiver() != null) {
        waived++;
        continue;
      }
      String rule = finding.rule().toString();
      String cause = finding.cause().id();
      counts.compute(
          String.join(" ", rule, cause, finding.severity().name()),
          (key, old) ->
              new Count(rule, cause, finding.severity(), old == null ? 1 : old.count() + 1));
    }
    Inventory inventory = report.evidence().inventory();
    return new ReportSummary(
        report.version(),
        report.host().name(),
        report.covers().withoutTarget(),
        report.time(),
        report.millis(),
        report.status(),
        new Jobs(
            report.count(JobResult.Verdict.ISOLATED),
            report.count(JobResult.Verdict.LEAKING),
            report.count(JobResult.Verdict.UNVERIFIED),
            report.inferred()),
        List.copyOf(counts.values()),
        waived,
        report.notes().stream().anyMatch(note -> note.kind() == Note.Kind.IDLE_WAIVER),
        inventory.cardCount(),
        inventory.migCount(),
        report.showsProof(),
        report.upkeep());
  }

  /** The findings that change the status. */
  public List<Count> standing() {
    return findings.stream().filter(each -> each.severity().status() != Status.OK).toList();
  }

  public long standingCount() {
    long sum = 0;
    for (Count each : standing()) {
      sum += each.count();
    }
    return sum;
  }
}
