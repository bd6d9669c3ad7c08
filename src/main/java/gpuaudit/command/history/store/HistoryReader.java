package gpuaudit.command.history.store;

import gpuaudit.model.finding.Rule;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Turns the history's changes back into stretches of time. */
public final class HistoryReader {
  /** Far more than a node runs at once. */
  private static final int JOBS_REMEMBERED = 8192;

  /**
   * A fact, from the first audit that saw it to the last of those in a row.
   *
   * @param audits how many saw it in each of its states
   */
  public record Stretch(Fact fact, long first, long last, Map<String, Long> audits) {}

  /** Hears the history in the order in which it was written, whatever the clock said. */
  public interface Listener {
    void began(Fact fact);

    void ended(Stretch stretch);

    void happened(Fact event);

    void marked(Mark mark);
  }

  /** A stretch that has not ended. Several lines can stand for it at once. */
  private static final class Open {
    final long first;
    final Map<String, Long> audits = new HashMap<>(4);
    Fact latest;
    int lines;

    Open(Fact fact, long first) {
      this.latest = fact;
      this.first = first;
    }
  }

  /** A line in force, and how many audits there were before it. */
  private record Line(Fact fact, String identity, long since) {}

  private final Listener listener;
  private final Map<String, Line> lines = new LinkedHashMap<>();
  private final Map<String, Open> open = new HashMap<>();
  private final Map<String, Fact> allocated = new LinkedHashMap<>();
  private final List<String> problems = new ArrayList<>();
  private String host = "";
  private long count;
  private Mark lastAudit = new Mark(0, Mark.Kind.BLIND, Trigger.SINGLE);
  private boolean newFile;

  private HistoryReader(Listener listener) {
    this.listener = listener;
  }

  /**
   * A file that is damaged counts up to the damage, and is named in {@link #problems}.
   *
   * @param unwritten the records that are still to be added to the files
   */
  public static HistoryReader read(Path dir, List<HistoryEntry> unwritten, Listener listener)
      throws IOException {
    HistoryReader reader = new HistoryReader(listener);
    for (Segment segment : Segment.in(dir)) {
      try {
        reader
            .read(segment.text())
            .ifPresent(fault -> reader.giveUp(segment.file() + ": " + fault));
      } catch (IOException e) {
        reader.giveUp(Errors.reason(e));
      }
    }
    unwritten.forEach(entry -> reader.read(Segment.header(reader.host) + "\n" + entry.text()));
    reader.endAll();
    return reader;
  }

  /** Empty if nothing is recorded. */
  public String host() {
    return host;
  }

  public List<String> problems() {
    return problems;
  }

  private Optional<String> read(String text) {
    newFile = true;
    SegmentParser.Ending ending = SegmentParser.parse(text, this::apply);
    host = ending.host().isEmpty() ? host : ending.host();
    return Optional.ofNullable(ending.fault());
  }

  /** What the rest of the file held is unknown, so that time is a gap. */
  private void giveUp(String problem) {
    problems.add(problem);
    endAll();
    listener.marked(new Mark(lastAudit.time(), Mark.Kind.BLIND, lastAudit.trigger()));
  }

  /** Additions come first, so that a job whose verdict changes stays one stretch. */
  private void apply(SegmentParser.Step step) {
    Mark mark = step.mark();
    step.events().forEach(listener::happened);
    if (mark.isAudit()) {
      // A file's first audit lists all that it saw, so it ends whatever it does not list.
      List<String> dropped = newFile ? List.copyOf(lines.keySet()) : step.dropped();
      newFile = false;
      step.added().forEach((text, fact) -> begin(text, fact, mark.time()));
      // watch audits when a job or a login ends, so what has gone was there until just now.
      boolean prompt =
          mark.kind() == Mark.Kind.WHOLE
              && mark.trigger().isWatch()
              && !mark.trigger().resumed()
              && !new Mark(lastAudit.time(), mark.kind(), mark.trigger()).isOverdueAt(mark.time());
      dropped.stream()
          .filter(text -> !step.added().containsKey(text))
          .forEach(text -> end(text, prompt ? mark.time() - 1 : 0));
      count++;
      lastAudit = mark;
    }
    listener.marked(mark);
  }

  private void begin(String text, Fact read, long time) {
    if (!lines.containsKey(text)) {
      Fact fact = read.kind() == Fact.Kind.JOB ? withKnownGpus(read) : read;
      Line line = new Line(fact, fact.identity(), count);
      lines.put(text, line);
      Open stretch = open.computeIfAbsent(line.identity(), key -> new Open(fact, time));
      stretch.latest = fact;
      stretch.lines++;
      listener.began(fact);
    }
  }

  /** While its scheduler does not answer, a job keeps the GPUs that it was last known to have. */
  private Fact withKnownGpus(Fact job) {
    if (!job.gpus().isEmpty()) {
      allocated.put(job.job(), job);
      if (allocated.size() > JOBS_REMEMBERED) {
        allocated.remove(allocated.keySet().iterator().next());
      }
    }
    Fact known = allocated.get(job.job());
    return known != null && job.gpus().isEmpty() && job.state().equals("unverified")
        ? known.inState(job.state())
        : job;
  }

  private void endAll() {
    List.copyOf(lines.keySet()).forEach(text -> end(text, 0));
  }

  private void end(String text, long thereUntil) {
    Line line = lines.remove(text);
    if (line != null) {
      Fact fact = line.fact();
      Open stretch = Objects.requireNonNull(open.get(line.identity()));
      stretch.audits.merge(fact.state(), count - line.since(), Long::sum);
      if (--stretch.lines == 0) {
        open.remove(line.identity());
        // Nothing tells when a process closes a GPU.
        boolean ofIntruder =
            fact.state().equals("foreign") || fact.name().startsWith(Rule.FOREIGN_HOLDER + "/");
        long last = Math.max(lastAudit.time(), ofIntruder ? 0 : thereUntil);
        listener.ended(
            new Stretch(
                stretch.latest,
                Math.min(stretch.first, last),
                Math.max(stretch.first, last),
                stretch.audits));
      }
    }
  }
}
