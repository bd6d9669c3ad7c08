package gpuaudit.command.fleet;

import gpuaudit.command.history.HistoryReport;
import gpuaudit.command.history.summary.PeriodSummary;
import gpuaudit.command.history.timeline.HistoryQuery;
import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/** Puts one question to the history of many nodes. */
final class FleetHistory {
  private final Host host;
  private final FleetRun.Plan plan;
  private final HistoryQuery question;
  private final List<String> silent = new ArrayList<>();
  private final Map<String, List<String>> nodesByProblem = new TreeMap<>();

  FleetHistory(Host host, FleetRun.Plan plan, HistoryQuery question) {
    this.host = host;
    this.plan = plan;
    this.question = question;
  }

  HistoryReport timelines(Deadline deadline) throws IOException {
    List<Timeline> timelines = new ArrayList<>();
    ask(
        List.of(),
        HistoryReport.class,
        deadline,
        (node, answer) -> {
          answer.problems().forEach(problem -> complain(node, problem));
          for (Timeline timeline : answer.hosts()) {
            timelines.add(timeline.named(node));
            if (timeline.audits() == 0 && timeline.isEmpty()) {
              complain(node, "It has recorded no audit for that time.");
            }
          }
        });
    timelines.sort(Comparator.comparing(timeline -> HostRange.sortKey(timeline.host())));
    return HistoryReport.of(timelines, silent, problems(), question, host.now());
  }

  /** Each node sends only its summary. */
  PeriodSummary summary(Deadline deadline) throws IOException {
    List<PeriodSummary> parts = new ArrayList<>();
    ask(
        List.of("--summary"),
        PeriodSummary.class,
        deadline,
        (node, answer) -> parts.add(answer.on(node)));
    return PeriodSummary.merged(parts, silent, problems(), question.period(host.now()));
  }

  private <T extends Record> void ask(
      List<String> more, Class<T> type, Deadline deadline, BiConsumer<String, T> answers)
      throws IOException {
    FleetNodes.of(host, plan, deadline)
        .ask(
            Lists.concat(List.of("history"), more, question.arguments()),
            type,
            deadline,
            answers,
            (node, why) -> {
              silent.add(node);
              complain(node, why.message());
            });
  }

  private void complain(String node, String problem) {
    nodesByProblem.computeIfAbsent(problem, first -> new ArrayList<>()).add(node);
  }

  private List<String> problems() {
    return nodesByProblem.entrySet().stream()
        .map(each -> HostRange.fold(each.getValue()) + ": " + each.getKey())
        .toList();
  }
}
