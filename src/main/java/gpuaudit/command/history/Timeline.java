package gpuaudit.command.history;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The part of one node's history that was asked about. Each list is in order of time.
 *
 * @param watched from the first audit in the time asked about to the last; null if there was none
 * @param gaps the times when nobody was looking
 */
public record Timeline(
    String host,
    @Nullable Period watched,
    long audits,
    List<Lane> gpus,
    List<Run> jobs,
    List<Holding> holders,
    List<Alarm> findings,
    List<Period> gaps) {

  /** Both times are to the second. */
  public record Period(Instant from, Instant to) {

    public boolean overlaps(Period other) {
      return from.compareTo(other.to) <= 0 && other.from.compareTo(to) <= 0;
    }
  }

  /** A GPU or a MIG instance, with the number that reports last gave it. */
  public record Lane(GpuId id, String label) {}

  /**
   * A job, for as long as audits in a row saw it with the same GPUs.
   *
   * @param audits how many gave each verdict; "skipped" counts those in which it was starting or
   *     ending
   */
  public record Run(
      JobId id,
      @Nullable String shownAs,
      String user,
      String name,
      List<GpuId> gpus,
      Period seen,
      Map<String, Long> audits) {
    public static final String SKIPPED = "skipped";

    /** Whether the process is this job's on another's GPU, or another's on this job's GPU. */
    public boolean concerns(Holding holder) {
      return seen.overlaps(holder.seen())
          && holder.standing() != Relation.OWN
          && (id.equals(holder.job()) || meet(gpus, holder.gpus()));
    }
  }

  /** By what right a process had a GPU open. */
  public enum Relation {
    /** Its job was given the GPU. */
    OWN,
    /** It had none, which was a {@code foreign-holder} or {@code service-on-gpu} finding. */
    FOREIGN,
    /** It was no finding: the process was the site's, or its job could not be judged. */
    OTHER;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  /**
   * A process that had GPUs open.
   *
   * @param computes true if the driver saw it at work there; otherwise null
   */
  public record Holding(
      int pid,
      String name,
      String user,
      @Nullable JobId job,
      List<GpuId> gpus,
      Relation standing,
      @Nullable Boolean computes,
      Period seen) {}

  /** A finding, with its last message. The severity of a waived one is "waived". */
  public record Alarm(
      String rule,
      String cause,
      String severity,
      @Nullable JobId job,
      @Nullable String user,
      List<GpuId> gpus,
      List<JobId> exposes,
      String message,
      Period seen) {}

  /** Whether the lists have a GPU in common. A whole card has its instances in it. */
  public static boolean meet(Collection<GpuId> some, Collection<GpuId> others) {
    return some.stream()
        .anyMatch(one -> others.stream().anyMatch(other -> one.covers(other) || other.covers(one)));
  }

  public boolean isEmpty() {
    return jobs.isEmpty() && holders.isEmpty() && findings.isEmpty();
  }

  public Timeline named(String node) {
    return new Timeline(node, watched, audits, gpus, jobs, holders, findings, gaps);
  }
}
