package gpuaudit.command.fleet.merge;

import gpuaudit.audit.Changes;
import gpuaudit.command.saved.Recheck;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** Merges nodes' results. The status is the worst by severity, so an UNKNOWN hides nothing. */
public final class Fleet {
  /** A longer host range is left to the list of causes. */
  private static final int WIDEST_RANGE = 60;

  private Fleet() {}

  /** Small enough to keep for thousands of nodes, where the reports themselves are not. */
  public static NodeSummary summarise(String name, Report received) {
    Report report = Recheck.of(received);
    List<NodeSummary.Entry> causes = new ArrayList<>();
    report.findings().forEach(finding -> causes.add(NodeSummary.Entry.of(finding)));
    report.cases().stream()
        .filter(each -> each.result().status() != Status.OK)
        .forEach(each -> causes.add(NodeSummary.Entry.of(each)));
    Status status = report.status();
    String summary = report.summary();
    if (!report.covers().isNode()) {
      String limit = "Its report covers only " + report.covers().inWords() + ", not the node.";
      causes.add(
          NodeSummary.Entry.unverified(
              Cause.BAD_REPORT, limit, "Scan the whole node, without --job or --cgroup."));
      status = status.worse(Status.UNKNOWN);
      summary = Words.sentences(limit, summary);
    }
    Set<List<Object>> seen = new HashSet<>();
    List<String> exempt =
        Changes.excused(report.evidence())
            .map(ProcessGroup::user)
            .filter(user -> !user.equals("root"))
            .distinct()
            .toList();
    return new NodeSummary(
        name,
        status,
        report.time(),
        summary,
        report.jobs().size(),
        (int) report.verified(),
        Profile.hardware(report.evidence().inventory()),
        Profile.of(report),
        causes.stream().filter(cause -> seen.add(cause.likeness())).toList(),
        report.cases(),
        report.proven(),
        exempt.isEmpty() ? null : exempt);
  }

  public static FleetReport merge(List<NodeSummary> unsorted, String version, Instant time) {
    List<NodeSummary> nodes =
        unsorted.stream().sorted(Comparator.comparing(NodeSummary::name, HostRange.ORDER)).toList();
    Status status =
        nodes.stream()
            .map(NodeSummary::status)
            .reduce(nodes.isEmpty() ? Status.UNKNOWN : Status.OK, Status::worse);
    List<String> counts = new ArrayList<>();
    for (Status each : List.of(Status.CRITICAL, Status.WARNING, Status.UNKNOWN, Status.OK)) {
      long count = nodes.stream().filter(node -> node.status() == each).count();
      String but = each == Status.OK ? reservation(nodes) : "";
      counts.addAll(count == 0 ? List.of() : List.of(count + " " + each + but));
    }
    String summary =
        nodes.isEmpty()
            ? "No report was found."
            : Words.count(nodes.size(), "node")
                + ": "
                + String.join(", ", counts)
                + ". "
                + Words.count(nodes.stream().mapToInt(NodeSummary::verified).sum(), "job")
                + " verified.";
    return new FleetReport(
        Report.SCHEMA,
        version,
        time,
        status,
        Words.sentences(acceptance(nodes), use(nodes), summary),
        causes(nodes),
        oddities(nodes),
        nodes);
  }

  /** What an OK does not show. */
  private static String reservation(List<NodeSummary> nodes) {
    long idle = nodes.stream().filter(NodeSummary::isIdle).count();
    long busy =
        nodes.stream().filter(node -> node.status() == Status.OK && node.isUnproven()).count();
    return busy > 0
        ? " (" + (idle + busy) + " not proven)"
        : idle > 0 ? " (" + idle + " idle, so not proven)" : "";
  }

  /** Empty unless these are the results of acceptance tests. */
  private static String acceptance(List<NodeSummary> nodes) {
    long accepted =
        nodes.stream()
            .filter(node -> !node.cases().isEmpty() && node.status() == Status.OK)
            .count();
    if (nodes.stream().allMatch(node -> node.cases().isEmpty())
        || nodes.stream().anyMatch(node -> node.cases().isEmpty() && node.status() == Status.OK)) {
      return "";
    }
    return accepted == nodes.size()
        ? "Accepted."
        : "Not accepted: " + (nodes.size() - accepted) + " of " + nodes.size() + ".";
  }

