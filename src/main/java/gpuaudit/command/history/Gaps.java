package gpuaudit.command.history;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Finds the times when nobody was looking, from the audits in their order. */
final class Gaps {
  /** The least and the most that single runs may lie apart, whatever their usual pace. */
  private static final long SHORTEST = 60;

  private static final long LONGEST = 15 * 60;

  /** A restart of {@code watch} that is no longer than its own delay misses nothing more. */
  private static final long RESTART = 2;

  /**
   * A time between two audits. It is a gap for certain, or else if single runs are usually closer.
   */
  private record Pause(long from, long to, boolean certain) {}

  private final List<Pause> pauses = new ArrayList<>();
  private final LongStream.Builder paces = LongStream.builder();
  private @Nullable Audit last;
  private long first;
  private boolean blindSince;

  void add(Audit audit) {
    if (!audit.sawJobs()) {
      blindSince = true;
      return;
    }
    if (last == null) {
      first = audit.time();
    } else {
      pause(last, audit.time(), audit.pace()).ifPresent(pauses::add);
      if (last.pace().interval() == 0 && audit.pace().interval() == 0) {
        paces.add(audit.time() - last.time());
      }
    }
    last = audit;
    blindSince = false;
  }

  private Optional<Pause> pause(Audit before, long to, Trigger next) {
    long watching = Math.max(before.pace().interval(), next.resumed() ? 0 : next.interval());
    long allowed = blindSince ? 0 : watching > 0 && next.resumed() ? RESTART : watching + SHORTEST;
    return to - before.time() > allowed
        ? Optional.of(new Pause(before.time(), to, blindSince || watching > 0))
        : Optional.empty();
  }

  /** Those up to now. With {@code since}, also the time before the first audit. Ask only once. */
  List<Timeline.Period> list(@Nullable Instant since, Instant now) {
    if (last == null) {
      return List.of();
    }
    if (since != null && since.getEpochSecond() < first) {
      pauses.add(0, new Pause(since.getEpochSecond(), first, true));
    }
    pause(last, now.getEpochSecond(), Trigger.SINGLE).ifPresent(pauses::add);
    long[] sorted = paces.build().sorted().toArray();
    // Half as long again as usual means that a run was missed.
    long allowed =
        sorted.length == 0 ? LONGEST : Math.min(LONGEST, sorted[(sorted.length - 1) / 2] * 3 / 2);
    return pauses.stream()
        .filter(pause -> pause.certain() || pause.to() - pause.from() > allowed)
        .map(pause -> period(pause.from(), pause.to()))
        .toList();
  }

  static Timeline.Period period(long from, long to) {
    return new Timeline.Period(Instant.ofEpochSecond(from), Instant.ofEpochSecond(to));
  }
}
