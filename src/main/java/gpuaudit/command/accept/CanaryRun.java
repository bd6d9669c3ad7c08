package gpuaudit.command.accept;

import gpuaudit.command.who.Usage;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.canary.Canary;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One submitted canary, and what has become of it. */
final class CanaryRun {
  private final Canary canary;
  private final CanarySource source;
  private @Nullable JobId id;
  private String answer = "";
  private boolean lackedResources;
  private @Nullable CaseResult verdict;
  private @Nullable JobResult result;

  CanaryRun(Canary canary, CanarySource source) {
    this.canary = canary;
    this.source = source;
  }

  /** Of those that were submitted. */
  static List<JobId> ids(List<CanaryRun> runs) {
    return runs.stream().flatMap(run -> run.id().stream()).toList();
  }

  /** Of those that an audit has seen. */
  static List<JobResult> results(List<CanaryRun> runs) {
    return runs.stream().flatMap(run -> run.result().stream()).toList();
  }

  /** Nothing if it was never submitted. */
  Optional<JobId> id() {
    return Optional.ofNullable(id);
  }

  String title() {
    return "Job " + id().map(JobId::local).orElse("");
  }

  /**
   * Ends one that has not answered in time. {@code pending} is its state, if it has not started.
   */
  void giveUp(Optional<CanarySource.State> pending) {
    lackedResources =
        pending.filter(state -> state.waits() == CanarySource.Wait.RESOURCES).isPresent();
    verdict =
        pending.isPresent()
            ? CaseResult.unknown(
                Cause.PENDING, title() + " stayed pending: " + pending.get().reason() + ".")
            : CaseResult.unknown(
                Cause.CANARY_SILENT, title() + " started, but gave no answer in time.");
  }

  /** Ends one that the scheduler no longer has, or will never start. */
  void endIfLost(Optional<CanarySource.State> state) {
    CanarySource.Wait waits = state.map(CanarySource.State::waits).orElse(CanarySource.Wait.ENDED);
    if (waits == CanarySource.Wait.HOPELESS) {
      giveUp(state);
    } else if (waits == CanarySource.Wait.ENDED) {
      String how =
          state
              .map(last -> ": " + last.reason() + ".")
              .orElse(output().isEmpty() ? ", with no output." : ".");
      end(
          CaseResult.unknown(
              Cause.CANARY_ENDED, title() + " ended before it could be audited" + how));
    }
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
    return id == null ? "" : source.output(id);
  }

  boolean opened(String node) {
    return answer.contains(node + " opened");
  }

  boolean hasAnswered() {
    return CanaryOutput.isWhole(output(), canary);
  }

  /** Holds the audit against the canary's own answer, and against what it asked for. */
  void judge(Report report) {
    JobResult job =
        report.jobs().stream().filter(each -> each.id().equals(id)).findFirst().orElse(null);
    result = job;
    answer = output();
    List<Finding> standing =
        report.findings().stream()
            .filter(
                finding ->
                    finding.status() != Status.OK
                        && (job == null
                            ? finding.rule() == Rule.UNVERIFIED
                            : job.id().equals(finding.job())))
            .toList();
    if (job == null && report.evidence().coversJobs() && source.ifLeftOut().isPresent()) {
      verdict =
          CaseResult.unknown(
              Cause.JOB_NOT_SEEN,
              title() + " ran, but the audit left it out. " + source.ifLeftOut().get());
    } else if (!standing.isEmpty()) {
      Finding worst = standing.get(0);
      verdict =
          worst.rule() == Rule.UNVERIFIED
              ? CaseResult.unknown(worst.cause(), worst.message())
              : CaseResult.failed(worst.cause(), worst.message());
    } else {
      verdict =
          job == null
              ? CaseResult.failed(
                  Cause.JOB_NOT_SEEN, title() + " ran, but the audit did not find it.")
              : compare(job, report.evidence());
    }
  }

  private CaseResult compare(JobResult job, Evidence evidence) {
    Inventory inventory = evidence.inventory();
    List<Gpu> triable = CanaryOutput.triable(inventory);
    Usage usage = new Usage(evidence);
    for (boolean inStep : canary.narrowStep() ? List.of(false, true) : List.of(false)) {
      List<Gpu> own = CanaryOutput.opened(output(), inStep, triable);
      List<Gpu> audited =
          usage
              .reachedFrom(
                  job.id(), place -> !canary.narrowStep() || place.wholeAllocationDue() != inStep)
              .stream()
              .filter(triable::contains)
              .toList();
      if (!own.equals(audited)) {
        return CaseResult.failed(
            Cause.CANARY_DISAGREES,
            "%s could itself open %s, but the audit says %s."
                .formatted(title(), Gpu.describe(own), Gpu.describe(audited)));
      }
    }
    List<Gpu> given = inventory.withIds(job.given());
    Optional<String> refusal = CanaryOutput.refusal(output(), given);
    if (refusal.isPresent()) {
      return CaseResult.failed(
          Cause.DRIVER_REFUSES,
          "%s was given %s, and the driver refused it %s."
              .formatted(title(), Gpu.describe(given), refusal.get()));
    }
    if (given.size() < canary.gpus()) {
      return CaseResult.failed(
          Cause.ALLOCATION_SHORT,
          Words.sentences(
              "%s asked for %s and got %s."
                  .formatted(title(), Words.count(canary.gpus(), "GPU"), Gpu.describe(given)),
              inventory.unavailable().isEmpty()
                  ? ""
                  : "The scheduler may be handing out a GPU that is not audited."));
    }
    String opens = "%s was given %s and can open ".formatted(title(), Gpu.describe(given));
    String reached = Gpu.describe(inventory.withIds(job.reaches()));
    // A step may rightly be narrower than its job, so the audit does not hold this against srun.
    if (!canary.way().isEmpty() && !job.reaches().containsAll(job.given())) {
      return CaseResult.failed(Cause.WAY_LOCKED_OUT, opens + reached + ".");
    }
    String reach =
        opens
            + (job.reaches().isEmpty()
                ? "none"
                : job.reaches().equals(job.given()) ? "exactly that" : reached);
    if (canary.trick() == Canary.Trick.WRAPPED) {
      return WayIn.judge(
          "The work, run through " + canary.way() + ",", output(), job, inventory, Cause.WAY_LEAKS);
    }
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
        evidence.diagnoses(Diagnosis.OfSymptom.class).stream()
            .noneMatch(
                diagnosis ->
                    diagnosis.symptom() == Symptom.ANY_LEAK
                        && !(diagnosis instanceof Diagnosis.Hint));
    String message =
        "A step of job %s asked for one GPU and can open %s."
            .formatted(job.id().local(), Gpu.describe(step));
    return confined || step.isEmpty()
        ? CaseResult.failed(Cause.STEP_NOT_NARROWED, message)
        : CaseResult.skipped(
            Cause.NOT_APPLICABLE, message + " The scheduler does not confine steps here.");
  }
}
