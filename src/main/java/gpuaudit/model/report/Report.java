package gpuaudit.model.report;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The result of an audit, with the evidence behind it. Every output format is made from this.
 *
 * @param scope null in a report of 0.1.0; {@link #covers} always has one
 * @param time when the audit ended, to the second
 * @param proven a job that started under the running node daemon has been seen to be denied a GPU;
 *     null in a report of 0.1.0
 * @param findings worst first
 * @param cases the cases of an acceptance test; empty for a scan
 * @param upkeep null unless {@code check} or {@code watch} made it
 * @param age a sentence for whoever reads a saved report long after it was written, or takes it for
 *     more than it covers
 */
public record Report(
    int schema,
    String version,
    HostFacts host,
    @Nullable ReportScope scope,
    Instant time,
    long millis,
    Status status,
    @Nullable Boolean proven,
    String summary,
    List<JobResult> jobs,
    List<Finding> findings,
    List<Note> notes,
    List<TestCase> cases,
    Evidence evidence,
    @Nullable Upkeep upkeep,
    @JsonIgnore @Nullable String age) {
  public static final int SCHEMA = 1;

  /** The worst first, the waived last, and among equals use before reach. */
  public static final Comparator<Finding> WORST_FIRST =
      Comparator.comparing((Finding finding) -> finding.waiver() != null)
          .thenComparing(Finding::severity)
          .thenComparing(finding -> finding.rule() != Rule.FOREIGN_HOLDER);

  /** A report that is new. {@link #within} gives it its scope. */
  public Report(
      int schema,
      String version,
      HostFacts host,
      Instant time,
      long millis,
      Status status,
      String summary,
      List<JobResult> jobs,
      List<Finding> findings,
      List<Note> notes,
      List<TestCase> cases,
      Evidence evidence) {
    this(
        schema, version, host, null, time, millis, status, false, summary, jobs, findings, notes,
        cases, evidence, null, null);
  }

  public Report aged(@Nullable String sentence) {
    return new Report(
        schema, version, host, scope, time, millis, status, proven, summary, jobs, findings, notes,
        cases, evidence, upkeep, sentence);
  }

  public Report within(@Nullable ReportScope part) {
    return new Report(
        schema, version, host, part, time, millis, status, proven, summary, jobs, findings, notes,
        cases, evidence, upkeep, age);
  }

  public Report provenIf(@Nullable Boolean so) {
    return new Report(
        schema, version, host, scope, time, millis, status, so, summary, jobs, findings, notes,
        cases, evidence, upkeep, age);
  }

  public Report kept(@Nullable Upkeep how) {
    return new Report(
        schema, version, host, scope, time, millis, status, proven, summary, jobs, findings, notes,
        cases, evidence, how, age);
  }

  /** A report of 0.1.0 does not say, and then any job that it verified has to do. */
  public boolean showsProof() {
    return proven == null ? verified() > 0 : proven;
  }

  public ReportScope covers() {
    return scope == null ? ReportScope.shownBy(jobs, evidence) : scope;
  }

  /** The findings as they are shown, whichever command or release put them in order. */
  public List<Finding> worstFirst() {
    return findings.stream().sorted(WORST_FIRST).toList();
  }

  /** A job as people know it: by the name that its scheduler's own commands show. */
  public String nameOf(JobId id) {
    return evidence.nameOf(id);
  }

  /** How many verdicts rest on an inferred map from the scheduler's indices to GPUs. */
  public long inferred() {
    return inferred(jobs, evidence);
  }

  /** An allocation in doubt is treated as an inferred one, but has a finding of its own. */
  public static long inferred(List<JobResult> jobs, Evidence evidence) {
    Set<JobId> ids = jobs.stream().map(JobResult::id).collect(Collectors.toSet());
    return evidence.jobs().stream()
        .filter(job -> ids.contains(job.id()))
        .flatMap(job -> Stream.ofNullable(job.allocation()))
        .filter(allocation -> allocation.inferred() && allocation.doubt() == null)
        .count();
  }

  public long count(JobResult.Verdict verdict) {
    return jobs.stream().filter(job -> job.verdict() == verdict).count();
  }

  /** The jobs that were found either isolated or leaking. */
  public long verified() {
    return jobs.size() - count(JobResult.Verdict.UNVERIFIED);
  }

  /** In JSON the notes are plain strings, so their kinds go beside them. */
  @JsonProperty
  @JsonInclude(JsonInclude.Include.NON_EMPTY)
  List<Note.Kind> noteKinds() {
    return notes.stream().map(Note::kind).toList();
  }
}
