package gpuaudit.command.options;

import gpuaudit.output.JsonReport;
import gpuaudit.output.Style;
import gpuaudit.text.Words;
import java.util.function.Function;
import picocli.CommandLine.Option;

/** {@code --format}, for the commands that answer a question and make no report. */
public final class ViewOption {
  private enum Kind {
    TEXT,
    JSON;

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  @Option(names = "--format", paramLabel = "text|json", description = "The default is text.")
  private Kind format = Kind.TEXT;

  public void print(Record answer, Function<Style, String> text, Terminal terminal) {
    terminal.print(format == Kind.JSON ? JsonReport.render(answer) : text.apply(terminal.style()));
  }
}
