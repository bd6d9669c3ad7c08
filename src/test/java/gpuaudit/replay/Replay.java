package gpuaudit.replay;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.Main;
import gpuaudit.command.options.Terminal;
import gpuaudit.lab.ReportJson;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.output.Style;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Runs the program in this process, on a bundle. */
public record Replay(Path bundle) {
  /** What a command printed. */
  public record Result(int exitCode, String out, String err) {}

  /** Takes a command and its arguments, less {@code --replay}. */
  public Result run(String... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int exitCode =
        Main.run(
            Stream.concat(Stream.of(arguments), Stream.of("--replay", bundle.toString())).toList(),
            new Terminal(new PrintWriter(out, true), new PrintWriter(err, true), Style.PLAIN));
    return new Result(exitCode, out.toString(), err.toString());
  }

  public Report scan() {
    Result result = run("scan", "--format", "json");
    assertThat(result.out()).as(result.err()).startsWith("{");
    Report report = ReportJson.read(result.out());
    assertThat(result.exitCode()).as(result.err()).isEqualTo(report.status().exitCode());
    return report;
  }
}
