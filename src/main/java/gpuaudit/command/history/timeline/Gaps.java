package gpuaudit.command.history.timeline;

import gpuaudit.command.history.store.Mark;
import gpuaudit.command.history.store.Trigger;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Tells the times when somebody was looking from those when nobody was, by the marks in their
 * order.
 */
final class Gaps {
  /** The least and the most that single runs may lie apart, whatever their usual pace. */
  private static final long SHORTEST = 60;

  private static final long LONGEST = 15 * 60;

  private enum Kind {
    OPENS_SEEN,
    WATCHED,
    /** Between single runs. It is a gap if they are usually closer. */
    BY_PACE,
    GAP,
    /** A gap within a time that was watched. */
    LOST
  }

  private record Pause(long from, long to, Kind kind) {}

  /** A single run. {@code afterBlind} if one before it did not come to the jobs. */
  private record Single(long time, boolean afterBlind) {}

  private final List<Pause> pauses = new ArrayList<>();
  private final LongStream.Builder paces = LongStream.builder();

  /** The single runs since {@link #watch}. They count only if it turns out to have ended. */
  private final List<Single> singles = new ArrayList<>();

  private @Nullable Mark watch;
  private @Nullable Long first;
  private boolean singleWasBlind;
  private boolean watchWasBlind;

  void add(Mark mark) {
    if (mark.kind() == Mark.Kind.BLIND) {
      singleWasBlind = true;
      watchWasBlind |= mark.trigger().isWatch();
    } else if (mark.trigger().isWatch()) {
      reach(mark.time(), mark.trigger());
      watch = mark;
      watchWasBlind &= !mark.isAudit();
      singleWasBlind = false;
    } else if (mark.isAudit()) {
      singles.add(new Single(mark.time(), singleWasBlind));
      singleWasBlind = false;
    }
    first = first == null && mark.kind() == Mark.Kind.WHOLE ? Long.valueOf(mark.time()) : first;
  }

  void lose(long from, long to) {
    pauses.add(new Pause(from, to, Kind.LOST));
  }

  /** Accounts for the time up to a mark of {@code watch}, or up to now. */
  private void reach(long time, Trigger next) {
    Mark before = watch;
    if (before != null
        && before.kind() != Mark.Kind.STOP
        && !next.resumed()
        && !before.isOverdueAt(time)) {
      add(
          before.time(),
          time,
          watchWasBlind
              ? Kind.GAP
              : before.trigger().opens() && next.opens() ? Kind.OPENS_SEEN : Kind.WATCHED);
    } else {
      singles.add(new Single(time, singleWasBlind));
      if (before != null && (singles.get(0).time() > before.time() || next.resumed())) {
        add(before.time(), singles.get(0).time(), Kind.GAP);
      }
      for (int i = 1; i < singles.size(); i++) {
        long from = singles.get(i - 1).time();
        Single run = singles.get(i);
        // One run in the place of a watch sets no pace.
        add(
            from,
            run.time(),
            run.afterBlind() || (before != null && singles.size() == 2) ? Kind.GAP : Kind.BY_PACE);
        if (i + 1 < singles.size()) {
          paces.add(run.time() - from);
        }
      }
    }
    singles.clear();
  }

  private void add(long from, long to, Kind kind) {
    Pause last = pauses.isEmpty() ? null : pauses.get(pauses.size() - 1);
    if (last != null
        && last.kind() == kind
        && last.to() == from
        && from <= to
        && kind != Kind.BY_PACE) {
      pauses.set(pauses.size() - 1, new Pause(last.from(), to, kind));
    } else if (from <= to) {
      pauses.add(new Pause(from, to, kind));
    }
  }

  /** Ends the record now. With {@code since}, the time before the first audit is a gap too. */
  void finish(@Nullable Instant since, Instant now) {
    if (first == null) {
      return;
    }
    if (since != null && since.getEpochSecond() < first) {
      pauses.add(0, new Pause(since.getEpochSecond(), first, Kind.GAP));
    }
    reach(now.getEpochSecond(), new Trigger(0, false, true));
    long[] sorted = paces.build().sorted().toArray();
    // Half as long again as usual means that a run was missed.
    long allowed =
        sorted.length == 0
            ? LONGEST
            : Math.max(SHORTEST, Math.min(LONGEST, sorted[(sorted.length - 1) / 2] * 3 / 2));
    pauses.replaceAll(
        pause ->
            pause.kind() != Kind.BY_PACE
                ? pause
                : new Pause(
                    pause.from(),
                    pause.to(),
                    pause.to() - pause.from() > allowed ? Kind.GAP : Kind.WATCHED));
    pauses.sort(Comparator.comparingLong(Pause::from));
  }

  Optional<Instant> first() {
    return Optional.ofNullable(first).map(Instant::ofEpochSecond);
  }

  List<Timeline.Period> list() {
    return pauses.stream()
        .filter(pause -> pause.kind() == Kind.GAP || pause.kind() == Kind.LOST)
        .map(pause -> Timeline.Period.of(pause.from(), pause.to()))
        .toList();
  }

  Timeline.Attention during(Timeline.Period asked) {
    long lost = seconds(asked, EnumSet.of(Kind.LOST));
    return new Timeline.Attention(
        asked,
        seconds(asked, EnumSet.of(Kind.LOST, Kind.OPENS_SEEN, Kind.WATCHED)) - lost,
        seconds(asked, EnumSet.of(Kind.LOST, Kind.OPENS_SEEN)) - lost);
  }

  /** A time counts once, also where a clock that was set back makes two pauses overlap. */
  private long seconds(Timeline.Period asked, Set<Kind> kinds) {
    long reached = asked.from().getEpochSecond();
    long sum = 0;
    for (Pause pause : pauses) {
      long end = Math.min(pause.to(), asked.to().getEpochSecond());
      if (kinds.contains(pause.kind()) && end > reached) {
        sum += Math.max(0, end - Math.max(reached, pause.from()));
        reached = end;
      }
    }
    return sum;
  }
}
