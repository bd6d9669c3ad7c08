package gpuaudit.command.fleet.merge;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.annotation.JsonSerialize;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Edit;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Inlined;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.TestCase;
import gpuaudit.output.FindingView;
import gpuaudit.output.JsonReport;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a fleet report keeps of one node's report.
 *
 * @param time null if the node gave no report
 * @param hardware its GPUs in words; nodes with the same are peers. Empty if nothing is known
 * @param facts kernel, driver, scheduler and settings, by name
 * @param causes one for each rule, cause and fix
 * @param proven null where the report does not say
 * @param exempt the users other than root whose processes the config excuses; null for none
 */
public record NodeSummary(
    String name,
    Status status,
    @JsonInclude(JsonInclude.Include.ALWAYS)
        @JsonSerialize(nullsUsing = JsonReport.AsEmptyText.class)
        @Nullable Instant time,
    String summary,
    int jobs,
    int verified,
    String hardware,
    Map<String, String> facts,
    List<NodeSummary.Entry> causes,
    List<TestCase> cases,
    @Nullable Boolean proven,
    @Nullable List<String> exempt) {

  /**
   * Findings that are alike, or an acceptance case that did not pass.
   *
   * @param rule a rule id, or "accept"
   * @param status what it does to the node's status
   * @param message that of the first
   * @param user that of the first, if it is about a process outside every job
   */
  public record Entry(
      String rule,
      String cause,
      Status status,
      String message,
      @Inlined Fix fix,
      @Nullable String user) {
    static Entry of(Finding finding) {
      return new Entry(
          finding.rule().toString(),
          finding.cause().id(),
          finding.status(),
          finding.message(),
          finding.fix(),
          finding.job() == null ? finding.user() : null);
    }

    static Entry of(TestCase failed) {
      String cause = Objects.toString(failed.cause(), failed.name());
      String message = "Case " + failed.name() + ": " + failed.message();
      return new Entry("accept", cause, failed.result().status(), message, Fix.NONE, null);
    }

    static Entry unverified(Cause cause, String message, String fix) {
      return new Entry(
          Rule.UNVERIFIED.toString(), cause.id(), Status.UNKNOWN, message, Fix.of(fix), null);
    }

    List<Object> likeness() {
      return List.of(rule, cause, status, fix.inGeneral());
    }

    Entry forHosts(String hosts) {
      return new Entry(rule, cause, status, message, fix.forHosts(hosts), user);
    }

    /** Whether somebody has another's GPU open, and the config does not accept it. */
    public boolean isUse() {
      return status != Status.OK && rule.equals(Rule.FOREIGN_HOLDER.toString());
    }

    public FindingView view() {
      return new FindingView(rule, cause, status, message, fix.toString());
    }

    @JsonProperty
    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    List<String> ownNames() {
      return fix.names();
    }

    /** Those of the fix, if some are for named nodes. */
    @JsonProperty
    @JsonInclude(JsonInclude.Include.NON_EMPTY)
    List<Edit> edits() {
      return fix.edits().stream().allMatch(edit -> edit.hosts().isEmpty())
          ? List.of()
          : fix.edits();
    }
  }

  /** A node that gave no usable report. */
  public static NodeSummary unknown(String name, Cause cause, String message, String fix) {
    return new NodeSummary(
        name,
        Status.UNKNOWN,
        null,
        message,
        0,
        0,
        "",
        Map.of(),
        List.of(Entry.unverified(cause, message, fix)),
        List.of(),
        null,
        null);
  }

  /** It is OK, has GPUs, and has had no job that would prove it. */
  public boolean isIdle() {
    return status == Status.OK
        && !hardware.isEmpty()
        && jobs == 0
        && cases.isEmpty()
        && !showsProof();
  }

  /** As {@link Report#showsProof}. */
  public boolean showsProof() {
    return proven == null ? verified > 0 : proven;
  }

  /** Nothing is known to be wrong, but something was not established. A waiver may hide that. */
  public boolean isUnproven() {
    return status == Status.UNKNOWN
        || (status == Status.OK && (verified < jobs || (jobs > 0 && !showsProof())));
  }

  public boolean hasUse() {
    return causes.stream().anyMatch(Entry::isUse);
  }

  public NodeSummary named(String other) {
    return new NodeSummary(
        other, status, time, summary, jobs, verified, hardware, facts, causes, cases, proven,
        exempt);
  }

  NodeSummary corrected(Status worse, String why) {
    return new NodeSummary(
        name, worse, time, why, jobs, verified, hardware, facts, causes, cases, proven, exempt);
  }
}
