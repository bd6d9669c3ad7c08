package gpuaudit.command.accept;

import gpuaudit.audit.Reports;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The acceptance test. An idle node proves nothing, so it runs real jobs there and audits them. */
final class Accept {
  private final TestedNode node;
  private final Duration patience;
  private final Deadline deadline;
  private final Consumer<String> progress;
  private final List<Report> scans = new ArrayList<>();
  private final List<TestCase> cases = new ArrayList<>();
  private final List<CanaryRun> runs = new ArrayList<>();
  private final List<Problem> obstacles = new ArrayList<>();
  private final List<Note> notTested = new ArrayList<>();

  /** {@code patience} is how long a canary may stay pending. */
  Accept(TestedNode node, Duration patience, Deadline deadline, Consumer<String> progress) {
    this.node = node;
    this.patience = patience;
    this.deadline = deadline;
    this.progress = progress;
  }

  static Problem failure(IOException why) {
    return Problem.onNode(
        Cause.ACCEPT_FAILED,
        "The test could not finish: " + Errors.reason(why) + ".",
        "Put that right, and run it again.");
  }

  /** What {@link #run} would submit to a node with these GPUs, a line each. */
  List<String> dryRun(Inventory inventory, List<SchedulerFacts> schedulers) throws IOException {
    CanarySource source = node.canaries(deadline);
    List<String> lines = new ArrayList<>(source.dryRun(source.plan(inventory, schedulers)));
    source
        .obstacle(deadline)
        .ifPresent(problem -> lines.add(1, problem.message() + " " + problem.fix()));
    return lines;
  }

  Report run(Supplier<Instant> clock) {
    long start = System.nanoTime();
    try {
      test(scan());
    } catch (IOException e) {
      obstacles.add(failure(e));
    }
    return scans.isEmpty()
        ? Reports.ofSilentNode(node.name(), clock.get(), obstacles.get(0))
        : SignOff.of(
            clock.get(),
            scans,
            Set.copyOf(CanaryRun.ids(runs)),
            cases,
            obstacles,
            notTested,
            (System.nanoTime() - start) / 1_000_000);
  }

  private void test(Report before) throws IOException {
    Evidence evidence = before.evidence();
    Optional<CaseResult> broken = Hardware.miscount(before);
    if (!evidence.coversJobs() || evidence.inventory().gpus().isEmpty()) {
      broken.ifPresent(failure -> record(EveryGpu.NAME, failure, List.of()));
      return;
    }
    CanarySource source = node.canaries(deadline);
    source.obstacle(deadline).ifPresent(obstacles::add);
    Hardware hardware = new Hardware(evidence.inventory());
    try (hardware) {
      if (obstacles.isEmpty() && broken.isEmpty() && node.toWake().isPresent()) {
        broken = hardware.wake(node.toWake().get(), Budget.WAKING.of(deadline), progress);
      }
      if (broken.isPresent()) {
        giveUp(source, evidence, broken.get());
      } else if (obstacles.isEmpty()) {
        // The rest of the time is for cancelling, and for the last look.
        try (Canaries canaries =
            new Canaries(source, this::scan, patience, Budget.CANARIES.of(deadline), progress)) {
          try {
            tryCases(canaries, source.plan(evidence.inventory(), evidence.schedulers()), evidence);
            hardware.close();
            record(Release.NAME, release(canaries), List.of());
          } finally {
            runs.addAll(canaries.runs());
          }
        }
      }
    } finally {
      if (!cases.isEmpty()) {
        notTested.addAll(
            NotTested.of(
                source.notTested(), cases, evidence.inventory(), hardware.notStarted(runs)));
      }
    }
  }

  /** A canary could only wait for the missing GPU, or get stuck in the sick one. */
  private void giveUp(CanarySource source, Evidence evidence, CaseResult failure) {
    CaseResult skipped =
        CaseResult.skipped(Cause.NOT_RUN, "Not tried, since " + EveryGpu.NAME + " failed at once.");
    try {
      source
          .plan(evidence.inventory(), evidence.schedulers())
          .cases()
          .forEach(each -> record(each.name(), skipped, List.of()));
    } catch (IOException e) {
      obstacles.add(failure(e));
    }
    record(EveryGpu.NAME, failure, List.of());
    record(Release.NAME, skipped, List.of());
  }

  private void tryCases(Canaries canaries, CanarySource.Plan plan, Evidence evidence)
      throws IOException {
    progress.accept("submitting canaries to " + node.name());
    Map<CanarySource.Case, CanaryRun> started = new LinkedHashMap<>();
    plan.cases().stream()
        .filter(each -> each.obstacle() == null)
        .forEach(each -> started.put(each, canaries.submit(each.canary())));
    canaries.auditAll(List.copyOf(started.values()));
    for (CanarySource.Case each : plan.cases()) {
      CanaryRun run = started.get(each);
      if (run == null) {
        record(
            each.name(),
            CaseResult.skipped(Cause.NOT_APPLICABLE, String.valueOf(each.obstacle())),
            List.of());
      } else {
        record(each.name(), run.verdict(), List.of(run));
      }
    }
    if (canaries.reports().isEmpty()
        && started.values().stream().anyMatch(run -> Cause.PENDING.equals(run.verdict().cause()))) {
      record(
          EveryGpu.NAME,
          CaseResult.unknown(Cause.PENDING, "Not tried, since no earlier canary started."),
          List.of());
    } else {
      EveryGpu every = new EveryGpu(canaries, evidence, plan);
      record(EveryGpu.NAME, every.run(), every.audited());
    }
  }

  private CaseResult release(Canaries canaries) throws IOException {
    if (canaries.reports().isEmpty()) {
      return CaseResult.skipped(Cause.NOT_APPLICABLE, "No canary ran.");
    }
    if (!canaries.release(canaries.runs())) {
      return CaseResult.unknown(
          Cause.STILL_ENDING, "Some canaries had not ended when the time was up.");
    }
    return Release.verdict(canaries.runs(), canaries.reports(), scan());
  }

  private Report scan() throws IOException {
    Report report = node.scan(deadline.atMost(Duration.ofSeconds(40)));
    scans.add(report);
    return report;
  }

  private void record(String name, CaseResult result, List<CanaryRun> its) {
    cases.add(result.as(name, its));
    progress.accept(
        name
            + ": "
            + result.result()
            + (result.cause() == null ? "" : " (" + result.cause() + ")"));
  }
}
