package gpuaudit.findings;

import java.util.List;

/**
 * Many nodes' results in one.
 *
 * @param causes worst first
 * @param oddities where a few nodes differ from their peers
 */
public record FleetReport(
    int schema,
    String version,
    String time,
    Status status,
    String summary,
    List<FleetReport.Cause> causes,
    List<FleetReport.Oddity> oddities,
    List<NodeSummary> nodes) {

  /** The nodes that have one rule and cause. {@code hosts} is in host-range notation. */
  public record Cause(
      String rule, String cause, Status status, String hosts, int count, List<Fix> fixes) {}

  /** Those of them that need the same fix, with one's message as an example. */
  public record Fix(String hosts, String message, String fix) {}

  /** {@code hosts} have {@code value} where {@code peers} nodes have {@code usual}. */
  public record Oddity(String fact, String hosts, String value, String usual, int peers) {}
}
