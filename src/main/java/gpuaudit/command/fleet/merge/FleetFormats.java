package gpuaudit.command.fleet.merge;

import gpuaudit.model.finding.Status;
import gpuaudit.model.report.TestCase;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.JunitReport;
import gpuaudit.output.Metrics;
import gpuaudit.output.Page;
import gpuaudit.output.Printable;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import gpuaudit.output.Templates;
import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A fleet report in each format. */
public record FleetFormats(FleetReport fleet) implements Printable {
  private static final int NODES_PER_ROW = 50;
  private static final int FIXES_SHOWN = 4;

  private static final Map<String, String> LETTERS =
      Map.of(
          "OK", ".", "WARNING", "!", "CRITICAL", "X", "idle", "i", "unproven", "u", "stale", "s");

  @Override
  public Status status() {
    return fleet.status();
  }

  @Override
  public String render(Format format, Style style) {
    return switch (format) {
      case TEXT -> text(style);
      case JSON -> JsonReport.render(fleet);
      case HTML -> html();
      case JUNIT -> junit();
      case PROMETHEUS -> metrics();
    };
  }

  private String html() {
    return Templates.fill(
        "fleet.ftlh",
        Map.of(
            "fleet", fleet,
            "caseNames", caseNames(),
            "looks", fleet.nodes().stream().map(this::look).toList(),
            "gaps", gaps(),
            "accept", acceptCommand()));
  }

  private List<String> caseNames() {
    return fleet.nodes().stream()
        .flatMap(node -> node.cases().stream())
        .map(TestCase::name)
        .distinct()
        .toList();
  }

  private String text(Style style) {
    Page page = Page.headed(fleet.status(), fleet.summary(), style);
    if (fleet.age() != null) {
      page.wrapped("", fleet.age());
    }
    heatMap(page.blank(), style);
    for (FleetReport.SharedCause cause : fleet.causes()) {
      String rank = cause.status() == Status.OK ? "NOTED" : cause.status().name();
      cause.view().writeHeading(page, style, rank, " on " + Words.count(cause.count(), "node"));
      cause.fixes().stream().limit(FIXES_SHOWN).forEach(fix -> writeFix(page, fix));
      if (cause.fixes().size() > FIXES_SHOWN) {
        page.wrapped("  ", 4, "In all " + cause.hosts() + ". The JSON and the HTML have each fix.");
      }
    }
    if (!gaps().isEmpty()) {
      page.blank().line(style.bold("Not proven"));
      gaps()
          .forEach(gap -> page.wrapped("  ", 4, gap.get(0) + " " + gap.get(1) + ": " + gap.get(2)));
      page.wrapped("  ", "To prove them with canary jobs:");
      page.line("    " + Safe.text(acceptCommand()));
    }
    if (!fleet.oddities().isEmpty()) {
      page.blank().line(style.bold("Different from their peers"));
      for (FleetReport.Oddity odd : fleet.oddities()) {
        String peers = Words.count(odd.peers(), "node") + (odd.peers() == 1 ? " has" : " have");
        page.wrapped(
            "  ",
            4,
            "%s: %s %s, where %s %s"
                .formatted(odd.hosts(), odd.fact(), odd.value(), peers, odd.usual()));
      }
    }
    return page.toString();
  }

  private static void writeFix(Page page, FleetReport.HostsFix fix) {
    if (fix.fix().isEmpty()) {
      page.wrapped("  ", 4, fix.hosts() + ": " + fix.message());
      return;
    }
    if (fix.hosts().length() < Page.WIDTH / 2) {
      page.fix("  ", 4, fix.hosts() + ": " + fix.fix());
    } else {
      page.wrapped("  ", 4, fix.hosts() + ":").fix("    ", 4, fix.fix());
    }
    page.wrapped("    For example: ", fix.message());
  }

