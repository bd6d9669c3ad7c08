package gpuaudit.cli;

import gpuaudit.render.Style;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;

/** Runs the whole program in this process. */
final class Cli {
  record Result(int code, String out, String err) {}

  private Cli() {}

  static Result run(String... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int code =
        Main.run(
            List.of(arguments),
            new Terminal(new PrintWriter(out, true), new PrintWriter(err, true), Style.PLAIN));
    return new Result(code, out.toString(), err.toString());
  }
}
