package gpuaudit.command.options;

import gpuaudit.audit.Scan;
import gpuaudit.command.fleet.merge.FleetFormats;
import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.history.HistoryPage;
import gpuaudit.command.history.HistoryReport;
import gpuaudit.command.history.HistoryText;
import gpuaudit.command.lint.LintFormats;
import gpuaudit.command.lint.LintReport;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Style;
import gpuaudit.output.TextReport;
import java.io.IOException;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** {@code --format} and {@code --output}. */
public final class OutputOptions {
  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "For standard output: text (the default), json, html, junit or prometheus.")
  private Format format = Format.TEXT;

  @Option(
      names = "--output",
      paramLabel = "FILE",
      converter = Converter.class,
      description =
          "Also write this file, atomically, in the format that its extension names: .txt .json"
              + " .html .xml .prom. May be repeated.")
  private List<Output> outputs = new ArrayList<>();

  private final OutputFiles files;

  public OutputOptions() {
    this(() -> null);
  }

  /** {@code reportGroup} is asked at each writing. */
  public OutputOptions(Supplier<@Nullable String> reportGroup) {
    files = new OutputFiles(reportGroup);
  }

  /** A file to write. */
  record Output(Path file, Format format) {}

  /** Refuses an unknown extension before the audit runs, not after. */
  static final class Converter implements ITypeConverter<Output> {
    @Override
    public Output convert(String name) {
      return new Output(
          Path.of(name),
          Format.ofFile(name)
              .orElseThrow(
                  () ->
                      new TypeConversionException(
                          "'"
                              + name
                              + "' must end in "
                              + Arrays.stream(Format.values())
                                  .map(each -> "." + each.extension())
                                  .collect(Collectors.joining(", ")))));
    }
  }

  public Format format() {
    return format;
  }

  public Scan.Detail detail() {
    return showsEvidence() ? Scan.Detail.RULES_AND_HOST : Scan.Detail.RULES;
  }

  /** Whether any output shows more than verdicts and findings. */
  public boolean showsEvidence() {
    return writes(Format.JSON) || writes(Format.HTML);
  }

  private boolean writes(Format wanted) {
    return format == wanted || outputs.stream().anyMatch(output -> output.format() == wanted);
  }

  public void add(String file) {
    outputs.add(new Converter().convert(file));
  }

  public int emit(Report report, Terminal terminal) {
    return emit(report, terminal, () -> TextReport.render(report, terminal.style()));
  }

  public int emit(Report report, Terminal terminal, Verbose verbose) {
    Function<Format, String> render =
        each ->
            each == Format.TEXT
                ? TextReport.render(report, Style.PLAIN, verbose.isOn())
                : each.render(report);
    List<String> failures = files.ofNode(outputs, report, render);
    if (format == Format.JSON) {
      JsonReport.print(report, terminal.out());
      return exitCode(report.status(), failures, terminal);
    }
    return emit(
        report.status(),
        failures,
        render,
        terminal,
        () -> TextReport.render(report, terminal.style(), verbose.isOn()));
  }

  /** {@code text} is the command's own text output. */
  public int emit(Report report, Terminal terminal, Supplier<String> text) {
    return emit(report.status(), write(report), each -> each.render(report), terminal, text);
  }

  public int emit(FleetReport fleet, Terminal terminal) {
    return emit(
        fleet.status(),
        each -> FleetFormats.render(fleet, each, Style.PLAIN),
        terminal,
        () -> FleetFormats.render(fleet, Format.TEXT, terminal.style()));
  }

  public int emit(LintReport lint, Terminal terminal) {
    return emit(
        lint.status(),
        write(lint),
        each -> LintFormats.render(lint, each, Style.PLAIN),
        terminal,
        () -> LintFormats.render(lint, Format.TEXT, terminal.style()));
  }

  public int emit(HistoryReport history, ZoneId zone, Terminal terminal, boolean verbose) {
    return emit(
        history.status(),
        each ->
            each == Format.JSON
                ? JsonReport.render(history)
                : each == Format.HTML
                    ? HistoryPage.render(history, zone)
                    : HistoryText.render(history, zone, Style.PLAIN, verbose),
        terminal,
        () -> HistoryText.render(history, zone, terminal.style(), verbose));
  }

  public void requireTimelineFormats() throws IOException {
    if (writes(Format.JUNIT) || writes(Format.PROMETHEUS)) {
      throw new IOException("the history comes as text, json or html");
    }
  }

  /** Writes only the files, and returns the exit code. */
  public int save(LintReport lint, Terminal terminal) {
    return exitCode(lint.status(), write(lint), terminal);
  }

  /** The files first, so that a closed pipe does not cost them. */
  private int emit(
      Status status, Function<Format, String> render, Terminal terminal, Supplier<String> text) {
    return emit(status, files.withNames(outputs, render), render, terminal, text);
  }

  private int emit(
      Status status,
      List<String> failures,
      Function<Format, String> render,
      Terminal terminal,
      Supplier<String> text) {
    terminal.print(format == Format.TEXT ? text.get() : render.apply(format));
    return exitCode(status, failures, terminal);
  }

  private static int exitCode(Status status, List<String> failures, Terminal terminal) {
    failures.forEach(terminal::say);
    return (failures.isEmpty() ? status : status.worse(Status.UNKNOWN)).exitCode();
  }

  /** Returns a message for each file that could not be written. Such a file keeps its content. */
  public List<String> write(Report report) {
    return files.ofNode(outputs, report, each -> each.render(report));
  }

  /** Only for {@link #isOnlyMetricsAndText}. */
  public List<String> write(String text, String metrics) {
    return files.withoutNames(outputs, each -> each == Format.TEXT ? text : metrics);
  }

  /** Whether a report's summary is enough for every output. */
  public boolean isOnlyMetricsAndText() {
    return !showsEvidence() && !writes(Format.JUNIT);
  }

  private List<String> write(LintReport lint) {
    return files.withoutNames(outputs, each -> LintFormats.render(lint, each, Style.PLAIN));
  }
}
