package gpuaudit.command.saved;

import gpuaudit.command.fleet.merge.Fleet;
import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.fleet.merge.NodeSummary;
import gpuaudit.host.Stat;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Reads saved reports, one at a time. Their findings decide, whatever status they claim. */
public final class SavedReports {
  public static final String FIX =
      "If you may not read the file, use sudo, or set report-group in the node's config."
          + " Otherwise fetch it again, or read it with the release that wrote it.";

  private SavedReports() {}

  private interface Parser<T> {
    T parse(byte[] json) throws IOException;
  }

  public static Report read(Path file) throws IOException {
    return Recheck.of(read(file, JsonReport::parse));
  }

  /** Passes a node's report, or a fleet's, to the function for its kind. */
  public static <T> T readEither(
      Path file, Function<Report, T> ifNode, Function<FleetReport, T> ifFleet) throws IOException {
    return read(
        file,
        json ->
            JsonReport.parseEither(
                json,
                report -> ifNode.apply(Recheck.of(report)),
                fleet -> ifFleet.apply(Recheck.of(fleet))));
  }

  private static <T> T read(Path file, Parser<T> parser) throws IOException {
    byte[] json;
    try {
      json = LocalFiles.bytes(file, JsonReport.SIZE_LIMIT);
    } catch (OutOfMemoryError e) { // one file must not cost the reports beside it
      throw LocalFiles.failure(file, new IOException(JsonReport.TOO_LARGE, e));
    }
    try {
      return parser.parse(json);
    } catch (IOException e) {
      throw LocalFiles.failure(file, e);
    }
  }

  /** The files themselves, and the *.json directly in the directories. */
  public static List<Path> files(List<Path> named) throws IOException {
    List<Path> files = new ArrayList<>();
    for (Path path : named) {
      files.addAll(
          isDirectory(path)
              ? LocalFiles.list(path).stream()
                  .filter(
                      file ->
                          Format.ofFile(String.valueOf(file.getFileName()))
                              .equals(Optional.of(Format.JSON)))
                  .toList()
              : List.of(path));
    }
    return files.stream().distinct().toList();
  }

  /** A file may itself be a fleet report. One that can't be read is a node that is UNKNOWN. */
  public static List<NodeSummary> summaries(List<Path> files, Consumer<String> complaints) {
    List<Map.Entry<Path, NodeSummary>> all = new ArrayList<>();
    for (Path file : files) {
      try {
        nodesIn(file).forEach(node -> all.add(Map.entry(file, node)));
      } catch (IOException e) {
        complaints.accept(Errors.reason(e));
        all.add(
            Map.entry(
                file,
                NodeSummary.unknown(stem(file), Cause.BAD_REPORT, Errors.reason(e) + ".", FIX)));
      }
    }
    // Of two reports from one host neither is dropped, since either may be the critical one.
    Map<String, Long> byHost =
        all.stream()
            .collect(
                Collectors.groupingBy(entry -> entry.getValue().name(), Collectors.counting()));
    return all.stream()
        .map(
            entry ->
                byHost.getOrDefault(entry.getValue().name(), 0L) == 1
                        || stem(entry.getKey()).equals(entry.getValue().name())
                    ? entry.getValue()
                    : entry.getValue().named(entry.getValue().name() + "@" + stem(entry.getKey())))
        .toList();
  }

  private static List<NodeSummary> nodesIn(Path file) throws IOException {
    return readEither(file, report -> List.of(summary(report)), FleetReport::nodes);
  }

  private static NodeSummary summary(Report report) {
    return Fleet.summarise(report.host().name().replaceFirst("\\..*", ""), report);
  }

  /** The report of one node, or nothing if this is a directory or a fleet report. */
  public static Optional<Report> ifOneNode(Path path) throws IOException {
    return isDirectory(path)
        ? Optional.empty()
        : readEither(path, Optional::of, fleet -> Optional.empty());
  }

  /** The nodes of a directory, a fleet report or a node's report. There is at least one. */
  public static List<NodeSummary> fleet(Path path, Consumer<String> complaints) throws IOException {
    List<NodeSummary> nodes =
        isDirectory(path) ? summaries(files(List.of(path)), complaints) : nodesIn(path);
    if (nodes.isEmpty()) {
      throw new IOException(path + ": it holds no report");
    }
    return nodes;
  }

  private static boolean isDirectory(Path path) {
    return LocalFiles.stat(path).filter(Stat::isDirectory).isPresent();
  }

  private static String stem(Path file) {
    return String.valueOf(file.getFileName()).replaceFirst("(?i)\\.json$", "");
  }
}
