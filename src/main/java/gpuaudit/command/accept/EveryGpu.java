package gpuaudit.command.accept;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.TestCase;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The case in which each GPU and instance is seen both allowed and denied. */
final class EveryGpu {
  static final String NAME = "every-gpu";

  private final Canaries canaries;
  private final Evidence node;
  private final List<Gpu> managed;
  private final int units;
  private final List<CanaryRun> runs = new ArrayList<>();

  /** {@code units} is how many the scheduler can hand out, and {@code managed} what they cover. */
  EveryGpu(Canaries canaries, Evidence node, List<Gpu> managed, int units) {
    this.canaries = canaries;
    this.node = node;
    this.managed = managed;
    this.units = units;
  }

  TestCase run() throws IOException {
    // A scheduler hands out the same first GPUs in every round, so one job holds those done.
    int done = 0;
    for (int before = -1; done > before && !given(runs).containsAll(managed); ) {
      before = done;
      List<CanaryRun> round = new ArrayList<>();
      if (done > 0) {
        round.add(canaries.submit(new Canary(done, false)));
        if (canaries.awaitReady(round).isEmpty()) {
          break;
        }
      }
      for (int i = done; i < units && round.stream().allMatch(CanaryRun::isOpen); i++) {
        round.add(canaries.submit(new Canary(1, false)));
      }
      canaries.audit(canaries.awaitReady(round));
      canaries.release(round);
      runs.addAll(round);
      done = given(runs).size() * units / managed.size();
    }
    // Where a user may run only a job or two at a time, one job that takes them all still shows
    // each.
    if (done > 0 && !given(runs).containsAll(managed)) {
      CanaryRun all = canaries.submit(new Canary(units, false));
      canaries.auditAll(List.of(all));
      runs.add(all);
    }
    return verdict().as(NAME, runs.stream().filter(run -> run.result().isPresent()).toList());
  }

  private CanaryRun.CaseResult verdict() {
    List<Gpu> all = node.inventory().gpus();
    List<Gpu> never = all.stream().filter(gpu -> !given(runs).contains(gpu)).toList();
    if (managed.size() < all.size()) {
      Cause cause =
          node.diagnoses().stream()
              .filter(diagnosis -> diagnosis.kind() == Diagnosis.Kind.FAULT)
              .map(Diagnosis::cause)
              .reduce((first, last) -> last)
              .orElse(Cause.NEVER_ALLOCATED);
      return CanaryRun.CaseResult.failed(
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
          ? CanaryRun.CaseResult.failed(
              Cause.NEVER_ALLOCATED,
              "The scheduler never handed out "
                  + Gpu.describe(never)
                  + ", although the node was otherwise idle.")
          : trouble.get().verdict();
    }
    if (!never.isEmpty()) {
      return CanaryRun.CaseResult.failed(
          Cause.NEVER_ALLOCATED, "The scheduler never handed out " + Gpu.describe(never) + ".");
    }
    List<JobResult> results =
        canaries.runs().stream().flatMap(run -> run.result().stream()).toList();
    List<Gpu> neverDenied =
        all.stream()
            .filter(
                gpu ->
                    results.stream()
                        .allMatch(
                            job ->
                                job.reaches().contains(gpu.id())
                                    || job.unknown().contains(gpu.id())))
            .toList();
    return neverDenied.isEmpty()
        ? CanaryRun.CaseResult.passed(
            "Each of "
                + Words.count(all.size(), node.inventory().migCount() == 0 ? "GPU" : "unit")
                + " was open to the job that was given it, and denied to another.")
        : CanaryRun.CaseResult.skipped(
            Cause.NOT_APPLICABLE,
            "Every job here gets " + Gpu.describe(neverDenied) + ", so no denial can be seen.");
  }

  private List<Gpu> given(List<CanaryRun> among) {
    return node.inventory()
        .withIds(
            among.stream()
                .flatMap(run -> run.result().stream())
                .flatMap(job -> job.given().stream())
                .toList());
  }
}
