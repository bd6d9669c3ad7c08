package gpuaudit.command.fleet;

import gpuaudit.model.finding.Status;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Tells how far a run over many nodes has come. */
public final class Progress {
  private final Consumer<String> say;
  private final boolean watched;
  private final Map<Status, Integer> counts = new TreeMap<>(Comparator.reverseOrder());
  private int done;

  /** Unless somebody watches at a terminal, the lines end up in a log or in cron's mail. */
  public Progress(Consumer<String> say, boolean watched) {
    this.say = say;
    this.watched = watched;
  }

  /** Four lines in all for a log. A terminal gets ten, and one for each node that is not OK. */
  public void answered(String node, Status status, int total) {
    done++;
    counts.merge(status, 1, Integer::sum);
    int steps = watched ? 10 : 4;
    boolean due = done * steps / total > (done - 1) * steps / total;
    if (watched && (due || status != Status.OK)) {
      say.accept(done + "/" + total + " " + node + ": " + status);
    } else if (due) {
      say.accept(
          counts.entrySet().stream()
              .map(count -> count.getValue() + " " + count.getKey())
              .collect(Collectors.joining(", ", done + "/" + total + " nodes: ", "")));
    }
  }

  /** Trouble is always told. */
  public void complain(String message) {
    say.accept(message);
  }
}
