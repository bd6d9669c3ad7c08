package gpuaudit.command.history.timeline;

import gpuaudit.command.history.store.Fact;
import gpuaudit.command.history.store.HistoryReader;
import gpuaudit.command.history.store.Mark;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What a history holds for the time that is asked about, as it is read. */
final class Gathered implements HistoryReader.Listener {
  /** A process that an audit finds so soon after its open has had the GPU since. */
  private static final long SOON_AFTER = 10;

  final Map<GpuId, Gpu> gpus = new HashMap<>();
  final Set<GpuId> named = new HashSet<>();
  final List<Timeline.Run> runs = new ArrayList<>();
  final List<Timeline.Holding> holders = new ArrayList<>();
  final List<Timeline.Alarm> findings = new ArrayList<>();
  final List<Timeline.Setting> settings = new ArrayList<>();
  final List<Timeline.Action> actions = new ArrayList<>();
  final Gaps gaps = new Gaps();
  final LongSummaryStatistics audits = new LongSummaryStatistics();

  private final HistoryQuery question;
  private final boolean everyHolder;
  private final Map<String, String> fixes = new HashMap<>();
  private final Map<String, Tally> tallies = new HashMap<>();

  /** By pid, the opens that an audit may yet find to be held. */
  private final Map<Integer, List<Integer>> opensOfPid = new HashMap<>();

  /** A quarter has a hundred thousand jobs, and few users, lists of GPUs and counts among them. */
  private final Map<Object, Object> shared = new HashMap<>();

  private static final class Tally {
    final Set<String> opened = new TreeSet<>();
    long refused;
  }

  /**
   * Unless {@code everyHolder}, only the processes that were or may have been intruders are kept.
   */
  Gathered(HistoryQuery question, boolean everyHolder) {
    this.question = question;
    this.everyHolder = everyHolder;
  }

  @Override
  public void marked(Mark mark) {
    gaps.add(mark);
    if (mark.kind() == Mark.Kind.WHOLE && question.isAbout(mark.time(), mark.time())) {
      audits.accept(mark.time());
    }
  }

  @Override
  public void began(Fact fact) {
    if (fact.kind() == Fact.Kind.FIX) {
      fixes.put(fact.name(), share(fact.detail()));
    } else if (fact.kind() == Fact.Kind.HOLDER && fact.state().equals("own")) {
      tally(fact).opened.addAll(fact.gpus());
    }
  }

  @Override
  public void happened(Fact event) {
    if (event.kind() == Fact.Kind.TALLY) {
      tally(event).opened.addAll(event.gpus());
      tally(event).refused += event.number();
    } else if (event.kind() == Fact.Kind.GAP) {
      gaps.lose(event.from(), event.to());
    } else if (!question.isAbout(event.from(), event.to())) {
      return;
    } else if (event.kind() == Fact.Kind.ACTION) {
      actions.add(
          new Timeline.Action(event.state(), event.detail(), Instant.ofEpochSecond(event.from())));
    } else if (isWanted(event)) {
      opensOfPid.computeIfAbsent(event.number(), first -> new ArrayList<>(1)).add(holders.size());
      holders.add(
          holding(
              event, Timeline.Period.of(event.from(), event.to()), Long.valueOf(event.detail())));
    }
  }

  private Tally tally(Fact fact) {
    return tallies.computeIfAbsent(fact.job(), first -> new Tally());
  }

  private boolean isWanted(Fact holder) {
    return everyHolder || holder.state().equals("foreign") || holder.state().equals("unknown");
  }

