package gpuaudit.command.history;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.HostRange;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers a question from one node's history. */
public final class History {
  private final HistoryQuery question;
  private final Map<GpuId, Gpu> gpus = new HashMap<>();
  private final List<Timeline.Run> runs = new ArrayList<>();
  private final List<Timeline.Holding> holders = new ArrayList<>();
  private final List<Timeline.Alarm> findings = new ArrayList<>();
  private final Gaps gaps = new Gaps();
  private final LongSummaryStatistics audits = new LongSummaryStatistics();
  private final Set<GpuId> named = new HashSet<>();

  private History(HistoryQuery question) {
    this.question = question;
  }

  /** {@code host} stands for the node's name while nothing is recorded. */
  public static HistoryReport ask(Path dir, HistoryQuery question, String host, Instant now)
      throws IOException {
    History history = new History(question);
    HistoryReader reader = HistoryReader.read(dir, history::take, history::count);
    if (question.gpu() != null && history.named.isEmpty() && !history.gpus.isEmpty()) {
      throw new IOException(
          "no audit saw a GPU " + question.gpu() + "; `gpu-audit devices` lists them");
    }
    return HistoryReport.of(
        List.of(history.answer(reader.host().isEmpty() ? host : reader.host(), now)),
        reader.problems(),
        question.subject());
  }

  private void count(Audit audit) {
    gaps.add(audit);
    if (audit.sawJobs() && question.isAbout(audit.time(), audit.time())) {
      audits.accept(audit.time());
    }
  }

  private void take(HistoryReader.Stretch stretch) {
    Fact fact = stretch.fact();
    if (!question.isAbout(stretch.first(), stretch.last())) {
      return;
    }
    Timeline.Period seen = Gaps.period(stretch.first(), stretch.last());
    switch (fact.kind()) {
      case GPU -> takeGpu(fact);
      case JOB -> {
        Job job =
            Job.of(JobId.parse(fact.job()), fact.user())
                .named(fact.name())
                .alsoKnownAs(fact.detail().isEmpty() ? null : fact.detail(), fact.others());
        if ((question.job() == null
                || job.answersTo(question.job())
                || question.job().equals(job.shownAs()))
            && isUsers(job.user())) {
          runs.add(
              new Timeline.Run(
                  job.id(),
                  job.shownAs(),
                  job.user(),
                  job.name(),
                  fact.gpuIds(),
                  seen,
                  new TreeMap<>(stretch.audits())));
        }
      }
      case HOLDER ->
          holders.add(
              new Timeline.Holding(
                  fact.number(),
                  fact.name(),
                  fact.user(),
                  fact.jobId(),
                  fact.gpuIds(),
                  Timeline.Relation.valueOf(fact.state().toUpperCase(Locale.ROOT)),
                  fact.detail().equals(Fact.COMPUTES) ? true : null,
                  seen));
      case FINDING -> {
        String[] names = fact.name().split("/", 2);
        findings.add(
            new Timeline.Alarm(
                names[0],
                names[1],
                fact.state(),
                fact.jobId(),
                fact.user().isEmpty() ? null : fact.user(),
                fact.gpuIds(),
                fact.others().stream().map(JobId::parse).toList(),
                fact.detail(),
                seen));
      }
    }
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

  private boolean isUsers(@Nullable String user) {
    return question.user() == null || question.user().equals(user);
  }

  private boolean isOnGpu(List<GpuId> some) {
    return question.gpu() == null || Timeline.meet(some, named);
  }

  /** With a job or a user come whoever was on their GPUs, and the findings that exposed them. */
  private Timeline answer(String host, Instant now) {
    Set<JobId> judged =
        runs.stream()
            .filter(run -> !isSkipped(run))
            .map(Timeline.Run::id)
            .collect(Collectors.toSet());
    List<Timeline.Run> jobs =
        inOrder(
            runs,
            run -> isOnGpu(run.gpus()) && !(isSkipped(run) && judged.contains(run.id())),
            Timeline.Run::seen);
    JobSpans tenure = new JobSpans(jobs);
    boolean anyJob = question.job() == null;
    List<Timeline.Holding> held =
        inOrder(
            holders,
            holder ->
                isOnGpu(holder.gpus())
                    && ((anyJob && isUsers(holder.user()))
                        || tenure.has(holder.job(), holder.seen())
                        || (holder.standing() != Timeline.Relation.OWN
                            && tenure.hasAny(holder.gpus(), holder.seen()))),
            Timeline.Holding::seen);
    List<Timeline.Alarm> found =
        inOrder(
            findings,
            finding ->
                (isOnGpu(finding.gpus()) && anyJob && isUsers(finding.user()))
                    || (isNodesDoubt(finding)
                        && (jobs.isEmpty() || tenure.hasAnyJob(finding.seen())))
                    || ((finding.gpus().isEmpty() || isOnGpu(finding.gpus()))
                        && Stream.concat(
                                Stream.ofNullable(finding.job()), finding.exposes().stream())
                            .anyMatch(job -> tenure.has(job, finding.seen()))),
            Timeline.Alarm::seen);

    Set<GpuId> used = new HashSet<>(named);
    jobs.forEach(run -> used.addAll(run.gpus()));
    held.forEach(holder -> used.addAll(holder.gpus()));
    List<Timeline.Lane> lanes =
        gpus.values().stream()
            .filter(
                gpu ->
                    used.contains(gpu.id())
                        || (question.gpu() == null && question.subject().isEmpty()))
            .sorted(Comparator.comparing(gpu -> HostRange.sortKey(gpu.label())))
            .map(gpu -> new Timeline.Lane(gpu.id(), gpu.label()))
            .toList();

    // A job that no audit saw may have run in any of them.
    List<Timeline.Period> unwatched =
        gaps.list(question.since(), now).stream()
            .filter(gap -> question.isAbout(gap.from().getEpochSecond(), gap.to().getEpochSecond()))
            .filter(
                gap ->
                    anyJob
                        || jobs.isEmpty()
                        || jobs.stream().anyMatch(run -> run.seen().overlaps(gap)))
            .toList();
    return new Timeline(
        host,
        audits.getCount() == 0 ? null : Gaps.period(audits.getMin(), audits.getMax()),
        audits.getCount(),
        lanes,
        jobs,
        held,
        found,
        unwatched);
  }

  /** While the node's audit was incomplete, it may have missed whatever is asked about. */
  private static boolean isNodesDoubt(Timeline.Alarm finding) {
    return finding.job() == null && finding.rule().equals(Rule.UNVERIFIED.toString());
  }

  private static boolean isSkipped(Timeline.Run run) {
    return run.audits().containsKey(Timeline.Run.SKIPPED);
  }

  private static <T> List<T> inOrder(
      List<T> all, Predicate<T> wanted, Function<T, Timeline.Period> seen) {
    Comparator<T> byTime = Comparator.comparing(item -> seen.apply(item).from());
    return all.stream().filter(wanted).sorted(byTime.thenComparing(Object::toString)).toList();
  }
}
