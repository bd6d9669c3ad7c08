package gpuaudit.command.accept;

import gpuaudit.audit.Devices;
import gpuaudit.audit.Reports;
import gpuaudit.audit.Scan;
import gpuaudit.audit.Schedulers;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.scheduler.Submitter;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The acceptance test. An idle node proves nothing, so it runs real jobs there and audits them. */
public final class Accept {
  private static final String RELEASE = "release";

  /**
   * What the admin asked for.
   *
   * @param patience how long a canary may stay pending
   */
  public record Plan(Submitter.Options options, Scan.Request scan, Duration patience) {}

  private record Case(String name, Canary canary) {}

  private static final List<Case> CASES =
      List.of(
          new Case("no-gpu", new Canary(0, false)),
          new Case("one-gpu", new Canary(1, false)),
          new Case("several-gpus", new Canary(2, false)),
          new Case("narrow-step", new Canary(2, true)));

  private final Host host;
  private final Plan plan;
  private final Deadline deadline;
  private final Consumer<String> progress;

  public Accept(Host host, Plan plan, Deadline deadline, Consumer<String> progress) {
    this.host = host;
    this.plan = plan;
    this.deadline = deadline;
    this.progress = progress;
  }

  /** What {@link #run} would submit, a line each. */
  public List<String> dryRun() throws IOException {
    Submitter submitter = submitter(account());
    Devices devices = Devices.find(host, plan.scan().settings(), deadline);
    int units = units(devices.schedulers());
    List<String> lines =
        new ArrayList<>(
            List.of(
                "As "
                    + plan.options().user()
                    + ", on a node with "
                    + devices.inventory().size()
                    + ":"));
    submitter
        .obstacle(deadline)
        .ifPresent(problem -> lines.add(problem.message() + " " + problem.fix()));
    lines.add("first: open each GPU in turn, and keep it awake until the canaries are done");
    for (Case each :
        Stream.concat(
                CASES.stream(),
                Stream.of(new Case(EveryGpu.NAME + ", " + units + " times", new Canary(1, false))))
            .toList()) {
      List<String> command =
          submitter.command(new Submitter.Request(each.canary().gpus(), "", Path.of("FILE")));
      lines.add(
          each.name()
              + ": "
              + (each.canary().gpus() > units
                      || (each.canary().narrowStep() && submitter.narrowStep("").isEmpty())
                  ? "skipped, as it can't apply here"
                  : String.join(" ", command)));
    }
    lines.add(RELEASE + ": cancel them all, and check that nothing still holds a GPU");
    return lines;
  }

  public Report run() {
    long start = System.nanoTime();
    Report before = scan();
    List<TestCase> cases = new ArrayList<>();
    List<Report> reports = new ArrayList<>(List.of(before));
    List<Problem> obstacles = new ArrayList<>();
    Set<JobId> submitted = new HashSet<>();
    Hardware hardware = new Hardware(before.evidence().inventory());
    Optional<CanaryRun.CaseResult> broken = Hardware.miscount(before);
    try (hardware) {
      if (before.evidence().coversJobs()) {
        Account account = account();
        Submitter submitter = submitter(account);
        submitter.obstacle(deadline).ifPresent(obstacles::add);
        if (obstacles.isEmpty() && broken.isEmpty()) {
          broken = hardware.wake(host, Budget.WAKING.of(deadline), progress);
          if (broken.isEmpty()) {
            test(submitter, account.id(), before.evidence(), hardware, cases, reports, submitted);
          }
        }
      }
    } catch (IOException e) {
      obstacles.add(
          Problem.onNode(
              Cause.ACCEPT_FAILED,
              "The test could not finish: " + Errors.reason(e) + ".",
              "Put that right, and run it again."));
    }
    broken.ifPresent(failure -> cases.addAll(withoutCanaries(failure)));
    return SignOff.of(
        Reports.time(host),
        reports,
        submitted,
        cases,
        obstacles,
        cases.isEmpty()
            ? List.of()
            : NotTested.of(
                plan.options(), cases, before.evidence().inventory(), hardware.notStarted()),
        (System.nanoTime() - start) / 1_000_000);
  }

  /** A canary could only wait for the missing GPU, or get stuck in the sick one. */
  private static List<TestCase> withoutCanaries(CanaryRun.CaseResult failure) {
    CanaryRun.CaseResult skipped =
        CanaryRun.CaseResult.skipped(
            Cause.NOT_RUN, "Not tried, since " + EveryGpu.NAME + " failed at once.");
    return Stream.concat(CASES.stream().map(Case::name), Stream.of(EveryGpu.NAME, RELEASE))
        .map(name -> (name.equals(EveryGpu.NAME) ? failure : skipped).as(name, List.of()))
        .toList();
  }

