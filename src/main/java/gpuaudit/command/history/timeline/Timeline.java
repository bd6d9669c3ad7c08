package gpuaudit.command.history.timeline;

import gpuaudit.command.history.store.Fact;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The part of one node's history that was asked about. Each list is in order of time.
 *
 * @param watched from the first audit in the time asked about to the last; null if there was none
 * @param gaps the times when nobody was looking
 * @param attention null from a node of 0.1.0
 * @param settings what the config excused, and when
 */
public record Timeline(
    String host,
    @Nullable Period watched,
    long audits,
    List<Lane> gpus,
    List<Run> jobs,
    List<Holding> holders,
    List<Alarm> findings,
    List<Period> gaps,
    @Nullable Attention attention,
    List<Setting> settings,
    List<Action> actions) {
  /** A node of 0.1.0 sends no settings or actions. */
  public Timeline {
    settings = Objects.requireNonNullElse(settings, List.of());
    actions = Objects.requireNonNullElse(actions, List.of());
  }

  /**
   * For how many seconds of a period somebody was looking, and for how many of those opens were
   * seen.
   */
  public record Attention(Period asked, long watchedSeconds, long opensSeenSeconds) {}

  /** An exemption, a waiver, a changed severity or an ignored card. */
  public record Setting(String kind, String text, Period seen) {}

  /** A drain, its end, or the result of an acceptance test. */
  public record Action(String kind, String text, Instant time) {}

  /** Both times are to the second. */
  public record Period(Instant from, Instant to) {

    public static Period of(long from, long to) {
      return new Period(Instant.ofEpochSecond(from), Instant.ofEpochSecond(to));
    }

    public long seconds() {
      return Math.max(0, to.getEpochSecond() - from.getEpochSecond());
    }

    /** The part of it that lies within the other. */
    public Period within(Period other) {
      return new Period(
          from.isBefore(other.from) ? other.from : from, to.isAfter(other.to) ? other.to : to);
    }

    /** From the start of either to the end of both. */
    public Period and(Period other) {
      return new Period(
          from.isBefore(other.from) ? from : other.from, to.isAfter(other.to) ? to : other.to);
    }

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
   * @param opened those of its GPUs that it was seen to open
   * @param refused how many of its attempts to open a GPU its policy refused
   */
  public record Run(
      JobId id,
      @Nullable String shownAs,
      String user,
      String name,
      List<GpuId> gpus,
      Period seen,
      Map<String, Long> audits,
      List<GpuId> opened,
      long refused) {
    /** A node of 0.1.0 does not say what was opened. */
    public Run {
      opened = Objects.requireNonNullElse(opened, List.of());
    }

    /** What its scheduler's own commands call it. */
    public String label() {
      return Objects.requireNonNullElse(shownAs, id.local());
    }

    public boolean isSkipped() {
      return audits.containsKey(Fact.SKIPPED);
    }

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
    OTHER,
    /** It tried, from a place that had gone before anything could tell whether it got in. */
    UNKNOWN;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  /**
   * A process that had GPUs open.
   *
   * @param pid 0 if the kernel did not tell, or for many processes together
   * @param computes true if the driver saw it at work there; otherwise null
   * @param opens how many of its opens were seen as they happened; null for none
   */
  public record Holding(
      int pid,
      String name,
      String user,
      @Nullable JobId job,
      List<GpuId> gpus,
      Relation standing,
      @Nullable Boolean computes,
      Period seen,
      @Nullable Long opens) {}

  /**
   * A finding, with its last message.
   *
   * @param severity "waived" for one that was
   * @param fix that of the first finding with this rule and cause at the time; null in format 1
   */
  public record Alarm(
      String rule,
      String cause,
      String severity,
      @Nullable JobId job,
      @Nullable String user,
      List<GpuId> gpus,
      List<JobId> exposes,
      String message,
      Period seen,
      @Nullable String fix) {
    /** Whether it says that its job or user could open its GPUs. */
    public boolean givesReach() {
      return Stream.of(Rule.GPU_LEAK, Rule.SHARED_GPU, Rule.OUTSIDE_JOB)
          .anyMatch(each -> each.toString().equals(rule));
    }

    public Status status() {
      return Stream.of(Severity.values())
          .filter(each -> each.toString().equals(severity))
          .map(Severity::status)
          .findFirst()
          .orElse(Status.OK);
    }
  }

  /** Whether the lists have a GPU in common. A whole card has its instances in it. */
  public static boolean meet(Collection<GpuId> some, Collection<GpuId> others) {
    return some.stream()
        .anyMatch(one -> others.stream().anyMatch(other -> one.covers(other) || other.covers(one)));
  }

  public boolean isEmpty() {
    return jobs.isEmpty() && holders.isEmpty() && findings.isEmpty();
  }

  public List<Holding> holdersOf(Relation standing) {
    return holders.stream().filter(holder -> holder.standing() == standing).toList();
  }

  public Timeline named(String node) {
    return new Timeline(
        node, watched, audits, gpus, jobs, holders, findings, gaps, attention, settings, actions);
  }
}
