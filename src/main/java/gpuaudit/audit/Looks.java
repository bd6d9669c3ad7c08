package gpuaudit.audit;

import gpuaudit.host.Accounts;
import gpuaudit.host.Deadline;
import gpuaudit.model.Finding;
import gpuaudit.model.Rule;
import gpuaudit.model.Status;
import gpuaudit.scheduler.Answers;
import gpuaudit.scheduler.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Looks at the node and, if that finds anything, again: as thoroughly as the time allows. */
final class Looks {
  /** Lets a job that was caught in the middle of starting or ending get past that. */
  private static final long SETTLE_MILLIS = 100;

  private final Scan.Request request;
  private final Answers answers;
  private final List<Scheduler> schedulers = Schedulers.all();
  private final Accounts accounts = new Accounts();

  Looks(Scan.Request request, Answers answers) {
    this.request = request;
    this.answers = answers;
  }

  Judged take(Deadline deadline) {
    long start = System.nanoTime();
    Look.Sight sight =
        look(request.detail() != Scan.Detail.VERDICTS)
            .take(Set.of(), Set.of(), deadline.share(0.8));
    long looked = System.nanoTime();
    Judged first = Judged.of(sight, request.settings());
    Duration judging = Duration.ofNanos(System.nanoTime() - looked);
    double looksLeft = deadline.millisLeft() / ((System.nanoTime() - start) / 1e6);
    List<Finding> doubts =
        first.ranked().findings().stream()
            .filter(
                finding ->
                    finding.status() != Status.OK
                        && (finding.job() != null || !finding.pids().isEmpty()))
            .toList();
    boolean accused = doubts.stream().anyMatch(finding -> finding.rule() != Rule.UNVERIFIED);
    // With less time than the first look took, a second would only verify less.
    if (doubts.isEmpty() || (!accused && looksLeft < 1)) {
      return first;
    }
    deadline.pause(SETTLE_MILLIS);
    SpotCheck spot = new SpotCheck(doubts);
    // A whole second look costs more than the first if that had its answers from the cache.
    return accused && looksLeft < 2 && !spot.skipped(sight.evidence()).isEmpty()
        ? spotCheck(first, spot, deadline.share(0.8))
        : lookAgain(first, deadline.plus(judging.negated()));
  }

  private Judged lookAgain(Judged first, Deadline deadline) {
    SecondLook again = new SecondLook(first.findings());
    Judged second =
        Judged.of(look(true).take(again.doubted(), Set.of(), deadline), request.settings());
    if (!second.sight().ran()) {
      return first.with(
          Stream.concat(SpotCheck.settle(first, second).stream(), second.findings().stream())
              .toList());
    }
    Judged steady = second.without(again.inFlux(second.findings()));
    return steady.with(again.confirmed(steady.findings()));
  }

  private Judged spotCheck(Judged first, SpotCheck spot, Deadline deadline) {
    Look.Sight sight =
        look(false).take(spot.jobs(), spot.skipped(first.sight().evidence()), deadline);
    Judged steady = first.without(spot.ended(sight));
    return steady.with(SpotCheck.settle(steady, Judged.of(sight, request.settings())));
  }

  private Look look(boolean withRules) {
    return new Look(request, withRules, schedulers, answers, accounts);
  }
}
