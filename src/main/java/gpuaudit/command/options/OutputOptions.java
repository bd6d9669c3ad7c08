package gpuaudit.command.options;

import gpuaudit.audit.Scan;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.Printable;
import gpuaudit.output.ReportFormats;
import gpuaudit.output.Style;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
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

  /** Makes the help true for a command that has only these formats. */
  public static final class TextJsonHtml implements IModelTransformer {
    @Override
    public CommandSpec transform(CommandSpec command) {
      describe(command, "--format", "For standard output: text (the default), json or html.");
      describe(
          command,
          "--output",
          "Also write this file, atomically, in the format that its extension names: .txt .json"
              + " .html. May be repeated.");
      return command;
    }

    private static void describe(CommandSpec command, String name, String text) {
      OptionSpec option = command.findOption(name);
      command.remove(option).addOption(option.toBuilder().description(text).build());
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

  public boolean writes(Format wanted) {
    return format == wanted || outputs.stream().anyMatch(output -> output.format() == wanted);
  }

  public void add(String file) {
    outputs.add(new Converter().convert(file));
  }

  public int emit(Report report, Terminal terminal) {
    return emit(ReportFormats.of(report, false), terminal);
  }

  /** Returns the exit code. The files come first, so that a closed pipe does not cost them. */
  public int emit(Printable result, Terminal terminal) {
    int code = save(result, terminal);
    result.print(format, terminal.style(), terminal.out());
    return code;
  }

  /** Writes only the files, and returns the exit code. */
  public int save(Printable result, Terminal terminal) {
    List<String> failures = write(result);
    failures.forEach(terminal::say);
    return (failures.isEmpty() ? result.status() : result.status().worse(Status.UNKNOWN))
        .exitCode();
  }

  /** Returns a message for each file that could not be written. Such a file keeps its content. */
  public List<String> write(Printable result) {
    Function<Format, String> render = each -> result.render(each, Style.PLAIN);
    if (result instanceof ReportFormats node) {
      return files.ofNode(outputs, node.report(), render);
    }
    return result.namesPeople()
        ? files.withNames(outputs, render)
        : files.withoutNames(outputs, render);
  }

  /** Only for {@link #isOnlyMetricsAndText}. */
  public List<String> write(String text, String metrics) {
    return files.withoutNames(outputs, each -> each == Format.TEXT ? text : metrics);
  }

  /** Whether a report's summary is enough for every output. */
  public boolean isOnlyMetricsAndText() {
    return !showsEvidence() && !writes(Format.JUNIT);
  }
}
