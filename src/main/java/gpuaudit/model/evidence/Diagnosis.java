package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonInclude;
import gpuaudit.text.Words;
import java.util.List;

/**
 * A scheduler's reading of its own settings. Rules attach it to the findings that it explains.
 *
 * @param gpus the GPUs that it is about; empty for all
 * @param jobs the jobs that it is about; empty for all of the scheduler's
 * @param edits the changes to files that the fix describes
 */
public record Diagnosis(
    String scheduler,
    Kind kind,
    Symptom symptom,
    Cause cause,
    List<GpuId> gpus,
    List<JobId> jobs,
    String message,
    String fix,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<Edit> edits) {

  /** One whose fix is only in words. */
  public Diagnosis(
      String scheduler,
      Kind kind,
      Symptom symptom,
      Cause cause,
      List<GpuId> gpus,
      List<JobId> jobs,
      String message,
      String fix) {
    this(scheduler, kind, symptom, cause, gpus, jobs, message, fix, List.of());
  }

  /** How much a diagnosis claims. */
  public enum Kind {
    /** The settings are wrong, whether or not a job shows it yet. */
    FAULT,
    /** Nothing is wrong with the settings, but if the symptom is seen this is why. */
    EXPLANATION,
    /** Worth adding to the fix if the symptom is seen, such as a known bug. */
    HINT;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  /** What a job looks like when the diagnosis applies. */
  public enum Symptom {
    ANY_LEAK,
    /** It leaks, and its cgroup denies no GPU at all. */
    NO_POLICY,
    /** It leaks, although its cgroup denies some GPUs. */
    PARTIAL_POLICY,
    /** It leaks only through processes that have left its cgroup. */
    LEFT_CGROUP,
    LOCKED_OUT,
    /** None: a process outside every job has the diagnosis's cause, and this is the fix. */
    OUTSIDE_JOB,
    /** Another job was given the same GPU. */
    DOUBLE_ALLOCATION,
    /**
     * None: the daemon may not have loaded its settings, unless one of the listed jobs is confined.
     */
    NOT_LOADED,
    /** None: it says that the site isolates jobs by file modes, whatever the modes are now. */
    RESTS_ON_MODES,
    /**
     * None: the scheduler counts more GPUs than the node has, and this is the gpu-count finding.
     */
    GPU_COUNT,
    /** None yet: it warns of a leak or a lock-out to come, until a finding has its cause. */
    FORECAST,
    /** None: the listed job has a way to other GPUs that is no device node. */
    SIDE_DOOR;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  /** Settings that would let any job reach these GPUs. */
  public static Diagnosis fault(
      String scheduler, Cause cause, List<GpuId> gpus, String message, String fix) {
    return new Diagnosis(
        scheduler, Kind.FAULT, Symptom.ANY_LEAK, cause, gpus, List.of(), message, fix);
  }

  /** For a job that has no policy although the settings are right. */
  public static Diagnosis notApplied(String scheduler, String message, String fix) {
    return new Diagnosis(
        scheduler,
        Kind.EXPLANATION,
        Symptom.NO_POLICY,
        Cause.POLICY_NOT_APPLIED,
        List.of(),
        List.of(),
        message,
        fix);
  }

  /** A scheduler's own way to keep processes of this origin from coming about. */
  public static Diagnosis against(String scheduler, Origin origin, String fix) {
    return new Diagnosis(
        scheduler, Kind.HINT, Symptom.OUTSIDE_JOB, origin.cause(), List.of(), List.of(), "", fix);
  }

  public boolean covers(Gpu gpu) {
    return gpus.isEmpty() || gpus.contains(gpu.id());
  }

  public boolean explains(Job job, Symptom seen, Gpu gpu) {
    return scheduler.equals(job.scheduler())
        && (symptom == seen
            || (symptom == Symptom.ANY_LEAK
                && (seen == Symptom.NO_POLICY || seen == Symptom.PARTIAL_POLICY)))
        && (jobs.isEmpty() || jobs.contains(job.id()))
        && covers(gpu);
  }
}
