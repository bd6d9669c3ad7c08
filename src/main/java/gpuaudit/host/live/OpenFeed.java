package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.snapshot.RawPath;
import java.io.BufferedReader;
import java.io.IOException;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The attempts to open some device nodes, as the probe program's `opens` reports them. */
public final class OpenFeed implements AutoCloseable {
  private final Process process;
  private volatile boolean closed;

  /**
   * Attempts that one process made on one node.
   *
   * @param pid 0 where the kernel does not tell
   * @param cgroup as {@link RawPath} text, below the top of the v2 hierarchy; null if it has gone
   */
  public record Event(
      Instant time,
      long count,
      long uid,
      long gid,
      int pid,
      int major,
      int minor,
      String name,
      @Nullable String cgroup) {}

  /** Is called on the feed's own thread. */
  public interface Listener {
    void attempted(Event event);

    /** Attempts were made that nothing can report, since the last that were. */
    void lost(long count);
  }

  /** The feed ends with the thread that makes it. It fails if the kernel can't report opens. */
  public OpenFeed(
      LiveHost host, String top, List<DeviceNode> nodes, Listener listener, Deadline deadline)
      throws IOException {
    Wire wire = new Wire().line("cgroup", top);
    nodes.forEach(node -> wire.line("device", node.major(), node.minor()));
    Command command = wire.command(host.root(), "opens");
    process = Subprocess.builder(command).redirectErrorStream(true).start();
    try {
      Subprocess.feed(process.getOutputStream(), command.input());
      BufferedReader lines = process.inputReader(UTF_8);
      String first = deadline.call("attaching the program", lines::readLine);
      if (!"ready".equals(first)) {
        throw new IOException(Objects.requireNonNullElse(first, "its helper ended at once"));
      }
      Thread reader = new Thread(() -> forward(lines, listener), "opens");
      reader.setDaemon(true);
      reader.start();
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  private void forward(BufferedReader lines, Listener listener) {
    try (lines) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        read(line, Instant.now(), listener);
      }
    } catch (IOException e) {
      closed = true; // whoever asks isRunning starts another
    } finally {
      close();
    }
  }

  /** A line that can't be understood stands for an attempt that was lost. */
  static void read(String line, Instant now, Listener listener) {
    String[] field = line.split("\t", -1);
    Event event;
    try {
      if (field.length != 10 || !field[0].equals("open")) {
        listener.lost(field.length == 2 ? Math.max(1, Long.parseLong(field[1])) : 1);
        return;
      }
      event =
          new Event(
              now.minusMillis(Integer.parseInt(field[1])),
              Long.parseLong(field[2]),
              Long.parseLong(field[3]),
              Long.parseLong(field[4]),
              Integer.parseInt(field[5]),
              Integer.parseInt(field[6]),
              Integer.parseInt(field[7]),
              new String(HexFormat.of().parseHex(field[8]), UTF_8),
              field[9].equals("-")
                  ? null
                  : RawPath.encodeBytes(new String(HexFormat.of().parseHex(field[9]), ISO_8859_1)));
    } catch (IllegalArgumentException garbled) {
      listener.lost(1);
      return;
    }
    listener.attempted(event);
  }

  public boolean isRunning() {
    return !closed && process.isAlive();
  }

  @Override
  public void close() {
    closed = true;
    Subprocess.end(process);
  }
}
