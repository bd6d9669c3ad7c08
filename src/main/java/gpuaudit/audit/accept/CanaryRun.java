package gpuaudit.audit.accept;

import gpuaudit.host.HostFiles;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import gpuaudit.model.JobResult;
import gpuaudit.model.Report;
import gpuaudit.model.Rule;
import gpuaudit.model.Status;
import gpuaudit.model.TestCase;
import gpuaudit.model.Words;
import gpuaudit.rules.Usage;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One submitted canary, and what has become of it. */
final class CanaryRun {
  private final Canary canary;
  private final Path output;
  private String id = "";
  private @Nullable Verdict verdict;
  private @Nullable JobResult result;

  /** How a canary, or a whole case, ended. */
  record Verdict(TestCase.Result result, @Nullable String cause, String message) {
    static Verdict failed(String cause, String message) {
      return new Verdict(TestCase.Result.FAILED, cause, message);
    }

    static Verdict unknown(String cause, String message) {
      return new Verdict(TestCase.Result.UNKNOWN, cause, message);
    }

    static Verdict passed(String message) {
      return new Verdict(TestCase.Result.PASSED, null, message);
    }

    static Verdict skipped(String cause, String message) {
      return new Verdict(TestCase.Result.SKIPPED, cause, message);
    }

    TestCase as(String name, List<CanaryRun> runs) {
      return new TestCase(
          name,
          result,
          cause,
          message,
          runs.stream().map(CanaryRun::id).filter(id -> !id.isEmpty()).toList());
    }
  }

  CanaryRun(Canary canary, Path output) {
    this.canary = canary;
    this.output = output;
  }

  /** Empty if it was never submitted. */
  String id() {
    return id;
  }

  void submitted(String jobId) {
    id = jobId;
  }

  boolean isOpen() {
    return verdict == null;
  }

  Verdict verdict() {
    return verdict == null
        ? Verdict.unknown("not-run", "The test ended before its turn.")
        : verdict;
  }

  /** What the audit said of it, if it got that far. */
  Optional<JobResult> result() {
    return Optional.ofNullable(result);
  }

  void end(Verdict how) {
    verdict = how;
  }

  String output() {
    return HostFiles.value(output).orElse("");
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
                            : id.equals(finding.job())))
            .toList();
    if (!standing.isEmpty()) {
      Finding worst = standing.get(0);
      verdict =
          worst.rule() == Rule.UNVERIFIED
              ? Verdict.unknown(worst.cause(), worst.message())
              : Verdict.failed(worst.cause(), worst.message());
    } else {
      verdict =
          job == null
              ? Verdict.failed("job-not-seen", "Job " + id + " ran, but the audit did not find it.")
              : compare(job, report.evidence());
    }
  }

  private Verdict compare(JobResult job, Evidence evidence) {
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
          usage.reachedFrom(id, place -> place.wholeAllocationDue() != inStep).stream()
              .filter(triable::contains)
              .toList();
      if (!own.equals(audited)) {
        return Verdict.failed(
            "canary-disagrees",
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
    if (given.size() < canary.gpus()) {
      return Verdict.failed(
          "allocation-short",
          "Job "
              + id
              + " asked for "
              + Words.count(canary.gpus(), "GPU")
              + " and got "
              + Gpu.describe(given)
              + ".");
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
    if (!canary.narrowStep()) {
      return Verdict.passed(reach + ".");
    }
    List<Gpu> step = usage.reachedFrom(id, place -> !place.wholeAllocationDue());
    if (!step.isEmpty() && step.size() < given.size()) {
      return Verdict.passed(reach + "; its step, only " + Gpu.describe(step) + ".");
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
        ? Verdict.failed("step-not-narrowed", message)
        : Verdict.skipped(
            "not-applicable", message + " The scheduler does not confine steps here.");
  }
}
