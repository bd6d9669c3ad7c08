package gpuaudit.findings;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import gpuaudit.evidence.Evidence;
import gpuaudit.evidence.HostFacts;
import gpuaudit.evidence.Note;
import java.util.List;

/**
 * The result of an audit, with the evidence behind it. Every output format is made from this.
 *
 * @param time when the audit ended, in ISO 8601 and UTC
 * @param findings worst first
 * @param cases the cases of an acceptance test; empty for a scan
 */
public record Report(
    int schema,
    String version,
    HostFacts host,
    String time,
    long millis,
    Status status,
    String summary,
    List<JobResult> jobs,
    List<Finding> findings,
    List<Note> notes,
    List<TestCase> cases,
    Evidence evidence) {
  public static final int SCHEMA = 1;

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
