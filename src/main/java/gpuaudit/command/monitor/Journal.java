package gpuaudit.command.monitor;

import gpuaudit.command.history.store.HistoryEntry;
import gpuaudit.command.history.store.HistoryWriter;
import gpuaudit.command.history.store.Mark;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Writes to the history, and owns up to what it can't. While the disk is full, records wait in /run
 * and are written late. Past a limit they are dropped, and their time becomes a gap.
 */
public final class Journal {
  private static final int MOST_WAITING = 2 << 20;

  private final Path heartbeat;
  private final StateFile waiting;
  private final @Nullable Path directory;

  public Journal() {
    this(Monitor.CACHE, null);
  }

  /** {@code directory} is null for the config's. */
  Journal(Path cache, @Nullable Path directory) {
    heartbeat = cache.resolve(Heartbeat.FILE.getFileName());
    waiting = new StateFile(cache.resolve("unwritten"));
    this.directory = directory;
  }

  /**
   * The records that are still to be written: those that wait, and the end of a watch that has
   * died.
   */
  public synchronized List<HistoryEntry> unwritten() {
    return Lists.concat(
        HistoryEntry.parse(waiting.read()), deadWatch().map(Heartbeat::end).stream().toList());
  }

  /** Whether the last attempt to write failed. */
  public synchronized boolean isBehind() {
    return !waiting.read().isEmpty();
  }

  private Optional<Heartbeat> deadWatch() {
    return Heartbeat.read(heartbeat).filter(watch -> !watch.isAlive());
  }

  synchronized void add(HistoryEntry entry, Settings settings, String host) throws IOException {
    if (!settings.retention().isOn()) {
      return;
    }
    Deque<HistoryEntry> left = new ArrayDeque<>(unwritten());
    boolean late = !left.isEmpty();
    left.add(entry);
    if (late && deadWatch().isPresent()) {
      LocalFiles.remove(heartbeat);
    }
    HistoryWriter writer =
        new HistoryWriter(
            directory == null ? HistoryWriter.directory(settings, host) : directory,
            host,
            settings.retention());
    try {
      for (writer.prepare(); !left.isEmpty(); left.remove()) {
        writer.add(left.element());
      }
    } catch (IOException e) {
      keep(left);
      throw e;
    }
    if (late) {
      waiting.clear();
    }
  }

  private void keep(Collection<HistoryEntry> entries) throws IOException {
    StringBuilder text = new StringBuilder();
    for (HistoryEntry entry : entries) {
      String whole = entry.text();
      if (text.length() + whole.length() > MOST_WAITING) {
        text.append(
            HistoryEntry.ofEvents(
                    List.of(),
                    new Mark(entry.mark().time(), Mark.Kind.BLIND, entry.mark().trigger()))
                .text());
        break;
      }
      text.append(whole);
    }
    waiting.write(text.toString());
  }
}
