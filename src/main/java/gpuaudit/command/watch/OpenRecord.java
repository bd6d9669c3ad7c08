package gpuaudit.command.watch;

import gpuaudit.audit.opens.Ruling;
import gpuaudit.command.history.store.Events;
import gpuaudit.command.history.store.Fact;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.output.Metrics;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gathers what the attempts came to, for the history and the metrics. Any thread may add to it. */
final class OpenRecord {
  /**
   * Past this many in one record, a user's processes share a line. A flood must not push out the
   * past.
   */
  private static final int MOST_LINES = 200;

  /** A job that is refused all day gets its tally at ever longer steps. */
  private static final Duration FIRST_STEP = Duration.ofSeconds(2);

  private static final Duration LONGEST_STEP = Duration.ofHours(1);

  private final Map<Ruling.Kind, Long> totals = new EnumMap<>(Ruling.Kind.class);
  private final Map<JobId, Tally> tallies = new HashMap<>();
  private final List<Ruling> opens = new ArrayList<>();
  private final List<Fact> gaps = new ArrayList<>();
  private @Nullable Instant losingSince;
  private Instant lastLoss = Instant.EPOCH;
  private long lost;

  private static final class Tally {
    final Set<GpuId> opened = new HashSet<>();
    final Set<GpuId> newlyOpened = new LinkedHashSet<>();
    long refused;
    Duration step = FIRST_STEP;
    Deadline due = Deadline.in(FIRST_STEP);
  }

  synchronized void add(Ruling ruling) {
    totals.merge(ruling.kind(), ruling.attempt().count(), Long::sum);
    JobId job = ruling.job();
    if (ruling.kind().isRecorded()) {
      opens.add(ruling);
    } else if (job != null && ruling.kind() != Ruling.Kind.HARMLESS) {
      Tally tally = tallies.computeIfAbsent(job, first -> new Tally());
      if (ruling.kind() == Ruling.Kind.REFUSED) {
        tally.refused += ruling.attempt().count();
      } else {
        ruling.gpus().stream().filter(tally.opened::add).forEach(tally.newlyOpened::add);
      }
    }
  }

  /** Attempts went unseen in this time. */
  synchronized void lose(long count, Instant from, Instant to) {
    lost += count;
    if (losingSince != null && from.isAfter(lastLoss.plusSeconds(1))) {
      closeGap();
    }
    losingSince = losingSince == null ? from : losingSince;
    lastLoss = to;
  }

  private void closeGap() {
    if (losingSince != null) {
      // Times are to the second, and the gap must hold all of it.
      gaps.add(Events.gap(losingSince, lastLoss.plusSeconds(1)));
      losingSince = null;
    }
  }

  /** The lines that are due. Those of a job that has {@code ended} all are. */
  synchronized List<Fact> take(Predicate<JobId> ended) {
    closeGap();
    List<Fact> events = new ArrayList<>(gaps);
    (opens.size() > MOST_LINES ? byUser(opens) : opens)
        .forEach(ruling -> events.add(Events.open(ruling)));
    tallies.forEach(
        (job, tally) -> {
          if ((tally.refused > 0 || !tally.newlyOpened.isEmpty())
              && (ended.test(job) || tally.due.passed())) {
            events.add(Events.tally(job, tally.newlyOpened, tally.refused));
            tally.refused = 0;
            tally.newlyOpened.clear();
            tally.step = Collections.min(List.of(tally.step.multipliedBy(4), LONGEST_STEP));
            tally.due = Deadline.in(tally.step);
          }
        });
    tallies.keySet().removeIf(ended);
    gaps.clear();
    opens.clear();
    return events;
  }

  private static Collection<Ruling> byUser(List<Ruling> all) {
    Map<List<Object>, Ruling> joined = new LinkedHashMap<>();
    all.forEach(
        each ->
            joined.merge(
                List.of(each.kind(), each.user(), String.valueOf(each.job()), each.gpus()),
                each,
                Ruling::and));
    return joined.values();
  }

  synchronized void addTo(Metrics metrics) {
    Map<String, Long> byOutcome = new LinkedHashMap<>();
    Stream.of(Ruling.Kind.values())
        .forEach(
            kind -> byOutcome.put(Metrics.label("outcome", kind), totals.getOrDefault(kind, 0L)));
    metrics
        .counters("watch_opens_total", "Attempts to open a GPU, by what they came to.", byOutcome)
        .counter(
            "watch_opens_lost_total",
            "Attempts that came too fast to be seen. Their time is a gap in the history.",
            lost);
  }
}
