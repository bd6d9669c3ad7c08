package gpuaudit.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.live.LocalFiles;
import gpuaudit.render.Safe;
import gpuaudit.render.Style;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.nio.file.Path;

/**
 * Where a command's output goes.
 *
 * @param style colour only if standard output is a terminal
 */
public record Terminal(PrintWriter out, PrintWriter err, Style style) {
  static Terminal ofThisProcess() {
    boolean terminal =
        LocalFiles.linkTarget(Path.of("/proc/self/fd/1"))
            .filter(target -> target.toString().matches("/dev/(pts/|tty|console).*"))
            .isPresent();
    boolean colour =
        terminal
            && System.getenv().getOrDefault("NO_COLOR", "").isEmpty()
            && !"dumb".equals(System.getenv("TERM"));
    return new Terminal(
        writer(FileDescriptor.out),
        writer(FileDescriptor.err),
        colour ? Style.COLOUR : Style.PLAIN);
  }

  private static PrintWriter writer(FileDescriptor stream) {
    return new PrintWriter(new FileOutputStream(stream), false, UTF_8);
  }

  void print(String text) {
    out.print(text);
    out.flush();
  }

  /** Progress and errors. */
  void say(String message) {
    err.println("gpu-audit: " + Safe.text(message));
    err.flush();
  }
}
