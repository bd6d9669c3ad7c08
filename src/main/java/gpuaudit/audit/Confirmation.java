package gpuaudit.audit;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Jobs start and end during a scan, and for a moment each can look as if it leaked. So an
 * accusation stands only if a second pass, with fresh answers, makes it again. One that the second
 * pass could not check is never dropped: it becomes {@code unverified}. So does one that only the
 * second pass makes, unless what it accuses has only just started.
 *
 * @param doubted the jobs that the second pass must ask about afresh
 * @param skipped the pids that it leaves out; none if it covers the whole node
 */
record Confirmation(Judgement first, Set<JobId> doubted, Set<Integer> skipped) {
  /** When time is short, the second pass covers this many of the accused jobs. */
  private static final int JOBS_IF_SHORT = 16;

  /**
   * Nothing if no second pass is needed, or none would help.
   *
   * @param passesLeft how many passes like the first there is time for
   */
  static Optional<Confirmation> plan(Judgement first, double passesLeft) {
    List<Finding> doubts =
        first.ranked().findings().stream()
            .filter(finding -> finding.status() != Status.OK && isAboutSomeone(finding))
            .toList();
    List<Finding> accusations =
        doubts.stream().filter(finding -> finding.rule() != Rule.UNVERIFIED).toList();
    // With less time than the first pass took, a second would only verify less.
    if ((doubts.isEmpty() && first.missed().isEmpty())
        || (accusations.isEmpty() && passesLeft < 1)) {
      return Optional.empty();
    }
    // A whole second pass costs more than the first if that had its answers from the cache.
    if (!accusations.isEmpty() && passesLeft < 2) {
      Set<JobId> worst =
          accusations.stream()
              .limit(JOBS_IF_SHORT)
              .flatMap(
                  finding ->
                      Stream.concat(
                          Stream.ofNullable(finding.job()),
                          finding.exposes().stream().limit(1))) // sharing and trespass take two
              .collect(Collectors.toSet());
      Set<Integer> others =
          first.pass().evidence().observations().stream()
              .map(Observation::place)
              .filter(place -> place.job() != null && !worst.contains(place.job()))
              .flatMap(place -> place.pids().stream())
              .collect(Collectors.toSet());
      if (!others.isEmpty()) {
        return Optional.of(new Confirmation(first, worst, others));
      }
    }
    Set<JobId> doubted =
        first.findings().stream()
            .filter(finding -> finding.severity() != Severity.INFO)
            .flatMap(finding -> Stream.ofNullable(finding.job()))
            .collect(Collectors.toSet());
    return Optional.of(new Confirmation(first, doubted, Set.of()));
  }

  boolean coversTheNode() {
    return skipped.isEmpty();
  }

  /** What stands after both passes. The report is that of the later one that covers the node. */
  Judgement settle(Judgement second) {
    Set<JobId> inFlux = inFlux(second);
    Judgement settled = settle(second, inFlux);
    List<Finding> leaks = second.findings().stream().filter(this::isLeak).toList();
    if (leaks.isEmpty()
        || first.findings().stream().noneMatch(this::isLeak)
        || settled.findings().stream().anyMatch(this::isLeak)) {
      return settled;
    }
    // Jobs too short to be seen twice leak one after another, and that is no accident of timing.
    if (coversTheNode()) {
      Set<JobId> excused = new HashSet<>(inFlux);
      leaks.forEach(leak -> excused.remove(leak.job()));
      return settle(second, excused);
    }
    return settled.with(
        Stream.concat(
                settled.findings().stream(), leaks.stream().map(Confirmation::changedBetweenPasses))
            .toList());
  }

  private Judgement settle(Judgement second, Set<JobId> inFlux) {
    boolean whole = coversTheNode() && second.pass().ran();
    Judgement base = whole ? second.without(inFlux) : first.without(ended(second));
    List<Finding> earlier = whole ? first.findings() : base.findings();
    List<Finding> later = whole ? base.findings() : second.findings();

    List<Finding> settled = new ArrayList<>();
    Set<JobId> changed = new HashSet<>();
    for (Finding finding : base.findings()) {
      if (!needsProof(finding) || has(whole ? earlier : later, finding)) {
        settled.add(finding);
      } else if (whole && (finding.job() == null || changed.add(finding.job()))) {
        settled.add(changedBetweenPasses(finding));
      }
    }
    Predicate<Finding> checked =
        whole
            ? checkedBy(later, second.missed())
            : finding ->
                finding.job() == null
                    && second.pass().sawEverything()
                    && (finding.exposes().isEmpty()
                        || !Collections.disjoint(doubted, finding.exposes()));
    earlier.stream()
        .filter(finding -> needsProof(finding) && !has(later, finding) && !checked.test(finding))
        .map(Confirmation::notConfirmed)
        .forEach(settled::add);
    if (coversTheNode() && !second.pass().ran()) {
      settled.addAll(second.findings()); // they say why it failed
    }
    first.missed().stream()
        .filter(second.missed()::contains)
        .map(Confirmation::missedTwice)
        .forEach(settled::add);
    return base.with(settled);
  }

