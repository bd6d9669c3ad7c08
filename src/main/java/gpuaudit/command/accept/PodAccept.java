package gpuaudit.command.accept;

import gpuaudit.audit.Reports;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.scheduler.kubernetes.control.ClusterNode;
import gpuaudit.scheduler.kubernetes.control.Kubectl;
import gpuaudit.scheduler.kubernetes.control.Offer;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The acceptance test of a Kubernetes node: it starts pods there through kubectl, and audits them.
 */
public final class PodAccept {
  /** A scan leaves out a pod that is only just starting, so one gets this many. */
  private static final int LOOKS = 4;

  /**
   * What the admin asked for.
   *
   * @param user whom kubectl impersonates to make the pods
   * @param offers what to ask for in place of what the node is seen to offer; their counts are 0
   * @param patience how long a canary may stay pending
   */
  public record Plan(
      String image,
      @Nullable String user,
      @Nullable String runtimeClass,
      List<Offer> offers,
      Duration patience) {}

  private final Host host;
  private final Kubectl kubectl;
  private final TestedNode target;
  private final Plan plan;
  private final Deadline deadline;
  private final Consumer<String> progress;
  private final List<Report> reports = new ArrayList<>();
  private final List<TestCase> cases = new ArrayList<>();
  private final List<CanaryRun> runs = new ArrayList<>();

  /** {@code host} is the machine that has kubectl. */
  public PodAccept(
      Host host,
      Kubectl kubectl,
      TestedNode target,
      Plan plan,
      Deadline deadline,
      Consumer<String> progress) {
    this.host = host;
    this.kubectl = kubectl;
    this.target = target;
    this.plan = plan;
    this.deadline = deadline;
    this.progress = progress;
  }

  /** What {@link #run} would do, a line each. */
  public List<String> dryRun() throws IOException {
    ClusterNode node = target.find(deadline);
    List<Offer> offers = offers(node, target.scan(deadline).evidence().inventory());
    return List.of(
        "Pods of " + plan.image() + ", on the node " + node.name() + ":",
        "no-gpu: one that asks for nothing",
        "visible-devices: one that asks for nothing, with NVIDIA_VISIBLE_DEVICES=all",
        "host-path: one that asks for nothing, with the GPUs' device nodes as hostPath volumes",
        "one-gpu, every-gpu: one for each GPU, from "
            + Words.list(
                offers.stream().map(offer -> offer.count() + " of " + offer.name()).toList()),
        "release: delete them all, and check that nothing still holds a GPU");
  }

  public Report run() {
    long start = System.nanoTime();
    List<Problem> obstacles = new ArrayList<>();
    try {
      ClusterNode node = target.find(deadline);
      if (node.ready()) {
        Report before = scan();
        Optional<CanaryRun.CaseResult> miscount = Hardware.miscount(before);
        if (miscount.isPresent()) {
          record(EveryGpu.NAME, miscount.get(), List.of());
        } else if (before.evidence().coversJobs()
            && !before.evidence().inventory().gpus().isEmpty()) {
          test(node, before.evidence().inventory());
        }
      } else {
        obstacles.add(
            Problem.onNode(
                Cause.NODE_UNAVAILABLE,
                "Node " + node.name() + " is not ready.",
                "See why with `kubectl describe node " + node.name() + "`."));
      }
    } catch (IOException e) {
      obstacles.add(
          Problem.onNode(
              Cause.ACCEPT_FAILED,
              "The test could not finish: " + Errors.reason(e) + ".",
              "Put that right, and run it again."));
    }
    if (reports.isEmpty()) {
      return Reports.ofSilentNode(target.name(), Reports.time(host), obstacles.get(0));
    }
    Inventory inventory = reports.get(0).evidence().inventory();
    return SignOff.of(
        Reports.time(host),
        reports,
        new HashSet<>(CanaryRun.ids(runs)),
        cases,
        obstacles,
        cases.isEmpty() ? List.of() : NotTested.ofPods(cases, inventory, notStarted(inventory)),
        (System.nanoTime() - start) / 1_000_000);
  }

  private void test(ClusterNode node, Inventory inventory) throws IOException {
    List<Offer> offers = offers(node, inventory);
    String name = "gpu-canary-" + host.auditor().nonce().substring(8);
    try (CanaryPods pods =
        new CanaryPods(
            kubectl,
            kubectl.with(plan.user() == null ? List.of() : List.of("--as=" + plan.user())),
            new CanaryPod(name, node.name(), plan.image(), plan.runtimeClass(), inventory),
            Budget.CANARIES.of(deadline),
            progress)) {
      try {
        progress.accept("starting canaries on " + node.name());
        CanaryRun none = pods.submit(null, CanaryPod.Trick.NONE);
        CanaryRun variable = pods.submit(null, CanaryPod.Trick.VISIBLE_DEVICES);
        CanaryRun mounted = pods.submit(null, CanaryPod.Trick.HOST_PATH);
        CanaryRun one = pods.submit(offers.get(0), CanaryPod.Trick.NONE);
        audit(pods);
        record("no-gpu", none.verdict(), List.of(none));
        record("one-gpu", one.verdict(), List.of(one));
        record("visible-devices", variable.verdict(), List.of(variable));
        record("host-path", mounted.verdict(), List.of(mounted));
        List<CanaryRun> each = takeEveryGpu(pods, offers, one, inventory);
        record(EveryGpu.NAME, everyGpu(each, none, inventory), each);
        record("release", release(pods), List.of());
      } finally {
        runs.addAll(pods.runs());
      }
    }
  }