  /** For each gap its name, its nodes and what it means. */
  private List<List<String>> gaps() {
    return fleet.byGap().entrySet().stream()
        .map(
            gap ->
                List.of(
                    gap.getKey().toString(),
                    HostRange.fold(gap.getValue()),
                    gap.getKey().meaning()))
        .toList();
  }

  /** A name comes from a saved file, so one that is no host's is kept out of a line to paste. */
  private String acceptCommand() {
    List<String> hosts =
        fleet.byGap().values().stream()
            .flatMap(List::stream)
            .filter(name -> name.matches("\\w[\\w.-]*"))
            .distinct()
            .toList();
    return "gpu-audit fleet --accept --quick --as USER -w '" + HostRange.fold(hosts) + "'";
  }

  /** A node's status, unless that is an OK which proves nothing. */
  private String look(NodeSummary node) {
    return fleet
        .gapOf(node)
        .filter(gap -> node.status() == Status.OK)
        .map(Gap::toString)
        .orElse(node.status().name());
  }

  private void heatMap(Page page, Style style) {
    List<NodeSummary> nodes = fleet.nodes();
    int width =
        Math.min(
            24, nodes.stream().mapToInt(node -> Safe.text(node.name()).length()).max().orElse(0));
    for (int start = 0; start < nodes.size(); start += NODES_PER_ROW) {
      StringBuilder row =
          new StringBuilder(Page.pad(Safe.cut(Safe.text(nodes.get(start).name()), 24), width));
      for (int i = start; i < Math.min(nodes.size(), start + NODES_PER_ROW); i++) {
        Status status = nodes.get(i).status();
        String look = look(nodes.get(i));
        String letter = LETTERS.getOrDefault(look, "?");
        row.append(i % 10 == 0 ? " " : "")
            .append(look.equals(status.name()) ? style.paint(status, letter) : letter);
      }
      page.line(row.toString());
    }
    page.blank()
        .line(". OK   ! WARNING   X CRITICAL   ? UNKNOWN   (each row starts at the node named)");
    if (nodes.stream().anyMatch(node -> !look(node).equals(node.status().name()))) {
      page.line("OK, but:   i idle   u unproven   s stale");
    }
  }

  /** A test for each node. */
  private String junit() {
    List<JunitReport.Test> tests =
        fleet.nodes().stream()
            .sorted(Comparator.comparing(node -> !node.hasUse()))
            .map(
                node ->
                    new JunitReport.Test(
                        "nodes",
                        node.name(),
                        JunitReport.outcome(node.status()),
                        node.summary(),
                        node.causes().stream()
                            .map(cause -> cause.cause() + ": " + cause.message())
                            .toList()))
            .toList();
    return JunitReport.document("fleet", fleet.time(), 0, tests);
  }

  private String metrics() {
    Map<String, Long> byStatus = new LinkedHashMap<>();
    for (Status status : Status.values()) {
      byStatus.put(
          Metrics.label("status", status),
          fleet.nodes().stream().filter(node -> node.status() == status).count());
    }
    Map<String, Integer> byCause = new LinkedHashMap<>();
    for (FleetReport.SharedCause cause : fleet.causes()) {
      String labels =
          String.join(
              ",",
              Metrics.label("rule", cause.rule()),
              Metrics.label("cause", cause.cause()),
              Metrics.label("status", cause.status()));
      byCause.put(labels, cause.count());
    }
    Map<String, Integer> byGap = new LinkedHashMap<>();
    for (Gap gap : Gap.values()) {
      byGap.put(Metrics.label("gap", gap), fleet.byGap().getOrDefault(gap, List.of()).size());
    }
    return new Metrics()
        .gauges("fleet_nodes", "Nodes, by status.", byStatus)
        .gauges("fleet_nodes_not_proven", "Nodes that are idle, unproven or stale.", byGap)
        .gauges("fleet_nodes_by_cause", "Nodes that have a finding, by rule and cause.", byCause)
        .toString();
  }
}
