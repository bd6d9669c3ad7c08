package gpuaudit.host.live;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.text.Words;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * Boots GPUs one at a time, and holds them open until it is closed. So they start once, in turn,
 * rather than all together and again for each job that follows.
 */
public final class Waker implements AutoCloseable {
  private final Process process;
  private final BufferedReader answers;

  /** The waker ends with the thread that makes it. */
  public Waker(Host host, List<String> nodes) throws IOException {
    Wire wire = new Wire();
    nodes.forEach(node -> wire.line("node", RawPath.encode(node)));
    Command command = wire.command(host instanceof LiveHost live ? live.root() : Root.OURS, "wake");
    process = Subprocess.builder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
    answers = process.inputReader(StandardCharsets.UTF_8);
    Subprocess.feed(process.getOutputStream(), command.input());
  }

  /** How the next node's open() ended. Once this has failed, no later node is opened. */
  public Errno next(Deadline deadline) throws IOException {
    List<String> line =
        Words.split(String.valueOf(deadline.call("its open()", answers::readLine)), '\t');
    if (line.size() != 2) {
      throw new IOException("the process that opened it was ended");
    }
    if (line.get(0).equals("stuck")) {
      throw new IOException(
          "process " + line.get(1) + " of an earlier run is still stuck opening it");
    }
    return Wire.errno(line.get(1));
  }

  @Override
  public void close() {
    Subprocess.end(process);
  }
}
