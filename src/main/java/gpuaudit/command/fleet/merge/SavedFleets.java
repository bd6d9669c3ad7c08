package gpuaudit.command.fleet.merge;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.command.saved.Age;
import gpuaudit.command.saved.Recheck;
import gpuaudit.command.saved.SavedReports;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Migration;
import gpuaudit.text.Errors;
import gpuaudit.text.HostNames;
import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Reads saved reports as the nodes of a fleet. Their findings decide, whatever status they claim.
 */
public final class SavedFleets {
  private static final int AGES_SHOWN = 5;

  private record Filed(String stem, NodeSummary node) {}

  private SavedFleets() {}

  /** Passes a node's report, or a fleet's, to the function for its kind. */
  public static <T> T readEither(
      Path file, Function<Report, T> ifNode, Function<FleetReport, T> ifFleet) throws IOException {
    return SavedReports.read(
        file,
        json ->
            parseEither(
                json,
                report -> ifNode.apply(Recheck.of(report)),
                fleet -> ifFleet.apply(rechecked(fleet))));
  }

  public static <T> T parseEither(
      byte[] json, Function<Report, T> ifNode, Function<FleetReport, T> ifFleet)
      throws IOException {
    JsonNode tree = JsonReport.tree(json);
    if (!JsonReport.isOfFleet(tree)) {
      return ifNode.apply(JsonReport.ofNode(tree));
    }
    tree.path("nodes")
        .forEach(
            node ->
                node.path("causes")
                    .forEach(cause -> Migration.addSteps(cause, List.of(cause.path("edits")))));
    return ifFleet.apply(JsonReport.bind(tree, FleetReport.class));
  }

  /** A file may itself be a fleet report. One that can't be read is a node that is UNKNOWN. */
  public static List<NodeSummary> summaries(List<Path> files, Consumer<String> complaints) {
    List<Filed> all = new ArrayList<>();
    for (Path file : files) {
      String stem = SavedReports.stem(file);
      try {
        nodesIn(file).forEach(node -> all.add(new Filed(stem, node)));
      } catch (IOException e) {
        complaints.accept(Errors.reason(e));
        String why = Errors.reason(e) + ".";
        all.add(
            new Filed(stem, NodeSummary.unknown(stem, Cause.BAD_REPORT, why, SavedReports.FIX)));
      }
    }
    // Of two reports from one host neither is dropped, since either may be the critical one.
    Map<String, Long> byHost =
        all.stream()
            .collect(Collectors.groupingBy(each -> each.node.name(), Collectors.counting()));
    List<NodeSummary> nodes = new ArrayList<>();
    for (Filed each : all) {
      String host = each.node.name();
      boolean plain = byHost.getOrDefault(host, 0L) == 1 || each.stem.equals(host);
      nodes.add(plain ? each.node : each.node.named(host + "@" + each.stem));
    }
    return nodes;
  }

  private static List<NodeSummary> nodesIn(Path file) throws IOException {
    return readEither(file, report -> List.of(summary(report)), FleetReport::nodes);
  }

  private static NodeSummary summary(Report report) {
    return Fleet.summarise(HostNames.withoutDomain(report.host().name()), report);
  }

  /** The report of one node, or nothing if this is a directory or a fleet report. */
  public static Optional<Report> ifOneNode(Path path) throws IOException {
    return SavedReports.isDirectory(path)
        ? Optional.empty()
        : readEither(path, Optional::of, fleet -> Optional.empty());
  }

  /** The nodes of a directory, a fleet report or a node's report. There is at least one. */
  public static List<NodeSummary> fleet(Path path, Consumer<String> complaints) throws IOException {
    List<NodeSummary> nodes =
        SavedReports.isDirectory(path)
            ? summaries(SavedReports.files(List.of(path)), complaints)
            : nodesIn(path);
    if (nodes.isEmpty()) {
      throw new IOException(path + ": it holds no report");
    }
    return nodes;
  }

  private static FleetReport rechecked(FleetReport saved) {
    List<NodeSummary> nodes = saved.nodes().stream().map(SavedFleets::rechecked).toList();
    FleetReport merged = Fleet.merge(nodes, saved.version(), saved.time());
    Status status =
        saved.causes().stream()
            .map(FleetReport.SharedCause::status)
            .reduce(saved.status().worse(merged.status()), Status::worse);
    if (status == saved.status() && nodes.equals(saved.nodes())) {
      return saved;
    }
    boolean agrees = status == merged.status();
    return new FleetReport(
        saved.schema(),
        saved.version(),
        saved.time(),
        status,
        agrees
            ? merged.summary()
            : "The file's status, causes and nodes disagree, and the worst of them is "
                + status
                + ".",
        agrees ? merged.causes() : saved.causes(),
        saved.oddities(),
        nodes);
  }

  private static NodeSummary rechecked(NodeSummary saved) {
    Status status =
        saved.causes().stream()
            .map(NodeSummary.Entry::status)
            .reduce(saved.status(), Status::worse)
            .worse(Recheck.of(saved.cases()));
    if (status == saved.status()) {
      return saved;
    }
    String summary =
        Recheck.corrected(
            saved.causes().stream()
                .filter(cause -> cause.status() == status)
                .map(NodeSummary.Entry::message),
            saved.status(),
            status);
    return saved.corrected(status, summary);
  }

  /** The oldest first. A fleet report may be new, and made of reports that are not. */
  public static FleetReport aged(FleetReport fleet, Instant now) {
    Map<String, List<NodeSummary>> byAge = new LinkedHashMap<>();
    fleet.nodes().stream()
        .filter(node -> node.time() != null)
        .sorted(Comparator.comparing(NodeSummary::time))
        .forEach(
            node ->
                Age.span(Objects.requireNonNull(node.time()), now)
                    .ifPresent(
                        age -> byAge.computeIfAbsent(age, unused -> new ArrayList<>()).add(node)));
    List<String> parts = new ArrayList<>();
    byAge.forEach(
        (age, nodes) ->
            parts.add(
                HostRange.fold(nodes.stream().map(NodeSummary::name).toList())
                    + " ("
                    + age
                    + (nodes.size() == 1 ? ", from " : ", the oldest from ")
                    + LocalDate.ofInstant(
                        Objects.requireNonNull(nodes.get(0).time()), ZoneOffset.UTC)
                    + ")"));
    int count = byAge.values().stream().mapToInt(List::size).sum();
    return fleet.aged(
        count == 0
            ? null
            : Words.count(count, "report")
                + (count == 1 ? " is" : " are")
                + " not current: "
                + Words.some(parts, AGES_SHOWN)
                + ".",
        byAge.values().stream()
            .flatMap(List::stream)
            .map(NodeSummary::name)
            .collect(Collectors.toSet()));
  }
}
