package gpuaudit.replay;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A directory that holds a lab node's unpacked bundle, and what a live scan of that node found. */
public record Fixture(String name) {
  public static final List<String> BUNDLE_FILES =
      List.of("manifest.json", "first.jsonl", "second.jsonl");
  public static final String EXPECTED = "expected.txt";

  private static final Path ALL = Path.of("src/test/fixtures");

  static List<Fixture> all() throws IOException {
    try (Stream<Path> entries = Files.list(ALL)) {
      return entries.sorted().map(dir -> new Fixture(dir.getFileName().toString())).toList();
    }
  }

  public Path directory() {
    return ALL.resolve(name);
  }

  /** A report as expected.txt has it: the status, then a line for each job and each finding. */
  public static String outline(Report report) {
    return Stream.of(
            Stream.of("status " + report.status()),
            report.jobs().stream()
                .map(job -> "job " + job.id() + " " + Words.kebab(job.verdict()))
                .sorted(),
            report.findings().stream().map(Fixture::line).sorted())
        .flatMap(lines -> lines)
        .collect(Collectors.joining("\n", "", "\n"));
  }

  private static String line(Finding finding) {
    return "finding %s %s %s %s"
        .formatted(
            finding.rule(),
            finding.cause(),
            finding.job() == null ? "-" : finding.job(),
            finding.gpus().isEmpty() ? "-" : String.join(",", finding.gpus()));
  }

  @Override
  public String toString() {
    return name;
  }
}
