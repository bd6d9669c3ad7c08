package gpuaudit.command.history;

import gpuaudit.host.live.GrowingFile;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.host.live.RunDirectory;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Adds an audit to the history. What is written is never rewritten, only removed once it is old.
 */
public final class HistoryWriter {
  public static final Path DIRECTORY = Path.of("/var/lib/gpu-audit/history");

  /** Each audit reads the last file, so a file takes only this much beside its first audit. */
  private static final int CHANGES_PER_FILE = 64 << 10;

  private final Path dir;
  private final Settings.Retention limits;

  /** The last file, if more can be added to it. */
  private record Tail(Segment segment, int size, Set<String> facts) {}

  HistoryWriter(Path dir, Settings.Retention limits) {
    this.dir = dir;
    this.limits = limits;
  }

  /** Records it in this directory, unless the config has turned the history off. */
  public static void record(Path dir, Report report, Trigger pace, Settings settings)
      throws IOException {
    Settings.Retention limits =
        Objects.requireNonNullElse(settings.history(), Settings.Retention.DEFAULT);
    if (limits.days() > 0 && limits.megabytes() > 0) {
      RunDirectory.prepare(dir);
      RunDirectory.prepare(dir.resolve("any"));
      new HistoryWriter(dir, limits).add(report, pace);
    }
  }

  void add(Report report, Trigger pace) throws IOException {
    Audit audit = new Audit(report.time().getEpochSecond(), report.evidence().coversJobs(), pace);
    String header = Segment.header(report.host().name());
    List<Segment> segments = Segment.in(dir);
    Segment last =
        segments.isEmpty() ? Segment.numbered(dir, 0) : segments.get(segments.size() - 1);
    Tail tail = tail(last, header, audit.time());

    Set<String> before = tail == null ? Set.of() : tail.facts();
    Set<String> now = Fact.linesOf(report);
    StringBuilder text = new StringBuilder(tail == null ? header + "\n" : "");
    for (String line : before) {
      text.append(now.contains(line) ? "" : "-" + line + "\n");
    }
    for (String line : now) {
      text.append(before.contains(line) ? "" : "+" + line + "\n");
    }
    // An audit that found nothing new is not worth a wait for the disk.
    boolean changed = !text.isEmpty();
    text.append(audit.line()).append('\n');

    long room =
        ((long) limits.megabytes() << 20) - text.length() - (tail == null ? 0 : tail.size());
    if (room < 0) {
      throw new IOException(
          "one audit of this node needs more than the config's " + limits.megabytes() + " MB");
    }
    // After the write, so that one which fails costs nothing that was there.
    Segment target = tail == null ? Segment.numbered(dir, last.number() + 1) : last;
    GrowingFile.append(target.file(), text.toString(), changed);
    prune(tail == null ? segments : segments.subList(0, segments.size() - 1), room, audit.time());
  }

  /** Null if the file is full, old, another release's, or does not end in a whole audit. */
  private @Nullable Tail tail(Segment segment, String header, long now) {
    String text;
    try {
      text = segment.text();
    } catch (IOException unusable) {
      return null;
    }
    List<String> lines = Words.split(text, '\n');
    if (lines.size() < 2
        || !lines.get(0).equals(header)
        || !text.endsWith("\n")
        || text.length() > (long) limits.megabytes() << 18) {
      return null;
    }
    Set<String> facts = new HashSet<>();
    int firstSize = 0;
    String first = null;
    for (String line : lines.subList(1, lines.size())) {
      switch (line.charAt(0)) {
        case '+' -> facts.add(line.substring(1));
        case '-' -> facts.remove(line.substring(1));
        case Audit.MARK -> first = first == null ? line : first;
        default -> {
          return null;
        }
      }
      firstSize += first == null ? line.length() : 0;
    }
    try {
      Audit.parse(lines.get(lines.size() - 1));
      boolean open =
          first != null
              && Math.abs(now - Audit.parse(first).time()) < Expiry.DAY
              && text.length() < 3L * firstSize + CHANGES_PER_FILE;
      return open ? new Tail(segment, text.length(), facts) : null;
    } catch (IllegalArgumentException damaged) {
      return null;
    }
  }

  /** Keeps the newest files that fit the room, and have not expired. */
  private void prune(List<Segment> older, long room, long now) throws IOException {
    int expired = Expiry.count(older.stream().map(Segment::endTime).toList(), now, limits.days());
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
