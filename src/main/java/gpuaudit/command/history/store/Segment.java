package gpuaudit.command.history.store;

import gpuaudit.host.live.GrowingFile;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * One file of the history. It starts with all that an audit saw, and goes on with what each later
 * one saw change. So it needs no other file, and the oldest can simply be removed.
 */
public record Segment(Path file, long number) {
  static final int FORMAT = 2;
  static final String MAGIC = "gpu-audit history ";
  private static final int SIZE_LIMIT = 64 << 20;
  private static final int AUDIT_LINE_LIMIT = 64;
  private static final String SUFFIX = ".log";

  /** Oldest first. They go by number, since a clock can be set back. */
  public static List<Segment> in(Path dir) throws IOException {
    List<Segment> segments = new ArrayList<>();
    for (Path file : LocalFiles.list(dir)) {
      String name = String.valueOf(file.getFileName());
      String stem = name.substring(0, Math.max(0, name.length() - SUFFIX.length()));
      if (name.endsWith(SUFFIX) && Words.isNumber(stem)) {
        segments.add(new Segment(file, Long.parseLong(stem)));
      }
    }
    return segments;
  }

  public static Segment numbered(Path dir, long number) {
    String digits = String.valueOf(number);
    return new Segment(
        dir.resolve("0".repeat(Math.max(0, 10 - digits.length())) + digits + SUFFIX), number);
  }

  /** The last audit that the history in this directory has. */
  public static Optional<Mark> lastAudit(Path dir) throws IOException {
    List<Segment> segments = in(dir);
    List<Mark> marks = new ArrayList<>();
    for (int i = segments.size() - 1; i >= 0 && marks.isEmpty(); i--) {
      SegmentParser.parse(
          segments.get(i).text(),
          step -> Optional.of(step.mark()).filter(Mark::isAudit).ifPresent(marks::add));
    }
    return marks.stream().reduce((earlier, later) -> later);
  }

  static String header(String host) {
    return MAGIC + FORMAT + " " + host.replaceAll("[^!-~]", "?");
  }

  /** The time of its last audit. If it does not end in one, the time when it was last written. */
  long endTime() {
    try {
      String end = GrowingFile.end(file, AUDIT_LINE_LIMIT);
      int line = end.lastIndexOf("\n" + Mark.SIGN) + 1;
      return line == 0
          ? GrowingFile.modifiedSeconds(file)
          : Mark.parse(end.substring(line).strip()).time();
    } catch (IOException | IllegalArgumentException cutShort) {
      return GrowingFile.modifiedSeconds(file);
    }
  }

  String text() throws IOException {
    return new String(LocalFiles.bytes(file, SIZE_LIMIT), StandardCharsets.ISO_8859_1);
  }
}
