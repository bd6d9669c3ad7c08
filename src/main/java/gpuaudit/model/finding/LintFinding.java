package gpuaudit.model.finding;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Edit;
import java.util.List;

/**
 * A cause in configuration files, on the nodes that have it in the same way.
 *
 * @param location "file:line", or only the file
 * @param hosts a host range
 * @param count how many nodes that is; 0 for {@link #ALL}
 */
public record LintFinding(
    Rule rule,
    Severity severity,
    Cause cause,
    String location,
    String hosts,
    int count,
    String message,
    String fix,
    List<Edit> edits) {
  /** The {@code hosts} of a finding that is about no named node. */
  public static final String ALL = "ALL";

  /** Something that could not be read or understood. */
  public static LintFinding unverified(Cause cause, String location, String message, String fix) {
    return new LintFinding(
        Rule.UNVERIFIED,
        Rule.UNVERIFIED.severity(),
        cause,
        location,
        ALL,
        0,
        message,
        fix,
        List.of());
  }
}
