package gpuaudit.lab;

import gpuaudit.command.Main;
import gpuaudit.command.options.Terminal;
import gpuaudit.output.Style;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;

/** Scans again and again in one JVM, whose start takes long under emulation. */
public final class ManyScans {
  private ManyScans() {}

  /** Takes a count and the arguments of each run. Prints the first line of each report. */
  public static void main(String[] arguments) {
    for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
      StringWriter text = new StringWriter();
      PrintWriter out = new PrintWriter(text);
      Main.run(
          List.of(arguments).subList(1, arguments.length), new Terminal(out, out, Style.PLAIN));
      System.out.println(text.toString().lines().findFirst().orElse("nothing"));
    }
  }
}
