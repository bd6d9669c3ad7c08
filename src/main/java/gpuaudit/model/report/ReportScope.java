package gpuaudit.model.report;

import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a report covers.
 *
 * @param kind text, since a later release may have more; all but "node" cover only a part
 * @param target as it was typed
 */
public record ReportScope(String kind, @Nullable String target) {
  public static final ReportScope NODE = new ReportScope("node", null);

  public static ReportScope ofJob(@Nullable String id) {
    return new ReportScope("job", id);
  }

  public static ReportScope ofCgroup(@Nullable String path) {
    return new ReportScope("cgroup", path);
  }

  public static ReportScope ofProcess(String pid) {
    return new ReportScope("process", pid);
  }

  /**
   * For a report that does not say. An audit of the node judges every job that it sees, and looks
   * at the people outside jobs.
   */
  static ReportScope shownBy(List<JobResult> jobs, Evidence evidence) {
    Set<JobId> judged = jobs.stream().map(JobResult::id).collect(Collectors.toSet());
    if (judged.stream().anyMatch(JobId::isCgroup)) {
      return ofCgroup(null);
    }
    boolean jobLeftOut = !evidence.jobs().stream().map(Job::id).allMatch(judged::contains);
    boolean peopleLeftOut =
        !evidence.observations().isEmpty()
            && evidence.observations().stream().allMatch(seen -> seen.place().job() != null)
            && evidence.processes().stream()
                .anyMatch(group -> group.classification().answersForItsReach());
    if (!jobLeftOut && !peopleLeftOut) {
      return NODE;
    }
    return judged.isEmpty() ? new ReportScope("process", null) : ofJob(null);
  }

  public boolean isNode() {
    return kind.equals(NODE.kind);
  }

  /** Whether a job that is in the report was judged whole. */
  public boolean coversItsJobs() {
    return isNode() || kind.equals("job");
  }

  public ReportScope withoutTarget() {
    return new ReportScope(kind, null);
  }

  /** "job 3", or "one job". */
  public String inWords() {
    return target == null ? "one " + kind : kind + " " + target;
  }
}
