package gpuaudit.command.history.store;

import gpuaudit.host.live.GrowingFile;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.host.live.RunDirectory;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.HostNames;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Adds records to the history. What is written is never rewritten, only removed once it is old. */
public record HistoryWriter(Path dir, String host, Settings.Retention limits) {
  private static final Path USUAL = Path.of("/var/lib/gpu-audit/history");

  /** Each audit reads the last file, so a file takes only this much beside its first audit. */
  private static final int CHANGES_PER_FILE = 64 << 10;

  /** The last file, as far as it is needed to add to it. */
  private static final class Tail {
    /** The facts that are in force, each with the number of its line among the file's additions. */
    final Map<String, Integer> facts = new LinkedHashMap<>();

    int additions;
    int size;
    int firstAuditSize;
    @Nullable Mark first;

    void take(SegmentParser.Step step) {
      step.dropped().forEach(facts::remove);
      boolean opening = additions == 0;
      for (String line : step.added().keySet()) {
        facts.put(line, ++additions);
        firstAuditSize += opening ? line.length() : 0;
      }
      first = first == null ? step.mark() : first;
    }
  }

  /** The nodes of a cluster share a config, and may share the directory that it names. */
  public static Path directory(Settings settings, String host) {
    String named = settings.retention().directory();
    return named == null
        ? USUAL
        : Path.of(named, HostNames.withoutDomain(host).replaceAll("[^\\w-]", "_"));
  }

  public void prepare() throws IOException {
    RunDirectory.prepare(dir);
    RunDirectory.prepare(dir.resolve("any"));
  }

  public void add(HistoryEntry entry) throws IOException {
    long now = entry.mark().time();
    List<Segment> segments = Segment.in(dir);
    Segment last =
        segments.isEmpty() ? Segment.numbered(dir, 0) : segments.get(segments.size() - 1);
    Tail tail = tail(last, now).orElseGet(Tail::new);
    boolean fresh = tail.size == 0;

    StringBuilder text = new StringBuilder(fresh ? Segment.header(host) + "\n" : "");
    if (entry.mark().isAudit()) {
      tail.facts.forEach(
          (line, number) -> text.append(entry.facts().contains(line) ? "" : "-" + number + "\n"));
      entry
          .facts()
          .forEach(line -> text.append(tail.facts.containsKey(line) ? "" : "+" + line + "\n"));
    }
    // A record with nothing new is not worth a wait for the disk.
    boolean changed = !text.isEmpty() || !entry.events().isEmpty();
    text.append(entry.ending());
    long room = ((long) limits.megabytes() << 20) - text.length() - tail.size;
    if (room < 0) {
      throw new IOException(
          "one audit of this node needs more than the config's " + limits.megabytes() + " MB");
    }
    GrowingFile.append(
        (fresh ? Segment.numbered(dir, last.number() + 1) : last).file(), text.toString(), changed);
    // After the write, so that one which fails costs nothing that was there.
    List<Segment> older = fresh ? segments : segments.subList(0, segments.size() - 1);
    prune(
        older,
        room,
        fresh
            ? Expiry.count(older.stream().map(Segment::endTime).toList(), now, limits.days())
            : 0);
  }

  /** Nothing if the file is full, old, damaged, or another host's or release's. */
  private Optional<Tail> tail(Segment segment, long now) {
    String text;
    try {
      text = segment.text();
    } catch (IOException unusable) {
      return Optional.empty();
    }
    Tail tail = new Tail();
    tail.size = text.length();
    boolean usable =
        text.startsWith(Segment.header(host) + "\n")
            && tail.size <= (long) limits.megabytes() << 18
            && SegmentParser.parse(text, tail::take).whole()
            && Math.abs(now - Objects.requireNonNull(tail.first).time()) < Expiry.DAY
            && tail.size < 3L * tail.firstAuditSize + CHANGES_PER_FILE;
    return usable ? Optional.of(tail) : Optional.empty();
  }

  /** Keeps the newest files that fit the room, less the oldest {@code expired}. */
  private static void prune(List<Segment> older, long room, int expired) throws IOException {
    long left = room;
    for (int i = older.size() - 1; i >= 0; i--) {
      Path file = older.get(i).file();
      left -= GrowingFile.size(file);
      if (left < 0 || i < expired) {
        LocalFiles.remove(file);
      }
    }
  }
}
