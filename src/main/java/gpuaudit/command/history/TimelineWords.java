package gpuaudit.command.history;

import gpuaudit.command.history.summary.Exposure;
import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The sentences about one node's history that its text and its page share. */
final class TimelineWords {

  private final Map<GpuId, String> labels = new HashMap<>();
  private final Map<JobId, String> shownAs = new HashMap<>();
  private final ZoneId zone;

  TimelineWords(Timeline timeline, ZoneId zone) {
    timeline.gpus().forEach(lane -> labels.put(lane.id(), lane.label()));
    timeline.jobs().stream()
        .filter(run -> run.shownAs() != null)
        .forEach(run -> shownAs.put(run.id(), run.label()));
    this.zone = zone;
  }

  String period(Timeline.Period period) {
    return Times.span(period.from(), period.to(), zone);
  }

  private String during(Timeline.Period period) {
    return (period.from().equals(period.to()) ? "at " : "from ") + period(period);
  }

  String header(Timeline timeline) {
    return timeline.watched() == null
        ? "no audit"
        : Words.count(timeline.audits(), "audit")
            + ", "
            + period(timeline.watched())
            + " ("
            + Times.nameOf(zone)
            + ")";
  }

  private String gpus(List<GpuId> ids) {
    return ids.isEmpty()
        ? "no GPU"
        : Words.plural(ids.size(), "GPU")
            + " "
            + Words.some(
                ids.stream().map(id -> labels.getOrDefault(id, id.toString())).toList(), 8);
  }

  static String title(Timeline.Run run) {
    return "Job " + run.label() + (run.user().isEmpty() ? "" : " (" + run.user() + ")");
  }

  /** "GPU 0, 2027-01-12 01:02:00 to 06:40:00, isolated in 68 audits". */
  String run(Timeline.Run run) {
    if (run.isSkipped()) {
      return "Not judged: it was starting or ending " + during(run.seen());
    }
    return Words.capital(gpus(run.gpus()))
        + ", "
        + period(run.seen())
        + ", "
        + Words.list(
            run.audits().entrySet().stream()
                .map(each -> each.getKey() + " in " + Words.count(each.getValue(), "audit"))
                .toList())
        + (run.refused() == 0
            ? ""
            : "; its policy refused " + Words.count(run.refused(), "attempt") + " to open a GPU");
  }

  String holder(Timeline.Holding holder) {
    JobId job = holder.job();
    String whose =
        job != null
            ? ", in job " + shownAs.getOrDefault(job, job.local()) + ","
            : holder.standing() == Timeline.Relation.FOREIGN ? ", outside every job," : "";
    String gpus = gpus(holder.gpus());
    Long opens = holder.opens();
    String act =
        holder.standing() == Timeline.Relation.UNKNOWN
            ? "tried to open " + gpus
            : holder.computes() != null
                ? "computed on " + gpus
                : opens != null && opens > 1
                    ? "opened " + gpus + " " + opens + " times"
                    : "had " + gpus + " open";
    return "%s%s of user %s%s %s %s%s"
        .formatted(
            holder.pid() == 0 ? "a process" : "pid " + holder.pid(),
            holder.name().isEmpty() ? "" : " (" + holder.name() + ")",
            holder.user(),
            whose,
            act,
            during(holder.seen()),
            switch (holder.standing()) {
              case OTHER -> "; that was no finding";
              case UNKNOWN -> "; whether that succeeded is unknown";
              default -> "";
            });
  }

  /** Monitors hold every GPU all day, so they get one sentence together. */
  static String others(List<Timeline.Holding> holders) {
    return Words.some(
            holders.stream()
                .map(holder -> holder.name() + " (" + holder.user() + ")")
                .distinct()
                .toList(),
            8)
        + "; that was no finding.";
  }

  String exposure(Exposure it) {
    String who = Words.some(it.by(), 3);
    String gpu = "GPU " + it.gpuLabel();
    return switch (it.how()) {
          case COMPUTED -> who + " computed on its " + gpu;
          case OPENED -> who + " had its " + gpu + " open";
          case REACHABLE -> who + " could open its " + gpu;
          case UNKNOWN -> who + " tried to open its " + gpu + ", with an unknown outcome,";
        }
        + " "
        + during(new Timeline.Period(it.from(), it.to()));
  }

  String action(Timeline.Action it) {
    return Times.inZone(it.time(), zone) + " " + it.kind().replace('-', ' ') + ": " + it.text();
  }

  String setting(Timeline.Setting it) {
    return it.kind() + " " + it.text() + ", " + period(it.seen());
  }

  String finding(Timeline.Alarm it) {
    return "%s %s (%s) %s: %s"
        .formatted(it.severity(), it.rule(), it.cause(), during(it.seen()), it.message());
  }
}
