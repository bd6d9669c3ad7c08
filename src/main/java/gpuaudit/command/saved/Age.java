package gpuaudit.command.saved;

import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.fleet.merge.NodeSummary;
import gpuaudit.model.report.Report;
import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** Says how old saved reports are, so that an OK of long ago does not pass for today's. */
public final class Age {
  /** A node that is audited on a schedule has a newer report than this. */
  private static final Duration FRESH = Duration.ofMinutes(15);

  private static final int AGES_SHOWN = 5;

  private Age() {}

  /** Likewise, an OK of one job must not pass for the node's. */
  public static Report noted(Report report, Instant now) {
    String limits =
        Words.sentences(
            report.covers().isNode()
                ? ""
                : "This report covers only " + report.covers().inWords() + ", not the node.",
            of(report.time(), now).map(age -> "This report is " + age + ".").orElse(""));
    return report.aged(limits.isEmpty() ? null : limits);
  }

  /** The oldest first. A fleet report may be new, and made of reports that are not. */
  public static FleetReport noted(FleetReport fleet, Instant now) {
    Map<String, List<NodeSummary>> byAge = new LinkedHashMap<>();
    fleet.nodes().stream()
        .sorted(Comparator.comparing(NodeSummary::time))
        .forEach(
            node ->
                span(node.time(), now)
                    .ifPresent(
                        age -> byAge.computeIfAbsent(age, unused -> new ArrayList<>()).add(node)));
    List<String> parts = new ArrayList<>();
    byAge.forEach(
        (age, nodes) ->
            parts.add(
                HostRange.fold(nodes.stream().map(NodeSummary::name).toList())
                    + " ("
                    + age
                    + (nodes.size() == 1 ? ", from " : ", the oldest from ")
                    + nodes.get(0).time().replaceFirst("T.*", "")
                    + ")"));
    int count = byAge.values().stream().mapToInt(List::size).sum();
    return fleet.aged(
        count == 0
            ? null
            : Words.count(count, "report")
                + (count == 1 ? " is" : " are")
                + " not current: "
                + Words.some(parts, AGES_SHOWN)
                + ".",
        byAge.values().stream()
            .flatMap(List::stream)
            .map(NodeSummary::name)
            .collect(Collectors.toSet()));
  }

  /** "2 years old, from 2025-01-12 09:30:00 UTC". Nothing for a report that is current. */
  public static Optional<String> of(String time, Instant now) {
    return span(time, now)
        .map(age -> age + ", from " + time.replace("T", " ").replace("Z", " UTC"));
  }

  private static Optional<String> span(String time, Instant now) {
    Duration age;
    try {
      age = Duration.between(Instant.parse(time), now);
    } catch (DateTimeParseException noReport) {
      return Optional.empty();
    }
    if (age.abs().compareTo(FRESH) <= 0) {
      return Optional.empty();
    }
    return Optional.of(age.isNegative() ? "dated in the future" : inWords(age) + " old");
  }

  private static String inWords(Duration age) {
    if (age.toDays() >= 2) {
      return age.toDays() >= 2 * 365 ? age.toDays() / 365 + " years" : age.toDays() + " days";
    }
    return age.toHours() >= 2 ? age.toHours() + " hours" : age.toMinutes() + " minutes";
  }
}
