package gpuaudit.command.accept;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.TestCase;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The case in which each GPU and instance is seen both allowed and denied. */
final class EveryGpu {
  static final String NAME = "every-gpu";

  private final Canaries canaries;
  private final Evidence node;
  private final List<Gpu> managed;
  private final List<CanarySource.Pool> pools;
  private final List<CanaryRun> runs = new ArrayList<>();

  EveryGpu(Canaries canaries, Evidence node, CanarySource.Plan plan) {
    this.canaries = canaries;
    this.node = node;
    managed = plan.managed();
    pools = plan.pools();
  }

  CaseResult run() throws IOException {
    for (CanarySource.Pool pool : pools) {
      if (pool.several()) {
        takeInRounds(pool);
      } else {
        takeAndKeep(pool);
      }
    }
    return verdict();
  }

  List<CanaryRun> audited() {
    return runs.stream().filter(run -> run.result().isPresent()).toList();
  }

  /** Each canary keeps its GPU, so the next gets another, or another share of one. */
  private void takeAndKeep(CanarySource.Pool pool) throws IOException {
    for (int left = pool.count(); left > 0 && missing() > 0 && audited().size() == runs.size(); ) {
      List<CanaryRun> round =
          Stream.generate(() -> canaries.submit(pool.canary(1)))
              .limit(Math.min(left, missing()))
              .toList();
      while (round.stream().anyMatch(CanaryRun::isOpen)) {
        canaries.auditRound(round);
      }
      runs.addAll(round);
      left -= round.size();
    }
  }

  /** Not all may run at once. Each round gets the same first GPUs, so one job holds those done. */
  private void takeInRounds(CanarySource.Pool pool) throws IOException {
    int done = 0;
    for (int before = -1; done > before && missing() > 0; ) {
      before = done;
      List<CanaryRun> round = new ArrayList<>();
      if (done > 0) {
        round.add(canaries.submit(pool.canary(done)));
        if (canaries.awaitReady(round).isEmpty()) {
          break;
        }
      }
      for (int i = done; i < pool.count() && round.stream().allMatch(CanaryRun::isOpen); i++) {
        round.add(canaries.submit(pool.canary(1)));
      }
      canaries.auditRound(round);
      canaries.release(round);
      runs.addAll(round);
      done = given().size() * pool.count() / managed.size();
    }
    // Where a user may run only a job or two at a time, one job that takes them all still shows
    // each.
    if (done > 0 && missing() > 0) {
      CanaryRun all = canaries.submit(pool.canary(pool.count()));
      canaries.auditAll(List.of(all));
      runs.add(all);
    }
  }

  private int missing() {
    List<Gpu> given = given();
    return (int) managed.stream().filter(gpu -> !given.contains(gpu)).count();
  }

  private CaseResult verdict() {
    List<Gpu> all = node.inventory().gpus();
    List<Gpu> never = all.stream().filter(gpu -> !given().contains(gpu)).toList();
    if (managed.size() < all.size()) {
      Cause cause =
          node.diagnoses().stream()
              .filter(Diagnosis.Fault.class::isInstance)
              .map(Diagnosis::cause)
              .reduce((first, last) -> last)
              .orElse(Cause.NEVER_ALLOCATED);
      return CaseResult.failed(
          cause,
          "The scheduler never hands out "
              + Gpu.describe(all.stream().filter(gpu -> !managed.contains(gpu)).toList())
              + ".");
    }
    Optional<CanaryRun> trouble =
        runs.stream()
            .filter(run -> run.result().isPresent() || (!never.isEmpty() && !run.isOpen()))
            .filter(run -> run.verdict().result() != TestCase.Result.PASSED)
            .min(Comparator.comparing(run -> run.verdict().result()));
    if (trouble.isPresent()) {
      // With the node to ourselves, a job that lacks resources for ever will never get that GPU.
      boolean alone =
          canaries.reports().stream()
              .flatMap(report -> report.jobs().stream())
              .allMatch(job -> CanaryRun.ids(canaries.runs()).contains(job.id()));
      boolean withheld = alone && never.size() < all.size() && trouble.get().lackedResources();
      return withheld
          ? CaseResult.failed(
              Cause.NEVER_ALLOCATED,
              "The scheduler never handed out "
                  + Gpu.describe(never)
                  + ", although the node was otherwise idle.")
          : trouble.get().verdict();
    }
    if (!never.isEmpty()) {
      return CaseResult.failed(
          Cause.NEVER_ALLOCATED, "The scheduler never handed out " + Gpu.describe(never) + ".");
    }
    List<JobResult> results = CanaryRun.results(canaries.runs());
    List<Gpu> neverDenied =
        all.stream().filter(gpu -> results.stream().noneMatch(job -> isDenied(job, gpu))).toList();
    return neverDenied.isEmpty()
        ? CaseResult.passed(
            "Each of "
                + Words.count(all.size(), node.inventory().migCount() == 0 ? "GPU" : "unit")
                + " was open to the job that was given it, and denied to another.")
        : CaseResult.skipped(
            Cause.NOT_APPLICABLE,
            "Every job here gets " + Gpu.describe(neverDenied) + ", so no denial can be seen.");
  }

  private static boolean isDenied(JobResult job, Gpu gpu) {
    return !job.reaches().contains(gpu.id()) && !job.unknown().contains(gpu.id());
  }

  private List<Gpu> given() {
    return node.inventory()
        .withIds(CanaryRun.results(runs).stream().flatMap(job -> job.given().stream()).toList());
  }
}
