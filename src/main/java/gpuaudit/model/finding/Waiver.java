package gpuaudit.model.finding;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.text.Words;
import java.time.LocalDate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An admin's decision to accept matching findings for a while. A null matcher matches anything.
 *
 * @param expires the last day on which it applies
 * @param source the file and line that it comes from
 */
public record Waiver(
    Rule rule,
    @Nullable Cause cause,
    @Nullable String job,
    @Nullable String user,
    List<GpuId> gpus,
    String reason,
    LocalDate expires,
    String source) {
  /** "gpu-leak (no-policy) of job 7 until 2027-03-31: The reason." */
  public String inWords() {
    return rule
        + (cause == null ? "" : " (" + cause + ")")
        + (job == null ? "" : " of job " + job)
        + (user == null ? "" : " of user " + user)
        + (gpus.isEmpty() ? "" : " on " + Words.list(gpus))
        + " until "
        + expires
        + ": "
        + reason;
  }
}
