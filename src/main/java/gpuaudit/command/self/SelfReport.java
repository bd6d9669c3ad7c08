package gpuaudit.command.self;

import com.fasterxml.jackson.annotation.JsonInclude;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one process was given, and can open.
 *
 * @param source what says which GPUs it was given; null if nothing does
 * @param findings worst first
 */
public record SelfReport(
    Status status,
    String summary,
    @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable JobId job,
    boolean container,
    @Nullable String source,
    List<SelfReport.Unit> gpus,
    List<SelfReport.Mask> masks,
    List<SelfReport.Trouble> findings) {

  /**
   * A GPU or a MIG instance.
   *
   * @param given null if only the number of GPUs is known, or not even that
   * @param obstacle why it does not open
   */
  public record Unit(
      GpuId id,
      String label,
      String model,
      @Nullable Boolean given,
      boolean opens,
      @Nullable String obstacle) {}

  /**
   * A variable such as CUDA_VISIBLE_DEVICES.
   *
   * @param effect what it selects, in words
   */
  public record Mask(String variable, String value, List<GpuId> selects, String effect) {}

  /** Like a {@link Finding}, but its fix is for the user. */
  public record Trouble(
      String rule, Severity severity, String cause, List<GpuId> gpus, String message, String fix) {}
}
