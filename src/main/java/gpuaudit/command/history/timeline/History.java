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
    // A copy may come from a node whose clock is ahead of ours.
    Instant end =
        all.gaps
            .first()
            .filter(now::isBefore)
            .filter(first -> all.audits.getCount() > 0)
            .map(first -> Instant.ofEpochSecond(all.audits.getMax()))
            .orElse(now);
    all.gaps.finish(question.since(), end);
    return new Answer(
        new Relevance(all, question).timeline(reader.host().isEmpty() ? host : reader.host(), end),
        reader.problems());
  }
}
