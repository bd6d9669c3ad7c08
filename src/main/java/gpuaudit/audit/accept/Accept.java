package gpuaudit.audit.accept;

import gpuaudit.audit.Devices;
import gpuaudit.audit.Scan;
import gpuaudit.audit.Schedulers;
import gpuaudit.host.Accounts;
import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.ProcessTable;
import gpuaudit.host.Self;
import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.Observation;
import gpuaudit.model.Report;
import gpuaudit.model.Rule;
import gpuaudit.model.SchedulerFacts;
import gpuaudit.model.Status;
import gpuaudit.model.TestCase;
import gpuaudit.model.Words;
import gpuaudit.scheduler.Submitter;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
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

  private final Plan plan;
  private final Deadline deadline;
  private final Consumer<String> progress;

  public Accept(Plan plan, Deadline deadline, Consumer<String> progress) {
    this.plan = plan;
    this.deadline = deadline;
    this.progress = progress;
  }

  /** What {@link #run} would submit, a line each. */
  public List<String> dryRun() throws IOException {
    Submitter submitter = submitter(account());
    Devices devices = Devices.find(deadline);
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
    List<Finding> obstacles = new ArrayList<>();
    Set<String> submitted = new HashSet<>();
    try {
      if (!before.evidence().cgroups().equals("unknown")) {
        List<String> account = account();
        Submitter submitter = submitter(account);
        submitter
            .obstacle(deadline)
            .ifPresent(
                problem ->
                    obstacles.add(
                        Finding.of(Rule.UNVERIFIED, problem.cause())
                            .saying(problem.message(), problem.fix())));
        if (obstacles.isEmpty()) {
          test(
              submitter,
              Long.parseLong(account.get(2)),
              before.evidence(),
              cases,
              reports,
              submitted);
        }
      }
    } catch (IOException e) {
      obstacles.add(
          Finding.of(Rule.UNVERIFIED, "accept-failed")
              .saying(
                  "The test could not finish: " + HostFiles.reason(e) + ".",
                  "Put that right, and run it again."));
    }
    return SignOff.of(
        reports, submitted, cases, obstacles, (System.nanoTime() - start) / 1_000_000);
  }

  private void test(
      Submitter submitter,
      long uid,
      Evidence node,
      List<TestCase> cases,
      List<Report> reports,
      Set<String> submitted)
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
        new Canaries(submitter, plan, node.inventory(), uid, deadline.share(0.85), progress)) {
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
                  ? CanaryRun.Verdict.skipped(
                          "not-applicable",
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
                && runs.values().stream().anyMatch(run -> "pending".equals(run.verdict().cause()));
        record.accept(
            nothingStarts
                ? CanaryRun.Verdict.unknown(
                        "pending", "Not tried, since no earlier canary started.")
                    .as(EveryGpu.NAME, List.of())
                : new EveryGpu(canaries, node, managed, units).run());
        record.accept(release(canaries, reports).as(RELEASE, List.of()));
      } finally {
        reports.addAll(1, canaries.reports());
        canaries.runs().forEach(run -> submitted.add(run.id()));
      }
    }
  }

  private CanaryRun.Verdict release(Canaries canaries, List<Report> reports) throws IOException {
    if (canaries.reports().isEmpty()) {
      return CanaryRun.Verdict.skipped("not-applicable", "No canary ran.");
    }
    if (!canaries.release(canaries.runs())) {
      return CanaryRun.Verdict.unknown(
          "still-ending", "Some canaries had not ended when the time was up.");
    }
    Report after = scan();
    reports.add(after);
    Set<String> ids = canaries.runs().stream().map(CanaryRun::id).collect(Collectors.toSet());
    for (Finding finding : after.findings()) {
      if (finding.status() != Status.OK && finding.rule() == Rule.FOREIGN_HOLDER) {
        return CanaryRun.Verdict.failed(finding.cause(), finding.message());
      }
      if (finding.rule() == Rule.UNVERIFIED
          && finding.cause().matches("holders-unknown|scan-failed|scheduler-failed")) {
        return CanaryRun.Verdict.unknown(finding.cause(), finding.message());
      }
    }
    // The user may be the admin, whose processes are never findings, so canaries are sought by pid.
    Set<Integer> pids =
        canaries.reports().stream()
            .flatMap(report -> report.evidence().observations().stream())
            .map(Observation::place)
            .filter(place -> ids.contains(place.job()))
            .flatMap(place -> place.pids().stream())
            .collect(Collectors.toSet());
    return after.evidence().holders().stream()
        .filter(holder -> ids.contains(holder.job()) || pids.contains(holder.pid()))
        .findFirst()
        .map(
            holder ->
                CanaryRun.Verdict.failed(
                    "left-over", "Process " + holder.pid() + " of a canary still has a GPU open."))
        .orElse(
            CanaryRun.Verdict.passed(
                "The canaries have ended, and nothing is left holding a GPU."));
  }

  private Report scan() {
    return Scan.run(plan.scan(), deadline.atMost(Duration.ofSeconds(30))).report();
  }

  private static int units(List<SchedulerFacts> schedulers) {
    return (int)
        schedulers.stream()
            .flatMap(scheduler -> scheduler.indices().values().stream())
            .distinct()
            .count();
  }

  private List<String> account() throws IOException {
    String user = plan.options().user();
    List<String> account =
        Accounts.entry("passwd", user, deadline)
            .orElseThrow(() -> new IOException("there is no user " + user + " on this node"));
    if (Long.parseLong(account.get(2)) == 0) {
      throw new IOException(
          "--as needs an ordinary user, since root gets past file modes and site limits");
    }
    return account;
  }

  private Submitter submitter(List<String> account) throws IOException {
    if (!Self.isRoot()) {
      throw new IOException("the acceptance test needs root");
    }
    ProcessTable processes =
        deadline.call("reading the process list", () -> ProcessTable.read(deadline.share(0.5)));
    return Schedulers.all().stream()
        .flatMap(scheduler -> scheduler.submitter(processes, plan.options(), account).stream())
        .findFirst()
        .orElseThrow(() -> new IOException("no scheduler that takes canary jobs is running here"));
  }
}
