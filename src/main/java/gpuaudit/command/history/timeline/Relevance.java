package gpuaudit.command.history.timeline;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.HostRange;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Picks what a question is about. With a job or a user come whoever was on their GPUs, and the
 * findings that exposed them.
 */
final class Relevance {
  private final Gathered all;
  private final HistoryQuery question;
  private final List<Timeline.Run> jobs;
  private final @Nullable JobSpans spans;

  Relevance(Gathered all, HistoryQuery question) {
    this.all = all;
    this.question = question;
    Set<JobId> onlySkipped =
        all.runs.stream()
            .filter(Timeline.Run::isSkipped)
            .map(Timeline.Run::id)
            .collect(Collectors.toCollection(HashSet::new));
    all.runs.stream()
        .filter(run -> !run.isSkipped())
        .map(Timeline.Run::id)
        .forEach(onlySkipped::remove);
    jobs =
        inOrder(
            all.runs,
            run -> isOnGpu(run.gpus()) && (!run.isSkipped() || onlySkipped.contains(run.id())),
            Timeline.Run::seen,
            run -> run.id().local());
    spans = question.subject().isEmpty() && question.gpu() == null ? null : new JobSpans(jobs);
  }

  Timeline timeline(String host, Instant now) {
    List<Timeline.Holding> held =
        inOrder(all.holders, this::concerns, Timeline.Holding::seen, Timeline.Holding::pid);
    List<Timeline.Alarm> found =
        inOrder(all.findings, this::concerns, Timeline.Alarm::seen, Timeline.Alarm::rule);
    Set<GpuId> used = new HashSet<>(all.named);
    jobs.forEach(run -> used.addAll(run.gpus()));
    held.forEach(holder -> used.addAll(holder.gpus()));
    List<Timeline.Lane> lanes =
        all.gpus.values().stream()
            .filter(gpu -> used.contains(gpu.id()) || spans == null)
            .sorted(Comparator.comparing(gpu -> HostRange.sortKey(gpu.label())))
            .map(gpu -> new Timeline.Lane(gpu.id(), gpu.label()))
            .toList();
    Timeline.Period asked = asked(now);
    return new Timeline(
        host,
        all.audits.getCount() == 0
            ? null
            : Timeline.Period.of(all.audits.getMin(), all.audits.getMax()),
        all.audits.getCount(),
        lanes,
        jobs,
        held,
        found,
        all.gaps.list().stream().filter(asked::overlaps).toList(),
        all.gaps.during(asked),
        inOrder(
            all.settings,
            setting -> asked.overlaps(setting.seen()),
            Timeline.Setting::seen,
            Timeline.Setting::text),
        all.actions.stream()
            .filter(
                action ->
                    question.job() == null
                        ? question.isAbout(
                            action.time().getEpochSecond(), action.time().getEpochSecond())
                        : asked.overlaps(new Timeline.Period(action.time(), action.time())))
            .toList());
  }

  /** Of a job, the time that it ran. One that no audit saw may have run at any. */
  private Timeline.Period asked(Instant now) {
    Timeline.Period given = question.period(now);
    Timeline.Period whole =
        all.gaps
            .first()
            .filter(first -> question.since() == null)
            .map(first -> given.and(new Timeline.Period(first, given.to())))
            .orElse(given);
    return question.job() == null
        ? whole
        : jobs.stream().map(Timeline.Run::seen).reduce(Timeline.Period::and).orElse(whole);
  }

  private boolean concerns(Timeline.Holding holder) {
    return spans == null
        || (isOnGpu(holder.gpus())
            && ((question.job() == null && question.isUsers(holder.user()))
                || spans.has(holder.job(), holder.seen())
                || (holder.standing() != Timeline.Relation.OWN
                    && spans.hasAny(holder.gpus(), holder.seen()))));
  }

  private boolean concerns(Timeline.Alarm finding) {
    if (spans == null
        || (isOnGpu(finding.gpus())
            && question.job() == null
            && question.isUsers(finding.user()))) {
      return true;
    }
    // While the node's audit was incomplete, it may have missed whatever is asked about.
    if (finding.job() == null && finding.rule().equals(Rule.UNVERIFIED.toString())) {
      return jobs.isEmpty() || spans.hasAnyJob(finding.seen());
    }
    return (finding.gpus().isEmpty() || isOnGpu(finding.gpus()))
        && (Stream.concat(Stream.ofNullable(finding.job()), finding.exposes().stream())
                .anyMatch(job -> spans.has(job, finding.seen()))
            || (finding.givesReach() && spans.hasAny(finding.gpus(), finding.seen())));
  }

  private boolean isOnGpu(List<GpuId> some) {
    return question.gpu() == null || Timeline.meet(some, all.named);
  }

  private static <T, K extends Comparable<K>> List<T> inOrder(
      List<T> all, Predicate<T> wanted, Function<T, Timeline.Period> seen, Function<T, K> then) {
    return all.stream()
        .filter(wanted)
        .sorted(Comparator.comparing((T item) -> seen.apply(item).from()).thenComparing(then))
        .toList();
  }
}
