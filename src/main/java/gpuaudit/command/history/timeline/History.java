package gpuaudit.command.history.timeline;

import gpuaudit.command.history.store.HistoryEntry;
import gpuaudit.command.history.store.HistoryReader;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/**
 * One node's history.
 *
 * @param host stands for the node's name while nothing is recorded
 * @param unwritten what is known here, and is not yet in the files
 */
public record History(Path dir, String host, List<HistoryEntry> unwritten) {
  /** {@code problems} name the files that could not be read whole. */
  public record Answer(Timeline timeline, List<String> problems) {}

  /** Unless {@code everyHolder}, the processes that were surely no intruders are left out. */
  public Answer ask(HistoryQuery question, boolean everyHolder, Instant now) throws IOException {
    Gathered all = new Gathered(question, everyHolder);
    HistoryReader reader = HistoryReader.read(dir, unwritten, all);
    if (question.gpu() != null && all.named.isEmpty() && !all.gpus.isEmpty()) {
      throw new IOException(
          "no audit saw a GPU " + question.gpu() + "; `gpu-audit devices` lists them");
    }
    all.gaps.finish(question.since(), now);
    return new Answer(
        new Relevance(all, question).timeline(reader.host().isEmpty() ? host : reader.host(), now),
        reader.problems());
  }
}
