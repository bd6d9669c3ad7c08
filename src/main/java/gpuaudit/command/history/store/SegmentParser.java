package gpuaudit.command.history.store;

import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads the text of one file. The writer uses it too, so it adds to no file that can't be read. */
final class SegmentParser {
  /**
   * One record.
   *
   * @param added by their lines
   * @param dropped the lines of the facts that have ended
   */
  record Step(Mark mark, Map<String, Fact> added, List<String> dropped, List<Fact> events) {}

  /**
   * How far the file could be read.
   *
   * @param host empty if it does not say
   * @param fault null unless it is damaged, or is not ours
   * @param whole it ends in a mark, and is of the format that this release writes
   */
  record Ending(String host, @Nullable String fault, boolean whole) {}

  private final List<String> numbered = new ArrayList<>();
  private final long format;
  private Map<String, Fact> added = new LinkedHashMap<>();
  private List<String> dropped = new ArrayList<>();
  private List<Fact> events = new ArrayList<>();

  private SegmentParser(long format) {
    this.format = format;
  }

  static Ending parse(String text, Consumer<Step> steps) {
    // After a crash a file can end in a part of a line, or in zeros.
    Iterator<String> lines = text.substring(0, text.lastIndexOf('\n') + 1).lines().iterator();
    if (!lines.hasNext()) {
      return new Ending("", null, false);
    }
    String header = lines.next();
    List<String> words =
        header.startsWith(Segment.MAGIC)
            ? Words.split(header.substring(Segment.MAGIC.length()), ' ')
            : List.of();
    if (words.isEmpty() || !Words.isNumber(words.get(0))) {
      return new Ending("", "it is not a gpu-audit history", false);
    }
    SegmentParser parser = new SegmentParser(Long.parseLong(words.get(0)));
    if (parser.format < 1 || parser.format > Segment.FORMAT) {
      return new Ending(
          "", "it has format " + words.get(0) + ", which takes a newer gpu-audit", false);
    }
    String host = words.size() > 1 ? words.get(1) : "";
    Optional<Step> step = Optional.empty();
    for (int number = 2; lines.hasNext(); number++) {
      try {
        step = parser.take(lines.next());
      } catch (IllegalArgumentException e) {
        return new Ending(host, "it is damaged from line " + number + " on", false);
      }
      step.ifPresent(steps);
    }
    return new Ending(
        host, null, step.isPresent() && text.endsWith("\n") && parser.format == Segment.FORMAT);
  }

  /** Returns the record that this line ends, if it ends one. */
  private Optional<Step> take(String line) {
    if (line.isEmpty() || line.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("no line is empty or has zeros");
    }
    String rest = line.substring(1);
    switch (line.charAt(0)) {
      case '+' -> {
        require(added.put(rest, fact(rest, false)) == null || format == 1);
        numbered.add(rest);
      }
      case '-' -> dropped.add(format == 1 ? rest : numbered(rest));
      case '!' -> events.add(fact(rest, true));
      case Mark.SIGN -> {
        Step step = new Step(Mark.parse(line), added, dropped, events);
        added = new LinkedHashMap<>();
        dropped = new ArrayList<>();
        events = new ArrayList<>();
        return Optional.of(step);
      }
      default -> throw new IllegalArgumentException("no such kind of line");
    }
    return Optional.empty();
  }

  private String numbered(String number) {
    int index = Integer.parseInt(number) - 1;
    require(index >= 0 && index < numbered.size());
    return numbered.get(index);
  }

  private static Fact fact(String line, boolean event) {
    Fact fact = Fact.parse(line);
    require(fact.isEvent() == event);
    return fact;
  }

  private static void require(boolean sound) {
    if (!sound) {
      throw new IllegalArgumentException("the line does not fit those before it");
    }
  }
}
