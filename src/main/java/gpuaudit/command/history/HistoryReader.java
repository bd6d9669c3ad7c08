package gpuaudit.command.history;

import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Turns the history's changes back into stretches of time. */
final class HistoryReader {
  /**
   * A fact, from the first audit that saw it to the last of those in a row.
   *
   * @param audits how many saw it in each of its states
   */
  record Stretch(Fact fact, long first, long last, Map<String, Long> audits) {}

  /** A stretch that has not ended. Several lines can stand for it at once. */
  private static final class Open {
    final long first;
    final Map<String, Long> audits = new TreeMap<>();
    Fact latest;
    int lines;

    Open(Fact fact, long first) {
      this.latest = fact;
      this.first = first;
    }
  }

  /** A line in force, and how many audits there were before it. */
  private record Line(Fact fact, long since) {}

  private final Consumer<Stretch> stretches;
  private final Consumer<Audit> audits;
  private final Map<String, Line> lines = new HashMap<>();
  private final Map<String, Open> open = new HashMap<>();
  private final List<String> problems = new ArrayList<>();
  private String host = "";
  private long count;
  private long lastTime;

  private HistoryReader(Consumer<Stretch> stretches, Consumer<Audit> audits) {
    this.stretches = stretches;
    this.audits = audits;
  }

  /** A file that is damaged counts up to the damage, and is named in {@link #problems}. */
  static HistoryReader read(Path dir, Consumer<Stretch> stretches, Consumer<Audit> audits)
      throws IOException {
    HistoryReader reader = new HistoryReader(stretches, audits);
    for (Segment segment : Segment.in(dir)) {
      try {
        reader.read(segment);
      } catch (IOException e) {
        reader.problems.add(Errors.reason(e));
        reader.endAll();
        // What the rest of that file held is unknown, so that time is a gap.
        audits.accept(new Audit(reader.lastTime, false, Trigger.SINGLE));
      }
    }
    reader.endAll();
    return reader;
  }

  /** Empty if nothing is recorded. */
  String host() {
    return host;
  }

  List<String> problems() {
    return problems;
  }

  private void read(Segment segment) throws IOException {
    String text = segment.text();
    // After a crash a file can end in a part of a line, or in zeros.
    Iterator<String> rest = text.substring(0, text.lastIndexOf('\n') + 1).lines().iterator();
    if (!rest.hasNext()) {
      return;
    }
    readHeader(rest.next(), segment);
    Map<String, Fact> added = new LinkedHashMap<>();
    // A file's first audit lists all that it saw, so it ends whatever it does not list.
    Set<String> dropped = new HashSet<>(lines.keySet());
    for (int number = 2; rest.hasNext(); number++) {
      String line = rest.next();
      try {
        switch (line.isEmpty() ? ' ' : line.charAt(0)) {
          case '+' -> added.put(line.substring(1), Fact.parse(line.substring(1)));
          case '-' -> dropped.add(line.substring(1));
          case Audit.MARK -> {
            apply(Audit.parse(line), added, dropped);
            added = new LinkedHashMap<>();
            dropped = new HashSet<>();
          }
          default -> throw new IllegalArgumentException("no such kind of line");
        }
      } catch (IllegalArgumentException e) {
        throw new IOException(segment.file() + ": it is damaged from line " + number + " on", e);
      }
    }
  }

  private void readHeader(String line, Segment segment) throws IOException {
    List<String> words =
        line.startsWith(Segment.MAGIC)
            ? Words.split(line.substring(Segment.MAGIC.length()), ' ')
            : List.of();
    if (words.isEmpty() || !Words.isNumber(words.get(0))) {
      throw new IOException(segment.file() + ": it is not a gpu-audit history");
    }
    if (Long.parseLong(words.get(0)) != Segment.FORMAT) {
      throw new IOException(
          segment.file() + ": it has format " + words.get(0) + ", which takes a newer gpu-audit");
    }
    host = words.size() > 1 ? words.get(1) : host;
  }

  /** Additions come first, so that a job whose verdict changes stays one stretch. */
  private void apply(Audit audit, Map<String, Fact> added, Set<String> dropped) {
    added.forEach(
        (text, fact) -> {
          dropped.remove(text);
          if (lines.putIfAbsent(text, new Line(fact, count)) == null) {
            Open stretch =
                open.computeIfAbsent(fact.identity(), key -> new Open(fact, audit.time()));
            stretch.latest = fact;
            stretch.lines++;
          }
        });
    dropped.forEach(this::end);
    count++;
    lastTime = audit.time();
    audits.accept(audit);
  }

  private void endAll() {
    List.copyOf(lines.keySet()).forEach(this::end);
  }

  private void end(String text) {
    Line line = lines.remove(text);
    if (line != null) {
      String identity = line.fact().identity();
      Open stretch = Objects.requireNonNull(open.get(identity));
      stretch.audits.merge(line.fact().state(), count - line.since(), Long::sum);
      if (--stretch.lines == 0) {
        open.remove(identity);
        stretches.accept(
            new Stretch(
                stretch.latest,
                Math.min(stretch.first, lastTime),
                Math.max(stretch.first, lastTime),
                Map.copyOf(stretch.audits)));
      }
    }
  }
}