  private static String use(List<NodeSummary> nodes) {
    List<String> names = nodes.stream().filter(NodeSummary::hasUse).map(NodeSummary::name).toList();
    String hosts = HostRange.fold(names);
    return names.isEmpty()
        ? ""
        : "Somebody has a GPU open without an allocation on "
            + (hosts.length() > WIDEST_RANGE ? Words.count(names.size(), "node") : hosts)
            + ".";
  }

  private record Sighting(String node, NodeSummary.Entry cause) {}

  private static List<FleetReport.SharedCause> causes(List<NodeSummary> nodes) {
    SharedLines lines = new SharedLines(nodes);
    List<Sighting> all =
        nodes.stream()
            .flatMap(
                node ->
                    node.causes().stream()
                        .map(cause -> new Sighting(node.name(), lines.settled(cause))))
            .toList();
    List<FleetReport.SharedCause> causes = new ArrayList<>();
    for (List<Sighting> alike :
        groups(
            all,
            each -> List.of(each.cause().rule(), each.cause().cause(), each.cause().status()))) {
      List<FleetReport.HostsFix> fixes =
          groups(alike, each -> each.cause().fix().inGeneral()).stream()
              .map(
                  same ->
                      new FleetReport.HostsFix(
                          hosts(same),
                          same.get(0).cause().message(),
                          same.get(0).cause().fix().toString()))
              .toList();
      NodeSummary.Entry first = alike.get(0).cause();
      causes.add(
          new FleetReport.SharedCause(
              first.rule(),
              first.cause(),
              first.status(),
              hosts(alike),
              (int) alike.stream().map(Sighting::node).distinct().count(),
              fixes));
    }
    causes.sort(
        Comparator.comparing(FleetReport.SharedCause::status)
            .reversed()
            .thenComparing(cause -> !cause.rule().equals(Rule.FOREIGN_HOLDER.toString())));
    return causes;
  }

  private static String hosts(List<Sighting> sightings) {
    return HostRange.fold(sightings.stream().map(Sighting::node).toList());
  }

  private static List<FleetReport.Oddity> oddities(List<NodeSummary> nodes) {
    List<FleetReport.Oddity> oddities = new ArrayList<>();
    // By model, not by count: a node that has lost a GPU must stand out among its peers.
    for (List<NodeSummary> peers :
        groups(
            nodes.stream().filter(node -> !node.hardware().isEmpty()).toList(),
            node -> node.hardware().replaceAll("\\d+ x ", ""))) {
      oddities.addAll(odd("GPUs", peers, NodeSummary::hardware));
      for (String fact :
          peers.stream().flatMap(node -> node.facts().keySet().stream()).distinct().toList()) {
        List<NodeSummary> having =
            peers.stream().filter(node -> node.facts().containsKey(fact)).toList();
        oddities.addAll(odd(fact, having, node -> node.facts().getOrDefault(fact, "")));
      }
    }
    return oddities;
  }

  private static List<FleetReport.Oddity> odd(
      String fact, List<NodeSummary> peers, Function<NodeSummary, String> value) {
    List<List<NodeSummary>> byValue = groups(peers, value::apply);
    List<NodeSummary> most = byValue.get(0);
    return byValue.stream()
        .skip(1)
        .map(
            few ->
                new FleetReport.Oddity(
                    fact,
                    HostRange.fold(few.stream().map(NodeSummary::name).toList()),
                    value.apply(few.get(0)),
                    value.apply(most.get(0)),
                    most.size()))
        .toList();
  }

  /** The largest group first. */
  private static <T> List<List<T>> groups(List<T> items, Function<T, Object> key) {
    return Lists.grouped(items, key).values().stream()
        .sorted(Comparator.comparing(group -> -group.size()))
        .toList();
  }
}
