package gpuaudit.command;

import gpuaudit.command.options.Terminal;
import gpuaudit.output.Style;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;

/** Runs the whole program in this process. */
public final class Cli {
  public record Result(int code, String out, String err) {}

  private Cli() {}

  public static Result run(String... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int code =
        Main.run(
            List.of(arguments),
            new Terminal(new PrintWriter(out, true), new PrintWriter(err, true), Style.PLAIN));
    return new Result(code, out.toString(), err.toString());
  }
}