  @Override
  public void ended(HistoryReader.Stretch stretch) {
    Fact fact = stretch.fact();
    Tally tally =
        fact.kind() == Fact.Kind.JOB && !fact.state().equals(Fact.SKIPPED)
            ? tallies.remove(fact.job())
            : null;
    if (!question.isAbout(stretch.first(), stretch.last())) {
      return;
    }
    Timeline.Period seen = Timeline.Period.of(stretch.first(), stretch.last());
    switch (fact.kind()) {
      case GPU -> takeGpu(fact);
      case JOB -> takeJob(fact, seen, stretch.audits(), tally == null ? new Tally() : tally);
      case HOLDER -> takeHolder(fact, seen);
      case FINDING -> {
        String[] names = fact.name().split("/", 2);
        findings.add(
            new Timeline.Alarm(
                share(names[0]),
                share(names[1]),
                share(fact.state()),
                jobOf(fact),
                fact.user().isEmpty() ? null : share(fact.user()),
                share(fact.gpuIds()),
                fact.others().stream().map(JobId::parse).toList(),
                fact.detail(),
                seen,
                fixes.get(fact.name())));
      }
      case SETTING -> settings.add(new Timeline.Setting(fact.state(), fact.name(), seen));
      default -> {}
    }
  }

  private void takeJob(Fact fact, Timeline.Period seen, Map<String, Long> verdicts, Tally tally) {
    Job job =
        Job.of(Objects.requireNonNull(jobOf(fact)), fact.user())
            .alsoKnownAs(fact.detail().isEmpty() ? null : fact.detail(), fact.others());
    if ((question.job() == null
            || job.answersTo(question.job())
            || question.job().equals(job.shownAs()))
        && question.isUsers(job.user())) {
      runs.add(
          new Timeline.Run(
              job.id(),
              job.shownAs(),
              share(job.user()),
              everyHolder ? fact.name() : "",
              share(fact.gpuIds()),
              seen,
              share(new TreeMap<>(verdicts)),
              share(tally.opened.stream().map(GpuId::parse).toList()),
              tally.refused));
    }
  }

  /** It takes the place of the open by which it came to hold the GPU. */
  private void takeHolder(Fact fact, Timeline.Period seen) {
    if (!isWanted(fact)) {
      return;
    }
    Timeline.Holding held = holding(fact, seen, null);
    for (int index : opensOfPid.getOrDefault(fact.number(), List.of())) {
      Timeline.Holding open = holders.get(index);
      if (open.standing() == held.standing()
          && open.gpus().equals(held.gpus())
          && open.computes() == null
          && Math.abs(Duration.between(open.seen().to(), seen.from()).toSeconds()) <= SOON_AFTER) {
        holders.set(index, holding(fact, open.seen().and(seen), open.opens()));
        return;
      }
    }
    holders.add(held);
  }

  private Timeline.Holding holding(Fact fact, Timeline.Period seen, @Nullable Long opens) {
    return new Timeline.Holding(
        fact.number(),
        share(fact.name()),
        share(fact.user()),
        jobOf(fact),
        share(fact.gpuIds()),
        Timeline.Relation.valueOf(fact.state().toUpperCase(Locale.ROOT)),
        fact.detail().equals(Fact.COMPUTES) ? true : null,
        seen,
        opens);
  }

  private void takeGpu(Fact fact) {
    GpuId id = fact.gpuIds().get(0);
    Gpu gpu =
        new Gpu(
            id,
            id.pci(),
            fact.number(),
            "",
            "",
            fact.name(),
            0,
            new Gpu.Mig(0, 0, fact.detail().isEmpty() ? null : fact.detail()),
            null,
            fact.others(),
            List.of(),
            List.of());
    gpus.put(id, gpu);
    if (question.gpu() != null
        && !new Inventory(null, List.of(gpu), List.of(), List.of())
            .named(question.gpu())
            .isEmpty()) {
      named.add(id);
    }
  }

  private @Nullable JobId jobOf(Fact fact) {
    JobId id = fact.jobId();
    return id == null ? null : new JobId(share(id.scheduler()), id.local());
  }

  @SuppressWarnings("unchecked") // each value is its own key
  private <T> T share(T value) {
    return (T) shared.computeIfAbsent(value, same -> same);
  }
}
