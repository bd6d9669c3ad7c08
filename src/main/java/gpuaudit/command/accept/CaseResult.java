package gpuaudit.command.accept;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.report.TestCase;
import java.util.List;
import org.jspecify.annotations.Nullable;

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
    return new TestCase(name, result, cause, message, CanaryRun.ids(runs));
  }
}
