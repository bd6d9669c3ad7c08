package gpuaudit.command.history.summary;

import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.finding.Status;
import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A period on one page, for one node or many. Each node makes its own, and they add up.
 *
 * @param status that of the worst incident; at least UNKNOWN if a node or a file was not read
 * @param exemptions what the configs excused
 * @param actions drains, their ends, and the results of acceptance tests
 * @param problems what could not be read
 */
public record PeriodSummary(
    int schema,
    Status status,
    String summary,
    Coverage coverage,
    List<Incident> incidents,
    List<Exposure> exposed,
    List<GpuHours> usage,
    List<PeriodSummary.InForce> exemptions,
    List<PeriodSummary.Done> actions,
    List<String> problems) {
  private static final int SCHEMA = 1;

  /**
   * An exemption, a waiver, a changed severity or an ignored card, from when it was first seen to
   * when it last was.
   */
  public record InForce(String kind, String text, List<String> hosts, Instant from, Instant to) {}

  /** What was done to a node. */
  public record Done(String kind, String text, String host, Instant time) {}

  public static PeriodSummary of(Timeline node, List<String> problems) {
    Coverage coverage = Coverage.of(node);
    Timeline.Period asked = new Timeline.Period(coverage.from(), coverage.to());
    List<InForce> exemptions = new ArrayList<>();
    for (Timeline.Setting it : node.settings()) {
      Timeline.Period seen = it.seen().within(asked);
      exemptions.add(
          new InForce(it.kind(), it.text(), List.of(node.host()), seen.from(), seen.to()));
    }
    PeriodSummary part =
        new PeriodSummary(
            SCHEMA,
            Status.OK,
            "",
            coverage,
            Incident.of(node),
            Exposure.of(node),
            GpuHours.of(node, asked),
            exemptions,
            node.actions().stream()
                .map(each -> new Done(each.kind(), each.text(), node.host(), each.time()))
                .toList(),
            problems);
    return merged(List.of(part), List.of(), List.of(), asked);
  }

  /**
   * {@code silent} are the nodes that gave no summary, and {@code asked} is the period if none did.
   */
  public static PeriodSummary merged(
      List<PeriodSummary> parts, List<String> silent, List<String> more, Timeline.Period asked) {
    Coverage coverage =
        Coverage.merged(parts.stream().map(PeriodSummary::coverage).toList(), silent, asked);
    List<Incident> incidents = Incident.joined(all(parts, PeriodSummary::incidents).toList());
    List<Exposure> exposed =
        all(parts, PeriodSummary::exposed)
            .sorted(
                Comparator.comparing(Exposure::how)
                    .reversed()
                    .thenComparing(Exposure::from)
                    .thenComparing(Exposure::host))
            .toList();
    List<String> problems =
        Stream.concat(all(parts, PeriodSummary::problems), more.stream()).toList();
    Status status =
        incidents.stream()
            .map(Incident::status)
            .reduce(Status.OK, Status::worse)
            .worse(of(exposed))
            .worse(
                coverage.unread().isEmpty() && !coverage.sawNothing() && problems.isEmpty()
                    ? Status.OK
                    : Status.UNKNOWN);
    return new PeriodSummary(
        SCHEMA,
        status,
        sentences(coverage, incidents, exposed),
        coverage,
        incidents,
        exposed,
        GpuHours.merged(all(parts, PeriodSummary::usage)),
        inForce(all(parts, PeriodSummary::exemptions)),
        all(parts, PeriodSummary::actions).sorted(Comparator.comparing(Done::time)).toList(),
        problems);
  }

  /** One node's, under the name by which it was reached. */
  public PeriodSummary on(String node) {
    List<String> host = List.of(node);
    Coverage it = coverage;
    return new PeriodSummary(
        schema,
        status,
        summary,
        new Coverage(
            it.from(),
            it.to(),
            1,
            it.askedHours(),
            it.watchedHours(),
            it.opensSeenHours(),
            it.sawNothing() ? host : List.of(),
            it.audits(),
            it.jobsVerified(),
            it.jobsUnjudged(),
            it.undecidedOpens()),
        incidents.stream().map(each -> each.on(node)).toList(),
        exposed.stream().map(each -> each.on(node)).toList(),
        usage,
        exemptions.stream()
            .map(each -> new InForce(each.kind(), each.text(), host, each.from(), each.to()))
            .toList(),
        actions.stream()
            .map(each -> new Done(each.kind(), each.text(), node, each.time()))
            .toList(),
        problems.stream().map(problem -> node + ": " + problem).toList());
  }

  /** An open has a finding of its own, unless nothing could tell whether it succeeded. */
  public static Status of(List<Exposure> exposed) {
    return exposed.stream().anyMatch(each -> each.how() == Exposure.How.UNKNOWN)
        ? Status.UNKNOWN
        : Status.OK;
  }

  private static <T> Stream<T> all(
      List<PeriodSummary> parts, Function<PeriodSummary, List<T>> list) {
    return parts.stream().flatMap(part -> list.apply(part).stream());
  }

  private static List<InForce> inForce(Stream<InForce> parts) {
    return parts
        .collect(
            Collectors.groupingBy(
                each -> each.kind() + " " + each.text(), TreeMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(
            same ->
                new InForce(
                    same.get(0).kind(),
                    same.get(0).text(),
                    HostRange.sorted(same.stream().flatMap(each -> each.hosts().stream()).toList()),
                    Collections.min(same, Comparator.comparing(InForce::from)).from(),
                    Collections.max(same, Comparator.comparing(InForce::to)).to()))
        .toList();
  }

  private static String sentences(
      Coverage coverage, List<Incident> incidents, List<Exposure> exposed) {
    if (coverage.sawNothing()) {
      return Coverage.NO_AUDIT;
    }
    long users =
        exposed.stream()
            .filter(each -> each.how() != Exposure.How.UNKNOWN)
            .map(Exposure::user)
            .distinct()
            .count();
    return Words.sentences(
        coverage.sentence(),
        incidents.isEmpty()
            ? "No incident was seen."
            : Words.count(incidents.size(), "incident")
                + (users == 0
                    ? ", in which nobody was seen to be exposed."
                    : " exposed " + Words.count(users, "user") + "."),
        of(exposed) == Status.OK ? "" : "Whether some opens of others' GPUs succeeded is unknown.");
  }
}