  /**
   * Jobs in which only the second pass found anything, and which are starting or ending. A mere
   * doubt takes nothing from what the first pass verified.
   */
  private Set<JobId> inFlux(Judgement second) {
    Set<Integer> old = first.running();
    Set<JobId> flux = new HashSet<>();
    Set<JobId> steady = new HashSet<>(doubted);
    steady.addAll(first.missed());
    for (Finding finding : second.findings()) {
      JobId job = finding.job();
      if (job != null && finding.severity() != Severity.INFO) {
        boolean excused =
            finding.rule() == Rule.UNVERIFIED
                || second.pass().evidence().passing().contains(job)
                || hasJustStarted(finding, second, old);
        (excused ? flux : steady).add(job);
      }
    }
    flux.removeAll(steady);
    return flux;
  }

  /** The job, or the step of it that is accused, was not running a moment ago. */
  private static boolean hasJustStarted(Finding finding, Judgement second, Set<Integer> old) {
    Stream<Integer> accused =
        !finding.pids().isEmpty()
            ? finding.pids().stream()
            : second.pass().evidence().observations().stream()
                .map(Observation::place)
                .filter(place -> Objects.equals(place.job(), finding.job()))
                .flatMap(place -> place.pids().stream());
    return accused.noneMatch(old::contains);
  }

  private Set<JobId> ended(Judgement second) {
    return second.pass().sawEverything()
        ? doubted.stream()
            .filter(job -> second.pass().evidence().job(job).isEmpty())
            .collect(Collectors.toSet())
        : Set.of();
  }

  /**
   * A whole second pass has checked a finding unless a doubt hangs over its job, or a new one over
   * the node.
   */
  private Predicate<Finding> checkedBy(List<Finding> later, Set<JobId> missed) {
    Set<@Nullable JobId> blind = new HashSet<>(missed); // null is the whole node
    later.stream()
        .filter(
            finding ->
                finding.rule() == Rule.UNVERIFIED
                    && (finding.job() != null
                        || (!has(first.findings(), finding)
                            && !first.findings().contains(finding))))
        .forEach(finding -> blind.add(finding.job()));
    return finding -> !blind.contains(null) && !blind.contains(finding.job());
  }

  /** A doubt accuses nobody, settings don't race with jobs, and a waived finding pages nobody. */
  private boolean needsProof(Finding finding) {
    return finding.rule() != Rule.UNVERIFIED && isAboutSomeone(finding) && first.counts(finding);
  }

  private boolean isLeak(Finding finding) {
    return finding.rule().severity() == Severity.CRITICAL && needsProof(finding);
  }

  private static boolean isAboutSomeone(Finding finding) {
    return (finding.job() != null || !finding.pids().isEmpty())
        && finding.severity() != Severity.INFO;
  }

  private static boolean has(List<Finding> findings, Finding wanted) {
    return findings.stream()
        .anyMatch(
            other ->
                other.rule() == wanted.rule()
                    && Objects.equals(other.job(), wanted.job())
                    && (wanted.job() != null
                        || !Collections.disjoint(new HashSet<>(other.pids()), wanted.pids()))
                    && (wanted.gpus().isEmpty()
                        || other.gpus().isEmpty()
                        || !Collections.disjoint(other.gpus(), wanted.gpus())));
  }

  private static Finding changedBetweenPasses(Finding later) {
    return Finding.of(Rule.UNVERIFIED, Cause.CHANGED_BETWEEN_LOOKS)
        .job(later.job())
        .user(later.user())
        .pids(later.job() == null ? later.pids() : List.of())
        .exposesIds(later.exposes())
        .saying("Only the second of two looks found this: " + later.message(), "Scan again.");
  }

  private static Finding missedTwice(JobId job) {
    return Finding.of(Rule.UNVERIFIED, Cause.STATE_UNKNOWN)
        .job(job)
        .saying(
            "Job "
                + job.local()
                + " is still running, but in both looks its processes ended before they could be"
                + " probed.",
            "Scan again. If this lasts, ask its owner why it keeps replacing its processes.");
  }

  private static Finding notConfirmed(Finding earlier) {
    return earlier
        .doubted(Cause.NOT_CONFIRMED)
        .saying(
            "The first of two looks found %s, and the second could not check it: %s"
                .formatted(earlier.rule(), earlier.message()),
            "Scan again, with a longer --timeout.");
  }
}
