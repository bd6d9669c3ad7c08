package gpuaudit.command.monitor;

import gpuaudit.command.history.store.HistoryEntry;
import gpuaudit.command.history.store.Mark;
import gpuaudit.command.history.store.Trigger;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.host.live.RunDirectory;
import gpuaudit.host.live.Self;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * What a running {@code watch} says of itself in /run. It touches the file at each poll and removes
 * it when it is stopped, so a file whose process has gone tells when that died.
 *
 * @param process its pid and start time
 * @param interval in seconds
 * @param opens empty while every open is seen; otherwise why not
 * @param last when it was last known to run
 */
public record Heartbeat(String process, int interval, String opens, Instant last) {
  public static final Path FILE = Monitor.CACHE.resolve("watch");

  public static Optional<Heartbeat> read(Path file) {
    List<String> lines = new StateFile(file).read().lines().toList();
    return LocalFiles.stat(file)
        .filter(any -> lines.size() == 3 && lines.get(1).matches("\\d{1,9}"))
        .map(
            stat ->
                new Heartbeat(
                    lines.get(0), Integer.parseInt(lines.get(1)), lines.get(2), stat.modified()));
  }

  public static void write(int interval, String opens) throws IOException {
    RunDirectory.write(
        FILE, Self.identity() + "\n" + interval + "\n" + opens.replace('\n', ' ') + "\n");
  }

  public boolean isAlive() {
    return Self.isRunning(process);
  }

  /** The record that it would have made, had it been stopped. */
  HistoryEntry end() {
    return HistoryEntry.ofEvents(
        List.of(),
        new Mark(
            last.getEpochSecond(), Mark.Kind.STOP, new Trigger(interval, false, opens.isEmpty())));
  }
}
