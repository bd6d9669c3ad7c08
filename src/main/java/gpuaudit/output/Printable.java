package gpuaudit.output;

import gpuaudit.model.finding.Status;
import java.io.PrintWriter;

/** What a command has found, in each format that it has. */
public interface Printable {
  Status status();

  String render(Format format, Style style);

  default void print(Format format, Style style, PrintWriter out) {
    out.print(render(format, style));
    out.flush();
  }

  /** Then its files are private, in every format but the metrics. */
  default boolean namesPeople() {
    return true;
  }
}
