package gpuaudit.command.lint;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Edit;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import java.util.List;

/**
 * The result of checking configuration files, with no node.
 *
 * @param nodes how many nodes with GPUs were judged
 * @param findings worst first
 * @param notes what was assumed, and what the files can't show
 */
public record LintReport(
    int schema,
    String version,
    String time,
    Status status,
    String summary,
    int nodes,
    List<LintReport.Item> findings,
    List<String> notes) {
  /** The {@code hosts} of a finding that is about no named node. */
  public static final String ALL = "ALL";

  /**
   * One cause, on the nodes that have it in the same way.
   *
   * @param location "file:line", or only the file
   * @param hosts a host range
   * @param count how many nodes that is; 0 for {@link #ALL}
   */
  public record Item(
      Rule rule,
      Severity severity,
      Cause cause,
      String location,
      String hosts,
      int count,
      String message,
      String fix,
      List<Edit> edits) {
    /** Something that could not be read or understood. */
    public static Item unverified(Cause cause, String location, String message, String fix) {
      return new Item(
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
}
