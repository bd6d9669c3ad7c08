package gpuaudit.audit.opens;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.text.Words;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What an attempt came to.
 *
 * @param origin how a person's process came to be outside every job
 * @param gpus those that the node leads to
 */
public record Ruling(
    Kind kind,
    OpenAttempt attempt,
    String user,
    @Nullable JobId job,
    @Nullable Origin origin,
    String cgroup,
    List<GpuId> gpus) {
  /** From the most harmless on. */
  public enum Kind {
    /** The site's own, or of a node that is nobody's alone. */
    HARMLESS,
    REFUSED,
    /** A job opened a GPU that it was given. */
    OWN,
    /** It was allowed, and nothing tells whether the GPU was its own. */
    UNJUDGED,
    /** Whether it succeeded can't be told any more. */
    UNKNOWN,
    /** It was allowed, and the GPU was not its own. */
    INTRUSION;

    /** Whether the history gets a line for each such process. */
    public boolean isRecorded() {
      return compareTo(UNJUDGED) >= 0;
    }

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  Ruling as(Kind other) {
    return new Ruling(other, attempt, user, job, origin, cgroup, gpus);
  }

  /** For two of one kind and user. */
  public Ruling and(Ruling other) {
    return new Ruling(kind, attempt.and(other.attempt), user, job, origin, cgroup, gpus);
  }

  /** The process as an audit at that moment would have found it. */
  Holder asHolder() {
    Proc process = attempt.process();
    return new Holder(
        process.pid(),
        process.name(),
        user,
        job,
        cgroup,
        attempt.first().truncatedTo(ChronoUnit.SECONDS),
        true,
        origin,
        List.of(attempt.node()),
        null,
        null);
  }
}
