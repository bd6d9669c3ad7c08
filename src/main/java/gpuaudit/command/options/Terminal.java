package gpuaudit.command.options;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.live.LocalFiles;
import gpuaudit.output.Safe;
import gpuaudit.output.Style;
import java.io.ByteArrayOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Path;

/**
 * Where a command's output goes.
 *
 * @param bytes standard output again, for what must not be taken for UTF-8
 * @param style colour only if standard output is a terminal
 */
public record Terminal(PrintWriter out, PrintWriter err, OutputStream bytes, Style style) {
  /** One that takes only text. */
  public Terminal(PrintWriter out, PrintWriter err, Style style) {
    this(
        out,
        err,
        new ByteArrayOutputStream() {
          @Override
          public void flush() {
            out.print(toString(UTF_8));
            out.flush();
            reset();
          }
        },
        style);
  }

  public static Terminal ofThisProcess() {
    boolean colour =
        isTerminal(1)
            && System.getenv().getOrDefault("NO_COLOR", "").isEmpty()
            && !"dumb".equals(System.getenv("TERM"));
    return new Terminal(
        writer(FileDescriptor.out),
        writer(FileDescriptor.err),
        new FileOutputStream(FileDescriptor.out),
        colour ? Style.COLOUR : Style.PLAIN);
  }

  /** Whether this descriptor of ours leads to a terminal. */
  public static boolean isTerminal(int descriptor) {
    return LocalFiles.linkTarget(Path.of("/proc/self/fd/" + descriptor))
        .filter(target -> target.toString().matches("/dev/(pts/|tty|console).*"))
        .isPresent();
  }

  private static PrintWriter writer(FileDescriptor stream) {
    return new PrintWriter(new FileOutputStream(stream), false, UTF_8);
  }

  public void print(String text) {
    out.print(text);
    out.flush();
  }

  /** Progress and errors. */
  public void say(String message) {
    err.println("gpu-audit: " + Safe.text(message));
    err.flush();
  }
}
