package gpuaudit.command.options;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.command.saved.SummaryFile;
import gpuaudit.host.Deadline;
import gpuaudit.host.Stat;
import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.Ownership;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Writes the files of {@code --output}, each for those who may read it. Every method returns a
 * message for each failure.
 */
final class OutputFiles {
  private static final Duration PATIENCE = Duration.ofSeconds(2);

  private final Supplier<@Nullable String> reportGroup;

  private interface Writing {
    void write(Output output, byte[] content) throws IOException;
  }

  OutputFiles(Supplier<@Nullable String> reportGroup) {
    this.reportGroup = reportGroup;
  }

  List<String> withoutNames(List<Output> outputs, Function<Format, String> render) {
    return each(
        outputs,
        render,
        (output, content) ->
            AtomicFile.write(output.file(), content, Ownership.ofPublic(output.file())));
  }

  List<String> withNames(List<Output> outputs, Function<Format, String> render) {
    return each(
        outputs,
        render,
        (output, content) -> AtomicFile.write(output.file(), content, ownership(output, null)));
  }

  /** A node's report may go to the config's group, and as JSON it gets a summary beside it. */
  List<String> ofNode(List<Output> outputs, Report report, Function<Format, String> render) {
    List<String> failures = new ArrayList<>();
    Integer gid = outputs.isEmpty() ? null : groupId(failures);
    failures.addAll(
        each(
            outputs,
            render,
            (output, content) -> {
              Ownership ownership = ownership(output, gid);
              Stat saved = AtomicFile.write(output.file(), content, ownership);
              if (output.format() == Format.JSON) {
                SummaryFile.write(output.file(), saved, ownership, report);
              }
            }));
    return failures;
  }

  /** Metrics are the one format that names nobody. */
  private static Ownership ownership(Output output, @Nullable Integer gid) {
    return output.format() == Format.PROMETHEUS
        ? Ownership.ofPublic(output.file())
        : Ownership.ofPrivate(output.file(), gid);
  }

  /** A directory server that is down must not cost the report. */
  private @Nullable Integer groupId(List<String> failures) {
    String name = reportGroup.get();
    try {
      return name == null
          ? null
          : Deadline.in(PATIENCE)
              .call("looking up " + name, () -> Ownership.groupNamed(name))
              .orElse(null);
    } catch (IOException e) {
      failures.add("could not give the report to the config's report-group: " + Errors.reason(e));
      return null;
    }
  }

  private static List<String> each(
      List<Output> outputs, Function<Format, String> render, Writing writing) {
    List<String> failures = new ArrayList<>();
    for (Output output : outputs) {
      byte[] content = render.apply(output.format()).getBytes(UTF_8);
      try {
        Deadline.in(PATIENCE)
            .run(output.file() + ": the write", () -> writing.write(output, content));
      } catch (IOException e) {
        failures.add("could not write " + Errors.reason(e));
      }
    }
    return failures;
  }
}
