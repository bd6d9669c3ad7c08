package gpuaudit.findings;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Many nodes' results in one.
 *
 * @param causes worst first
 * @param oddities where a few nodes differ from their peers
 * @param age a sentence on the nodes whose saved reports are old
 */
public record FleetReport(
    int schema,
    String version,
    String time,
    Status status,
    String summary,
    List<FleetReport.Cause> causes,
    List<FleetReport.Oddity> oddities,
    List<NodeSummary> nodes,
    @JsonIgnore @Nullable String age) {
  public FleetReport aged(@Nullable String sentence) {
    return new FleetReport(
        schema, version, time, status, summary, causes, oddities, nodes, sentence);
  }

  /** The nodes that have one rule and cause. {@code hosts} is in host-range notation. */
  public record Cause(
      String rule, String cause, Status status, String hosts, int count, List<Fix> fixes) {}

  /** Those of them that need the same fix, with one's message as an example. */
  public record Fix(String hosts, String message, String fix) {}

  /** {@code hosts} have {@code value} where {@code peers} nodes have {@code usual}. */
  public record Oddity(String fact, String hosts, String value, String usual, int peers) {}
}
