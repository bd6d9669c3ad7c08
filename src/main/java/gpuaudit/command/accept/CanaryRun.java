package gpuaudit.command.accept;

import gpuaudit.command.who.Usage;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.scheduler.Submitter;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One submitted canary, and what has become of it. */
final class CanaryRun {
  private final Canary canary;
  private final Supplier<String> output;
  private @Nullable JobId id;
  private boolean lackedResources;
  private @Nullable CaseResult verdict;
  private @Nullable JobResult result;

  /** How a canary, or a whole case, ended. */
  record CaseResult(TestCase.Result result, @Nullable Cause cause, String message) {
    static CaseResult failed(Cause cause, String message) {
      return new CaseResult(TestCase.Result.FAILED, cause, message);
    }

    static CaseResult unknown(Cause cause, String message) {
      return new CaseResult(TestCase.Result.UNKNOWN, cause, message);
    }

    static CaseResult passed(String message) {
      return new CaseResult(TestCase.Result.PASSED, null, message);
    }

    static CaseResult skipped(Cause cause, String message) {
      return new CaseResult(TestCase.Result.SKIPPED, cause, message);
    }

    TestCase as(String name, List<CanaryRun> runs) {
      return new TestCase(name, result, cause, message, ids(runs));
    }
  }

  CanaryRun(Canary canary, Supplier<String> output) {
    this.canary = canary;
    this.output = output;
  }

  /** Of those that were submitted. */
  static List<JobId> ids(List<CanaryRun> runs) {
    return runs.stream().flatMap(run -> run.id().stream()).toList();
  }

  /** Nothing if it was never submitted. */
  Optional<JobId> id() {
    return Optional.ofNullable(id);
  }

  String title() {
    return "Job " + id;
  }

  /**
   * Ends one that has not answered in time. {@code pending} is its state, if it has not started.
   */
  void giveUp(Optional<Submitter.State> pending) {
    lackedResources =
        pending.filter(state -> state.waits() == Submitter.Wait.RESOURCES).isPresent();
    verdict =
        pending
            .map(
                state ->
                    CaseResult.unknown(
                        Cause.PENDING, title() + " stayed pending: " + state.reason() + "."))
            .orElse(
                CaseResult.unknown(
                    Cause.CANARY_SILENT, title() + " started, but gave no answer in time."));
  }

  boolean lackedResources() {
    return lackedResources;
  }

  void submitted(JobId jobId) {
    id = jobId;
  }

  boolean isOpen() {
    return verdict == null;
  }

  CaseResult verdict() {
    return verdict == null
        ? CaseResult.unknown(Cause.NOT_RUN, "The test ended before its turn.")
        : verdict;
  }

  /** What the audit said of it, if it got that far. */
  Optional<JobResult> result() {
    return Optional.ofNullable(result);
  }

  void end(CaseResult how) {
    verdict = how;
  }

  String output() {
    return output.get();
  }

  boolean hasAnswered() {
    return canary.hasAnswered(output());
  }

  /** Holds the audit against the canary's own answer, and against what it asked for. */
  void judge(Report report) {
    JobResult job =
        report.jobs().stream().filter(each -> each.id().equals(id)).findFirst().orElse(null);
    result = job;
    List<Finding> standing =
        report.findings().stream()
            .filter(
                finding ->
                    finding.status() != Status.OK
                        && (job == null
                            ? finding.rule() == Rule.UNVERIFIED
                            : job.id().equals(finding.job())))
            .toList();
    if (!standing.isEmpty()) {
      Finding worst = standing.get(0);
      verdict =
          worst.rule() == Rule.UNVERIFIED
              ? CaseResult.unknown(worst.cause(), worst.message())
              : CaseResult.failed(worst.cause(), worst.message());
    } else {
      verdict =
          job == null
              ? CaseResult.failed(
                  Cause.JOB_NOT_SEEN, "Job " + id + " ran, but the audit did not find it.")
              : compare(job, report.evidence());
    }
  }

  private CaseResult compare(JobResult job, Evidence evidence) {
    Inventory inventory = evidence.inventory();
    // A canary can't try a node that has not been created.
    List<Gpu> triable =
        inventory.gpus().stream()
            .filter(
                gpu ->
                    gpu.nodes().stream()
                        .flatMap(path -> inventory.node(path).stream())
                        .noneMatch(DeviceNode::missing))
            .toList();
    Usage usage = new Usage(evidence);
    for (boolean inStep : canary.narrowStep() ? List.of(false, true) : List.of(false)) {
      List<Gpu> own = Canary.opened(output(), inStep, triable);
      List<Gpu> audited =
          usage.reachedFrom(job.id(), place -> place.wholeAllocationDue() != inStep).stream()
              .filter(triable::contains)
              .toList();
      if (!own.equals(audited)) {
        return CaseResult.failed(
            Cause.CANARY_DISAGREES,
            "Job "
                + id
                + " could itself open "
                + Gpu.describe(own)
                + ", but the audit says "
                + Gpu.describe(audited)
                + ".");
      }
    }
    List<Gpu> given = inventory.withIds(job.given());
    Optional<String> refusal = Canary.refusal(output(), given);
    if (refusal.isPresent()) {
      return CaseResult.failed(
          Cause.DRIVER_REFUSES,
          "Job "
              + id
              + " was given "
              + Gpu.describe(given)
              + ", and the driver refused it "
              + refusal.get()
              + ".");
    }
    if (given.size() < canary.gpus()) {
      return CaseResult.failed(
          Cause.ALLOCATION_SHORT,
          Words.sentences(
              "Job %s asked for %s and got %s."
                  .formatted(id, Words.count(canary.gpus(), "GPU"), Gpu.describe(given)),
              inventory.unavailable().isEmpty()
                  ? ""
                  : "The scheduler may be handing out a GPU that is not audited."));
    }
    String reach =
        "Job "
            + id
            + " was given "
            + Gpu.describe(given)
            + " and can open "
            + (given.isEmpty()
                ? "none"
                : job.reaches().equals(job.given())
                    ? "exactly that"
                    : Gpu.describe(inventory.withIds(job.reaches())));
    return canary.narrowStep()
        ? narrowed(job, usage, evidence, reach)
        : CaseResult.passed(reach + ".");
  }

  private CaseResult narrowed(JobResult job, Usage usage, Evidence evidence, String reach) {
    List<Gpu> step = usage.reachedFrom(job.id(), place -> !place.wholeAllocationDue());
    if (!step.isEmpty() && step.size() < job.given().size()) {
      return CaseResult.passed(reach + "; its step, only " + Gpu.describe(step) + ".");
    }
    boolean confined =
        evidence.diagnoses().stream()
            .noneMatch(
                diagnosis ->
                    diagnosis.symptom() == Diagnosis.Symptom.ANY_LEAK
                        && diagnosis.kind() != Diagnosis.Kind.HINT);
    String message =
        "A step of job " + id + " asked for one GPU and can open " + Gpu.describe(step) + ".";
    return confined || step.isEmpty()
        ? CaseResult.failed(Cause.STEP_NOT_NARROWED, message)
        : CaseResult.skipped(
            Cause.NOT_APPLICABLE, message + " The scheduler does not confine steps here.");
  }
}
