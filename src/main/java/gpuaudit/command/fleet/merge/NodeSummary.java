package gpuaudit.command.fleet.merge;

import gpuaudit.model.evidence.Edit;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.TestCase;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a fleet report keeps of one node's report.
 *
 * @param hardware its GPUs in words; nodes with the same are peers. Empty if nothing is known
 * @param facts kernel, driver, scheduler and settings, by name
 * @param causes one for each rule, cause and fix
 */
public record NodeSummary(
    String name,
    Status status,
    String time,
    String summary,
    int jobs,
    int verified,
    String hardware,
    Map<String, String> facts,
    List<NodeSummary.Entry> causes,
    List<TestCase> cases) {

  /**
   * Findings that are alike, or an acceptance case that did not pass.
   *
   * @param rule a rule id, or "accept"
   * @param status what it does to the node's status
   * @param message that of the first
   * @param ownNames the names of the node and of the job that occur in the fix; null if none does
   * @param edits those of the fix, if some are for named nodes; otherwise null
   */
  public record Entry(
      String rule,
      String cause,
      Status status,
      String message,
      String fix,
      @Nullable List<String> ownNames,
      @Nullable List<Edit> edits) {
    public Entry(
        String rule,
        String cause,
        Status status,
        String message,
        String fix,
        @Nullable List<String> ownNames) {
      this(rule, cause, status, message, fix, ownNames, null);
    }

    public Entry(String rule, String cause, Status status, String message, String fix) {
      this(rule, cause, status, message, fix, null);
    }

    /** Whether somebody has another's GPU open, and the config does not accept it. */
    public boolean isUse() {
      return status != Status.OK && rule.equals(Rule.FOREIGN_HOLDER.toString());
    }
  }

  /** A node that gave no usable report. */
  public static NodeSummary unknown(
      String name, gpuaudit.model.evidence.Cause cause, String message, String fix) {
    return new NodeSummary(
        name,
        Status.UNKNOWN,
        "",
        message,
        0,
        0,
        "",
        Map.of(),
        List.of(new Entry(Rule.UNVERIFIED.toString(), cause.id(), Status.UNKNOWN, message, fix)),
        List.of());
  }

  /** It is OK, has GPUs, and had no job whose isolation could be verified. */
  public boolean isIdle() {
    return status == Status.OK && !hardware.isEmpty() && jobs == 0 && cases.isEmpty();
  }

  /** Nothing is known to be wrong, but something was not established. A waiver may hide that. */
  public boolean isUnproven() {
    return status == Status.UNKNOWN || (status == Status.OK && verified < jobs);
  }

  public boolean hasUse() {
    return causes.stream().anyMatch(Entry::isUse);
  }

  public NodeSummary named(String other) {
    return new NodeSummary(
        other, status, time, summary, jobs, verified, hardware, facts, causes, cases);
  }
}
