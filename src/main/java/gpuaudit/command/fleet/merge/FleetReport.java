package gpuaudit.command.fleet.merge;

import com.fasterxml.jackson.annotation.JsonIgnore;
import gpuaudit.model.finding.Status;
import gpuaudit.output.FindingView;
import gpuaudit.text.HostRange;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Many nodes' results in one.
 *
 * @param causes worst first
 * @param oddities where a few nodes differ from their peers
 * @param gaps the nodes that have each {@link Gap}, as host ranges; null in the first release
 * @param age a sentence on the nodes whose saved reports are old
 * @param stale the names of those nodes
 */
public record FleetReport(
    int schema,
    String version,
    Instant time,
    Status status,
    String summary,
    List<FleetReport.SharedCause> causes,
    List<FleetReport.Oddity> oddities,
    List<NodeSummary> nodes,
    @Nullable Map<String, String> gaps,
    @JsonIgnore @Nullable String age,
    @JsonIgnore @Nullable Set<String> stale) {

  /** A report that is new. */
  public FleetReport(
      int schema,
      String version,
      Instant time,
      Status status,
      String summary,
      List<FleetReport.SharedCause> causes,
      List<FleetReport.Oddity> oddities,
      List<NodeSummary> nodes) {
    this(
        schema,
        version,
        time,
        status,
        summary,
        causes,
        oddities,
        nodes,
        ranges(nodes, null),
        null,
        null);
  }

  public FleetReport aged(@Nullable String sentence, Set<String> old) {
    return new FleetReport(
        schema,
        version,
        time,
        status,
        summary,
        causes,
        oddities,
        nodes,
        gaps == null ? null : ranges(nodes, old),
        sentence,
        old);
  }

  public Optional<Gap> gapOf(NodeSummary node) {
    return gapOf(node, stale);
  }

  /** The names of the nodes that have each gap. A gap that none has is left out. */
  public Map<Gap, List<String>> byGap() {
    return byGap(nodes, stale);
  }

  private static Optional<Gap> gapOf(NodeSummary node, @Nullable Set<String> stale) {
    if (stale != null && stale.contains(node.name())) {
      return Optional.of(Gap.STALE);
    }
    return Optional.ofNullable(node.isIdle() ? Gap.IDLE : node.isUnproven() ? Gap.UNPROVEN : null);
  }

  private static Map<Gap, List<String>> byGap(
      List<NodeSummary> nodes, @Nullable Set<String> stale) {
    Map<Gap, List<String>> names = new EnumMap<>(Gap.class);
    for (NodeSummary node : nodes) {
      // Of two reports of one host, each is named HOST@FILE, which no command would take.
      String host = node.name().replaceFirst("@.*", "");
      gapOf(node, stale)
          .ifPresent(gap -> names.computeIfAbsent(gap, unused -> new ArrayList<>()).add(host));
    }
    return names;
  }

  private static Map<String, String> ranges(List<NodeSummary> nodes, @Nullable Set<String> stale) {
    Map<String, String> ranges = new LinkedHashMap<>();
    byGap(nodes, stale).forEach((gap, names) -> ranges.put(gap.toString(), HostRange.fold(names)));
    return ranges;
  }

  /** The nodes that have one rule and cause. {@code hosts} is in host-range notation. */
  public record SharedCause(
      String rule, String cause, Status status, String hosts, int count, List<HostsFix> fixes) {
    FindingView view() {
      return new FindingView(rule, cause, status, "", "");
    }
  }

  /** Those of them that need the same fix, with one's message as an example. */
  public record HostsFix(String hosts, String message, String fix) {}

  /** {@code hosts} have {@code value} where {@code peers} nodes have {@code usual}. */
  public record Oddity(String fact, String hosts, String value, String usual, int peers) {}
}
