package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.function.Function;

/** A scheduler's reading of its own settings. Rules attach it to the findings that it explains. */
public sealed interface Diagnosis {
  Statement statement();

  /**
   * What every kind of diagnosis says.
   *
   * @param gpus the GPUs that it is about; empty for all
   * @param jobs the jobs that it is about; empty for all of the scheduler's
   */
  record Statement(
      String scheduler, Cause cause, List<GpuId> gpus, List<JobId> jobs, String message, Fix fix) {}

  /** One that a job's symptom calls up. */
  sealed interface OfSymptom extends Diagnosis {
    Symptom symptom();

    /** Whether it is offered for any such symptom, on no evidence of its own. */
    default boolean guess() {
      return false;
    }

    default boolean explains(Job job, Symptom seen, Gpu gpu) {
      return scheduler().equals(job.scheduler())
          && symptom().includes(seen)
          && (jobs().isEmpty() || jobs().contains(job.id()))
          && covers(gpu);
    }
  }

  /** The settings let jobs leak, whether or not a job shows it yet. */
  record Fault(Statement statement) implements OfSymptom {
    @Override
    public Symptom symptom() {
      return Symptom.ANY_LEAK;
    }
  }

  /** Nothing is wrong with the settings, but if the symptom is seen this is why. */
  record Explanation(Statement statement, Symptom symptom, boolean guess) implements OfSymptom {}

  /** Worth adding to the fix if the symptom is seen. */
  record Hint(Statement statement, Symptom symptom, boolean guess) implements OfSymptom {}

  /** Warns of a leak or a lock-out to come, until a finding has its cause. */
  record Forecast(Statement statement) implements Diagnosis {}

  /** A fault if something holds that can't be seen from the node. It is told, and pages nobody. */
  record Possibility(Statement statement) implements Diagnosis {}

  /** The listed job asked for these GPUs in a way that gives it none of them. */
  record Stranded(Statement statement) implements Diagnosis {}

  /** The daemon may not have loaded its settings, unless one of the listed jobs is confined. */
  record NotLoaded(Statement statement) implements Diagnosis {}

  /** The site isolates jobs by file modes, whatever the modes are now. */
  record RestsOnModes(Statement statement) implements Diagnosis {}

  /** The scheduler counts more GPUs than the node has. */
  record Overcount(Statement statement) implements Diagnosis {}

  /** The listed job has a way to other GPUs that is no device node. */
  record OtherWayIn(Statement statement) implements Diagnosis {}

  /** The scheduler's own fix for a cause that the rules find by themselves. */
  record Advice(Statement statement) implements Diagnosis {}

  static Builder of(String scheduler, Cause cause) {
    return new Builder(scheduler, cause);
  }

  /** For a job that has no policy although the settings are right. */
  static Diagnosis notApplied(String scheduler, String message, String fix) {
    return of(scheduler, Cause.POLICY_NOT_APPLIED).saying(message, fix).guessing(Symptom.NO_POLICY);
  }

  static Diagnosis advice(String scheduler, Cause cause, String fix) {
    return of(scheduler, cause).saying("", fix).as(Advice::new);
  }

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  static Diagnosis read(SavedDiagnosis saved) {
    return saved.diagnosis();
  }

  @JsonValue
  default SavedDiagnosis saved() {
    return SavedDiagnosis.of(this);
  }

  default String scheduler() {
    return statement().scheduler();
  }

  default Cause cause() {
    return statement().cause();
  }

  default List<GpuId> gpus() {
    return statement().gpus();
  }

  default List<JobId> jobs() {
    return statement().jobs();
  }

  default String message() {
    return statement().message();
  }

  default Fix fix() {
    return statement().fix();
  }

  default boolean covers(Gpu gpu) {
    return gpus().isEmpty() || gpus().contains(gpu.id());
  }

  /** Collects the statement. The last call says what kind of diagnosis it is. */
  final class Builder {
    private final String scheduler;
    private final Cause cause;
    private List<GpuId> gpus = List.of();
    private List<JobId> jobs = List.of();
    private String message = "";
    private Fix fix = Fix.NONE;

    private Builder(String scheduler, Cause cause) {
      this.scheduler = scheduler;
      this.cause = cause;
    }

    public Builder gpus(List<GpuId> some) {
      gpus = some;
      return this;
    }

    public Builder jobs(List<JobId> some) {
      jobs = some;
      return this;
    }

    public Builder saying(String why, String words) {
      return saying(why, Fix.of(words));
    }

    public Builder saying(String why, Fix steps) {
      message = why;
      fix = steps;
      return this;
    }

    public Diagnosis as(Function<Statement, Diagnosis> kind) {
      return kind.apply(new Statement(scheduler, cause, gpus, jobs, message, fix));
    }

    public Diagnosis fault() {
      return as(Fault::new);
    }

    public Diagnosis explaining(Symptom symptom) {
      return as(statement -> new Explanation(statement, symptom, false));
    }

    public Diagnosis guessing(Symptom symptom) {
      return as(statement -> new Explanation(statement, symptom, true));
    }

    public Diagnosis hint(Symptom symptom) {
      return as(statement -> new Hint(statement, symptom, false));
    }
  }
}
