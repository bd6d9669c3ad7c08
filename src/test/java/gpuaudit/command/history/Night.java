package gpuaudit.command.history;

import gpuaudit.command.history.store.Fact;
import gpuaudit.command.history.store.HistoryEntry;
import gpuaudit.command.history.store.HistoryWriter;
import gpuaudit.command.history.store.Segment;
import gpuaudit.command.history.store.Trigger;
import gpuaudit.command.history.timeline.History;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;

/**
 * A history that a test writes, audit by audit. Times are minutes after midnight UTC on 2027-01-12.
 */
record Night(Path dir, Settings.Retention limits) {
  static Instant at(long minute) {
    return Instant.parse("2027-01-12T00:00:00Z").plusSeconds(60 * minute);
  }

  /** Job 1 of ana has GPU 0, and job 2 of bo has GPU 1. */
  static TestNode twoJobs() {
    return TestNode.gpus(2)
        .job("ana", "0", TestPlace.opens("0").holds("/dev/nvidia0"))
        .job("bo", "1", TestPlace.opens("1"));
  }

  /** The same, with pid 102 of cy on GPU 0. */
  static TestNode intruded() {
    return twoJobs().outsider("cy", Origin.CRON, TestPlace.opens("0").holds("/dev/nvidia0"));
  }

  Night audit(long minute, Report it, Trigger trigger) throws IOException {
    return audit(minute, it, trigger, Settings.DEFAULT, List.of());
  }

  Night audit(long minute, Report it, Trigger trigger, Settings settings, List<Fact> events)
      throws IOException {
    Report dated =
        new Report(
            it.schema(),
            it.version(),
            it.host(),
            at(minute),
            1,
            it.status(),
            it.summary(),
            it.jobs(),
            it.findings(),
            it.notes(),
            it.cases(),
            it.evidence());
    new HistoryWriter(dir, it.host().name(), limits)
        .add(HistoryEntry.ofAudit(dated, settings, events, trigger));
    List<Segment> files = Segment.in(dir);
    Files.setLastModifiedTime(files.get(files.size() - 1).file(), FileTime.from(at(minute)));
    return this;
  }

  /** As cron does, every five minutes. */
  Night checks(long from, long to, TestNode node) throws IOException {
    for (long minute = from; minute <= to; minute += 5) {
      audit(minute, node.report(), Trigger.SINGLE);
    }
    return this;
  }

  HistoryReport ask(HistoryQuery question, long minute) throws IOException {
    History.Answer answer = new History(dir, "here", List.of()).ask(question, true, at(minute));
    return HistoryReport.of(
        List.of(answer.timeline()), List.of(), answer.problems(), question, at(minute));
  }
}
