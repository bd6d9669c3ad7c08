package gpuaudit.command.history.store;

import gpuaudit.audit.opens.OpenAttempt;
import gpuaudit.audit.opens.Ruling;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** What happens between audits, as lines of the history. */
public final class Events {
  private Events() {}

  /** Opens that were, or may have been, of another's GPU. */
  public static Fact open(Ruling ruling) {
    OpenAttempt made = ruling.attempt();
    String standing =
        switch (ruling.kind()) {
          case INTRUSION -> "foreign";
          case UNKNOWN -> "unknown";
          default -> "other";
        };
    return new Fact(
        Fact.Kind.OPEN,
        Objects.toString(ruling.job(), ""),
        ruling.user(),
        texts(ruling.gpus()),
        standing,
        made.process().pid(),
        made.process().name(),
        String.valueOf(Math.min(made.count(), Integer.MAX_VALUE)),
        times(made.first(), made.last()));
  }

  /**
   * Which of its own GPUs a job has opened, and how many of its attempts were refused, since its
   * last tally.
   */
  public static Fact tally(JobId job, Collection<GpuId> opened, long refused) {
    int count = (int) Math.min(refused, Integer.MAX_VALUE);
    return new Fact(
        Fact.Kind.TALLY, job.toString(), "", texts(opened), "", count, "", "", List.of());
  }

  /** A time in which opens were lost. */
  public static Fact gap(Instant from, Instant to) {
    return new Fact(Fact.Kind.GAP, "", "", List.of(), "", 0, "", "", times(from, to));
  }

  /** {@code what} is "drained", "resumed", "accepted" or "not-accepted". */
  public static Fact action(String what, String text, Instant time) {
    return new Fact(Fact.Kind.ACTION, "", "", List.of(), what, 0, "", text, times(time, time));
  }

  private static List<String> times(Instant from, Instant to) {
    return Stream.of(from, to).map(Instant::getEpochSecond).sorted().map(String::valueOf).toList();
  }

  private static List<String> texts(Collection<GpuId> gpus) {
    return gpus.stream().map(GpuId::toString).toList();
  }
}
