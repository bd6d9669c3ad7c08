package gpuaudit.command.accept;

import gpuaudit.audit.Reports;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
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
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The acceptance test. An idle node proves nothing, so it runs real jobs there and audits them. */
final class Accept {
  private static final String QUICK =
      "jobs that are given a GPU, and other ways in; this quick test shows only that a new job is"
          + " denied what it was not given";

  private final TestedNode node;
  private final boolean quick;
  private final Duration patience;
  private final Deadline deadline;
  private final Consumer<String> progress;
  private final List<Report> scans = new ArrayList<>();
  private final List<TestCase> cases = new ArrayList<>();
  private final List<CanaryRun> runs = new ArrayList<>();
  private final List<Problem> obstacles = new ArrayList<>();
  private final List<String> waysLeftOut = new ArrayList<>();
  private final List<Note> notTested = new ArrayList<>();

  /**
   * A {@code quick} test has one canary, with no GPU. {@code patience} is how long one may stay
   * pending.
   */
  Accept(
      TestedNode node,
      boolean quick,
      Duration patience,
      Deadline deadline,
      Consumer<String> progress) {
    this.node = node;
    this.quick = quick;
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

  /**
   * What {@link #run} would submit to a node with these GPUs, a line each. Unless the node is
   * tested {@code asItIs}, its state is no obstacle.
   */
  List<String> dryRun(Inventory inventory, List<SchedulerFacts> schedulers, boolean asItIs)
      throws IOException {
    CanarySource source = node.canaries(deadline);
    List<String> lines = new ArrayList<>(source.dryRun(plan(source, inventory, schedulers)));
    source
        .obstacle(deadline)
        .filter(problem -> asItIs)
        .ifPresent(problem -> lines.add(1, problem.message() + " " + problem.fix()));
    return lines;
  }

  private CanarySource.Plan plan(
      CanarySource source, Inventory inventory, List<SchedulerFacts> schedulers)
      throws IOException {
    CanarySource.Plan whole = source.plan(inventory, schedulers);
    return quick
        ? new CanarySource.Plan(
            whole.cases().stream().filter(each -> each.canary().gpus() == 0).limit(1).toList(),
            List.of(),
            whole.managed())
        : whole;
  }

  Report run(Supplier<Instant> clock) {
    long start = System.nanoTime();
    try {
      test(scan());
    } catch (IOException e) {
      obstacles.add(failure(e));
    }
    long millis = (System.nanoTime() - start) / 1_000_000;
    return scans.isEmpty()
        ? Reports.ofSilentNode(node.name(), clock.get(), obstacles.get(0))
        : SignOff.of(clock.get(), scans, isShown(), cases, obstacles, notTested, millis);
  }

  /**
   * Cases that were all skipped show nothing. A whole test must give some canary a GPU, and a quick
   * one must deny it one.
   */
  private boolean isShown() {
    int gpus = scans.get(0).evidence().inventory().gpus().size();
    return CanaryRun.results(runs).stream()
        .anyMatch(
            job ->
                quick
                    ? job.reaches().size() + job.unknown().size() < gpus
                    : !job.given().isEmpty());
  }

  private void test(Report before) throws IOException {
    Evidence evidence = before.evidence();
    Optional<CaseResult> broken = Hardware.miscount(before).filter(any -> !quick);
    if (!evidence.coversJobs() || evidence.inventory().gpus().isEmpty()) {
      broken.ifPresent(failure -> record(EveryGpu.NAME, failure));
      return;
    }
    CanarySource source = node.canaries(deadline);
    source.obstacle(deadline).ifPresent(obstacles::add);
    Hardware hardware = new Hardware(evidence.inventory());
    try (hardware) {
      if (!quick && obstacles.isEmpty() && broken.isEmpty() && node.toWake().isPresent()) {
        broken = hardware.wake(node.toWake().get(), Budget.WAKING.of(deadline), progress);
      }
      if (broken.isPresent()) {
        giveUp(source, evidence, broken.get());
      } else if (obstacles.isEmpty()) {
        // The rest of the time is for cancelling, and for the last look.
        try (Canaries canaries =
            new Canaries(source, this::scan, patience, Budget.CANARIES.of(deadline), progress)) {
          try {
            CanarySource.Plan plan = plan(source, evidence.inventory(), evidence.schedulers());
            progress.accept("submitting canaries to " + node.name());
            tryCases(canaries, plan.cases());
            if (!quick) {
              tryEveryGpu(canaries, plan, evidence);
              tryWays(canaries, plan, source, evidence.inventory());
            }
            hardware.close();
            record(Release.NAME, release(canaries));
          } finally {
            runs.addAll(canaries.runs());
          }
        }
      }
    } finally {
      if (!cases.isEmpty()) {
        List<String> leftOut = new ArrayList<>(quick ? List.of(QUICK) : waysLeftOut);
        leftOut.addAll(source.notTested());
        List<Gpu> notStarted = quick ? List.of() : hardware.notStarted(runs);
        notTested.addAll(NotTested.of(leftOut, cases, evidence.inventory(), notStarted));
      }
    }
  }

  /** A canary could only wait for the missing GPU, or get stuck in the sick one. */
  private void giveUp(CanarySource source, Evidence evidence, CaseResult failure) {
    CaseResult skipped =
        CaseResult.skipped(Cause.NOT_RUN, "Not tried, since " + EveryGpu.NAME + " failed at once.");
    try {
      plan(source, evidence.inventory(), evidence.schedulers())
          .cases()
          .forEach(each -> record(each.name(), skipped));
    } catch (IOException e) {
      obstacles.add(failure(e));
    }
    record(EveryGpu.NAME, failure);
    record(Release.NAME, skipped);
  }

  private void tryCases(Canaries canaries, List<CanarySource.Case> wanted) throws IOException {
    Map<CanarySource.Case, CanaryRun> started = new LinkedHashMap<>();
    wanted.stream()
        .filter(each -> each.obstacle() == null)
        .forEach(each -> started.put(each, canaries.submit(each.canary())));
    canaries.auditAll(List.copyOf(started.values()));
    for (CanarySource.Case each : wanted) {
      CanaryRun run = started.get(each);
      if (run == null) {
        record(
            each.name(), CaseResult.skipped(Cause.NOT_APPLICABLE, String.valueOf(each.obstacle())));
      } else {
        record(each.name(), run.verdict(), List.of(run));
      }
    }
  }

  private void tryEveryGpu(Canaries canaries, CanarySource.Plan plan, Evidence evidence)
      throws IOException {
    if (canaries.reports().isEmpty()
        && canaries.runs().stream().anyMatch(run -> Cause.PENDING.equals(run.verdict().cause()))) {
      record(
          EveryGpu.NAME,
          CaseResult.unknown(Cause.PENDING, "Not tried, since no earlier canary started."));
    } else {
      EveryGpu every = new EveryGpu(canaries, evidence, plan);
      record(EveryGpu.NAME, every.run(), every.audited());
    }
  }

  private void tryWays(
      Canaries canaries, CanarySource.Plan plan, CanarySource source, Inventory inventory)
      throws IOException {
    if (canaries.reports().isEmpty()) {
      waysLeftOut.add("the other ways in, since no canary ran");
      return;
    }
    // One pool at a time: Slurm 22.05 can give a whole GPU to a job while a shard of it is in use.
    Map<String, List<CanarySource.Case>> byPool = new LinkedHashMap<>();
    for (CanarySource.Case way : plan.ways()) {
      if (way.obstacle() == null) {
        byPool.computeIfAbsent(way.canary().pool(), first -> new ArrayList<>()).add(way);
      } else {
        waysLeftOut.add("the way in by " + way.name() + ", since " + way.obstacle());
      }
    }
    for (List<CanarySource.Case> wave : byPool.values()) {
      tryCases(canaries, wave);
    }
    Optional<CanarySource.Login> login = source.login();
    if (login.isPresent()) {
      SshWay ssh = new SshWay(login.get(), Budget.CANARIES.of(deadline));
      CanarySource.Pool pool = plan.pools().get(0);
      // It is the user's only canary by now, and must leave a GPU to be denied.
      record(
          SshWay.NAME,
          ssh.run(canaries, pool.canary(pool.count() > 1 ? 1 : 0), inventory),
          ssh.runs());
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

  private void record(String name, CaseResult result) {
    record(name, result, List.of());
  }

  private void record(String name, CaseResult result, List<CanaryRun> its) {
    cases.add(result.as(name, its));
    String cause = result.cause() == null ? "" : " (" + result.cause() + ")";
    progress.accept(name + ": " + result.result() + cause);
  }
}