  private List<Offer> offers(ClusterNode node, Inventory inventory) throws IOException {
    List<Offer> offers =
        plan.offers().isEmpty()
            ? node.offers().stream().filter(offer -> offer.count() > 0).toList()
            : plan.offers().stream()
                .map(
                    named ->
                        node.offers().stream()
                            .filter(seen -> seen.name().equals(named.name()))
                            .findFirst()
                            .orElse(
                                new Offer(named.name(), named.byClaim(), inventory.gpus().size())))
                .toList();
    if (offers.isEmpty()) {
      throw new IOException(
          "node "
              + node.name()
              + " offers no GPU; start its device plugin or DRA driver, or name a --resource or a"
              + " --device-class");
    }
    return offers;
  }

  /** Each pod keeps its GPU, so the next gets another, or another share of one. */
  private List<CanaryRun> takeEveryGpu(
      CanaryPods pods, List<Offer> offers, CanaryRun first, Inventory inventory)
      throws IOException {
    List<CanaryRun> each = new ArrayList<>(List.of(first));
    for (Offer offer : offers) {
      int left = offer.count() - (offer.equals(offers.get(0)) ? 1 : 0);
      while (left > 0
          && !neverGiven(each, inventory).isEmpty()
          && each.stream().allMatch(run -> run.result().isPresent())) {
        for (int round = Math.min(left, neverGiven(each, inventory).size()); round > 0; round--) {
          each.add(pods.submit(offer, CanaryPod.Trick.NONE));
          left--;
        }
        audit(pods);
      }
    }
    return each;
  }

  private static CanaryRun.CaseResult everyGpu(
      List<CanaryRun> each, CanaryRun none, Inventory inventory) {
    List<Gpu> never = neverGiven(each, inventory);
    return Stream.concat(each.stream(), Stream.of(none))
        .filter(run -> run.result().isPresent() || !never.isEmpty() || run.equals(none))
        .map(CanaryRun::verdict)
        .filter(verdict -> verdict.result() != TestCase.Result.PASSED)
        .min(Comparator.comparing(CanaryRun.CaseResult::result))
        .orElseGet(
            () ->
                never.isEmpty()
                    ? CanaryRun.CaseResult.passed(
                        "Each of "
                            + Words.count(
                                inventory.gpus().size(), inventory.migCount() == 0 ? "GPU" : "unit")
                            + " was open to the pod that was given it, and denied to another.")
                    : CanaryRun.CaseResult.failed(
                        Cause.NEVER_ALLOCATED,
                        "Pods took all that the node offers, and none got "
                            + Gpu.describe(never)
                            + "."));
  }

  private static List<Gpu> neverGiven(List<CanaryRun> among, Inventory inventory) {
    return inventory.gpus().stream()
        .filter(
            gpu ->
                among.stream()
                    .flatMap(run -> run.result().stream())
                    .noneMatch(job -> job.given().contains(gpu.id())))
        .toList();
  }

  private List<Gpu> notStarted(Inventory inventory) {
    return inventory.gpus().stream()
        .filter(
            gpu ->
                runs.stream().noneMatch(run -> run.output().contains(gpu.cardNode() + " opened")))
        .toList();
  }

  private void audit(CanaryPods pods) throws IOException {
    List<CanaryRun> waiting = new ArrayList<>(pods.awaitAnswers(plan.patience()));
    for (int look = 1; !waiting.isEmpty(); look++) {
      progress.accept("auditing " + Words.count(waiting.size(), "pod"));
      Report report = scan();
      boolean last = look == LOOKS || !report.evidence().coversJobs() || deadline.passed();
      for (CanaryRun run : waiting) {
        JobId id = run.id().orElseThrow();
        if (report.jobs().stream().anyMatch(job -> job.id().equals(id))
            || (last && !report.evidence().coversJobs())) {
          run.judge(report);
        } else if (last) {
          run.end(
              CanaryRun.CaseResult.unknown(
                  Cause.JOB_NOT_SEEN,
                  run.title()
                      + " ran, but the audit left it out. Use a namespace that is not exempt."));
        }
      }
      waiting.removeIf(run -> !run.isOpen());
      deadline.pause(waiting.isEmpty() ? 0 : 1000L * look);
    }
  }

  private CanaryRun.CaseResult release(CanaryPods pods) throws IOException {
    boolean gone = pods.release(plan.patience());
    if (pods.runs().stream().noneMatch(CanaryRun::hasAnswered)) {
      return CanaryRun.CaseResult.skipped(Cause.NOT_APPLICABLE, "No canary ran.");
    }
    if (!gone) {
      return CanaryRun.CaseResult.unknown(
          Cause.STILL_ENDING, "Some canaries had not ended when the time was up.");
    }
    List<Report> during = List.copyOf(reports);
    return Release.verdict(pods.runs(), during, scan());
  }

  private Report scan() throws IOException {
    Report report = target.scan(deadline.atMost(Duration.ofSeconds(40)));
    reports.add(report);
    return report;
  }

  private void record(String name, CanaryRun.CaseResult verdict, List<CanaryRun> its) {
    cases.add(verdict.as(name, its));
    progress.accept(
        name
            + ": "
            + verdict.result()
            + (verdict.cause() == null ? "" : " (" + verdict.cause() + ")"));
  }
}
