package gpuaudit.command.fleet;

import gpuaudit.command.doctor.Checkup;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Page;
import gpuaudit.output.Printable;
import gpuaudit.output.Style;
import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * What {@code doctor} found on many nodes.
 *
 * @param checks each answer once, with the nodes that gave it, the worst first
 */
record FleetCheckup(int schema, Status status, String summary, List<FleetCheckup.Shared> checks)
    implements Printable {

  /** The message is that of the first of the {@code hosts}. */
  record Shared(String name, Status status, String hosts, String message, String next) {}

  static FleetCheckup of(Host host, FleetRun.Plan plan, Deadline deadline) throws IOException {
    Comparator<String> order = HostRange.ORDER.thenComparing(name -> name);
    Map<String, Checkup> answers = new TreeMap<>(order);
    Map<String, List<Checkup.Check>> byNode = new TreeMap<>(order);
    FleetNodes.of(host, plan, deadline)
        .ask(
            List.of("doctor"),
            Checkup.class,
            deadline,
            answers::put,
            (node, why) -> byNode.put(node, List.of(unreached(why))));
    answers.forEach((node, answer) -> byNode.put(node, new ArrayList<>(answer.checks())));
    compare("version", Checkup::version, answers, byNode, Status.WARNING);
    // Sites do give some nodes a config of their own.
    compare("config", Checkup::config, answers, byNode, Status.OK);
    return merged(byNode);
  }

  private static Checkup.Check unreached(Problem why) {
    return new Checkup.Check("reached", Status.UNKNOWN, why.message(), why.fix().toString());
  }

  private static void compare(
      String fact,
      Function<Checkup, String> value,
      Map<String, Checkup> answers,
      Map<String, List<Checkup.Check>> byNode,
      Status ifOdd) {
    Map<String, Long> counts =
        answers.values().stream()
            .collect(Collectors.groupingBy(value, LinkedHashMap::new, Collectors.counting()));
    if (counts.size() < 2) {
      return;
    }
    Map.Entry<String, Long> usual =
        Collections.max(counts.entrySet(), Map.Entry.comparingByValue());
    String most =
        Words.count(usual.getValue(), "node") + (usual.getValue() == 1 ? " has" : " have");
    answers.forEach(
        (node, answer) -> {
          String own = value.apply(answer);
          if (!own.equals(usual.getKey())) {
            String next = "It has %s %s, where %s %s.".formatted(fact, own, most, usual.getKey());
            Objects.requireNonNull(byNode.get(node))
                .add(new Checkup.Check("differs", ifOdd, "Its " + fact + " differs.", next));
          }
        });
  }

  private static FleetCheckup merged(Map<String, List<Checkup.Check>> byNode) {
    Map<List<Object>, Checkup.Check> examples = new LinkedHashMap<>();
    Map<List<Object>, List<String>> hosts = new HashMap<>();
    // Messages have times in them, so nodes go together by what they have to do.
    byNode.forEach(
        (node, checks) -> {
          for (Checkup.Check check : checks) {
            List<Object> key = List.of(check.name(), check.status(), check.next());
            examples.putIfAbsent(key, check);
            hosts.computeIfAbsent(key, first -> new ArrayList<>()).add(node);
          }
        });
    List<Shared> shared = new ArrayList<>();
    examples.forEach(
        (key, first) -> {
          String range = HostRange.fold(hosts.getOrDefault(key, List.of()));
          shared.add(
              new Shared(first.name(), first.status(), range, first.message(), first.next()));
        });
    shared.sort(Comparator.comparing(Shared::status).reversed());
    long failing =
        byNode.values().stream()
            .filter(checks -> checks.stream().anyMatch(check -> check.status() != Status.OK))
            .count();
    return new FleetCheckup(
        Report.SCHEMA,
        Status.worst(shared, Shared::status),
        failing == 0
            ? "gpu-audit is set up and working on " + Words.count(byNode.size(), "node") + "."
            : "gpu-audit's set-up needs attention on %s of %s."
                .formatted(failing, Words.count(byNode.size(), "node")),
        shared);
  }

  @Override
  public String render(Format format, Style style) {
    if (format == Format.JSON) {
      return JsonReport.render(this);
    }
    Page page = Page.headed(status, summary, style).blank();
    for (Shared each : checks) {
      boolean plain = each.status == Status.OK && each.next.isEmpty();
      new Checkup.Check(each.name, each.status, plain ? "" : each.message, each.next)
          .write(page, style, each.hosts + (plain ? "" : ":"));
    }
    return page.toString();
  }
}