  private void test(
      Submitter submitter,
      long uid,
      Evidence node,
      Hardware hardware,
      List<TestCase> cases,
      List<Report> reports,
      Set<JobId> submitted)
      throws IOException {
    int units = units(node.schedulers());
    Consumer<TestCase> record =
        result -> {
          cases.add(result);
          progress.accept(
              result.name()
                  + ": "
                  + result.result()
                  + (result.cause() == null ? "" : " (" + result.cause() + ")"));
        };
    // The rest of the time is for cancelling, and for the last look.
    try (Canaries canaries =
        new Canaries(
            host, submitter, plan, node.inventory(), uid, Budget.CANARIES.of(deadline), progress)) {
      try {
        progress.accept("submitting canaries as " + plan.options().user());
        Map<Case, CanaryRun> runs = new LinkedHashMap<>();
        boolean hasSteps = submitter.narrowStep("").isPresent();
        CASES.stream()
            .filter(
                each -> each.canary().gpus() <= units && (hasSteps || !each.canary().narrowStep()))
            .forEach(each -> runs.put(each, canaries.submit(each.canary())));
        canaries.auditAll(List.copyOf(runs.values()));
        for (Case each : CASES) {
          CanaryRun run = runs.get(each);
          record.accept(
              run == null
                  ? CanaryRun.CaseResult.skipped(
                          Cause.NOT_APPLICABLE,
                          each.canary().gpus() <= units
                              ? "The scheduler has no steps."
                              : "The scheduler has " + Words.count(units, "GPU") + " here.")
                      .as(each.name(), List.of())
                  : run.verdict().as(each.name(), List.of(run)));
        }
        List<Gpu> managed =
            node.inventory()
                .withIds(
                    node.schedulers().stream()
                        .flatMap(scheduler -> scheduler.indices().keySet().stream())
                        .toList());
        boolean nothingStarts =
            canaries.reports().isEmpty()
                && runs.values().stream()
                    .anyMatch(run -> Cause.PENDING.equals(run.verdict().cause()));
        record.accept(
            nothingStarts
                ? CanaryRun.CaseResult.unknown(
                        Cause.PENDING, "Not tried, since no earlier canary started.")
                    .as(EveryGpu.NAME, List.of())
                : new EveryGpu(canaries, node, managed, units).run());
        hardware.close();
        record.accept(release(canaries, reports).as(RELEASE, List.of()));
      } finally {
        reports.addAll(1, canaries.reports());
        canaries.runs().forEach(run -> run.id().ifPresent(submitted::add));
      }
    }
  }

  private CanaryRun.CaseResult release(Canaries canaries, List<Report> reports) throws IOException {
    if (canaries.reports().isEmpty()) {
      return CanaryRun.CaseResult.skipped(Cause.NOT_APPLICABLE, "No canary ran.");
    }
    if (!canaries.release(canaries.runs())) {
      return CanaryRun.CaseResult.unknown(
          Cause.STILL_ENDING, "Some canaries had not ended when the time was up.");
    }
    Report after = scan();
    reports.add(after);
    return Release.verdict(canaries.runs(), canaries.reports(), after);
  }

  private Report scan() {
    return Scan.run(host, plan.scan(), deadline.atMost(Duration.ofSeconds(30))).report();
  }

  private static int units(List<SchedulerFacts> schedulers) {
    return (int)
        schedulers.stream()
            .flatMap(scheduler -> scheduler.indices().values().stream())
            .distinct()
            .count();
  }

  private Account account() throws IOException {
    String user = plan.options().user();
    Account account =
        host.accounts(Account.Database.PASSWD, List.of(user), Budget.ACCOUNTS.of(deadline))
            .get(user)
            .orElseThrow(() -> new IOException("there is no user " + user + " on this node"));
    if (account.id() == 0) {
      throw new IOException(
          "--as needs an ordinary user, since root gets past file modes and site limits");
    }
    return account;
  }

  private Submitter submitter(Account account) throws IOException {
    if (!host.auditor().root()) {
      throw new IOException("the acceptance test needs root");
    }
    ProcessTable processes =
        deadline.call(
            "reading the process list",
            () -> host.processes(Set.of(), Budget.PROCESSES.of(deadline)));
    return Schedulers.all().stream()
        .flatMap(
            scheduler -> scheduler.submitter(host, processes, plan.options(), account).stream())
        .findFirst()
        .orElseThrow(() -> new IOException("no scheduler that takes canary jobs is running here"));
  }
}
