package gpuaudit.command.history;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The sentences about one node's history that its text and its page share. */
final class TimelineWords {

  private final Map<GpuId, String> labels = new HashMap<>();
  private final ZoneId zone;

  TimelineWords(Timeline timeline, ZoneId zone) {
    timeline.gpus().forEach(lane -> labels.put(lane.id(), lane.label()));
    this.zone = zone;
  }

  /** "2027-01-12 01:02:00 to 06:40:00". */
  String period(Timeline.Period period) {
    String from = Times.inZone(period.from(), zone);
    if (period.from().equals(period.to())) {
      return from;
    }
    ZonedDateTime to = period.to().atZone(zone);
    boolean sameDay = to.toLocalDate().equals(LocalDate.ofInstant(period.from(), zone));
    return from
        + " to "
        + (sameDay ? DateTimeFormatter.ISO_LOCAL_TIME.format(to) : Times.inZone(period.to(), zone));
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
            + (zone.normalized().equals(ZoneOffset.UTC) ? "UTC" : zone.getId())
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
    return "Job "
        + Objects.requireNonNullElse(run.shownAs(), run.id().local())
        + (run.user().isEmpty() ? "" : " (" + run.user() + ")");
  }

  /** "GPU 0, 2027-01-12 01:02:00 to 06:40:00, isolated in 68 audits". */
  String run(Timeline.Run run) {
    if (run.audits().containsKey(Timeline.Run.SKIPPED)) {
      return "Not judged: it was starting or ending " + during(run.seen());
    }
    return Words.capital(gpus(run.gpus()))
        + ", "
        + period(run.seen())
        + ", "
        + Words.list(
            run.audits().entrySet().stream()
                .map(each -> each.getKey() + " in " + Words.count(each.getValue(), "audit"))
                .toList());
  }

  String holder(Timeline.Holding holder) {
    String whose =
        holder.job() != null
            ? ", in job " + holder.job().local() + ","
            : holder.standing() == Timeline.Relation.FOREIGN ? ", outside every job," : "";
    return "pid "
        + holder.pid()
        + " ("
        + holder.name()
        + ") of user "
        + holder.user()
        + whose
        + (holder.computes() == null
            ? " had " + gpus(holder.gpus()) + " open "
            : " computed on " + gpus(holder.gpus()) + " ")
        + during(holder.seen())
        + (holder.standing() == Timeline.Relation.OTHER ? "; that was no finding" : "");
  }

  String finding(Timeline.Alarm finding) {
    return finding.severity()
        + " "
        + finding.rule()
        + " ("
        + finding.cause()
        + ") "
        + during(finding.seen())
        + ": "
        + finding.message();
  }
}
