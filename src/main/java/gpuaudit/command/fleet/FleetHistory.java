package gpuaudit.command.fleet;

import gpuaudit.command.history.HistoryQuery;
import gpuaudit.command.history.HistoryReport;
import gpuaudit.command.history.Timeline;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.output.JsonReport;
import gpuaudit.text.HostRange;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;

/**
 * Puts one question to the history of many nodes, for an admin who does not know which had the job.
 */
public final class FleetHistory {
  private FleetHistory() {}

  public static HistoryReport ask(
      Host host, FleetRun.Plan plan, HistoryQuery question, Deadline deadline) throws IOException {
    Route route = Route.of(host, plan, deadline);
    long own = plan.nodeTimeout() == null ? 30 : Math.max(1, plan.nodeTimeout().toSeconds());
    List<String> words = new ArrayList<>(List.of("history", "--format=json", "--timeout=" + own));
    words.addAll(question.arguments());
    words.addAll(plan.nodeArguments());

    List<Timeline> timelines = new ArrayList<>();
    Map<String, List<String>> nodesByProblem = new TreeMap<>();
    BiConsumer<String, String> complain =
        (node, problem) ->
            nodesByProblem.computeIfAbsent(problem, first -> new ArrayList<>()).add(node);
    route.cutOff().forEach((node, problem) -> complain.accept(node, problem.message()));
    route.run(
        host,
        plan,
        route.command(words),
        own + FleetRun.LOGIN_SECONDS,
        deadline,
        reply -> {
          String node = route.nodes().getOrDefault(reply.node(), reply.node());
          try {
            HistoryReport answer =
                JsonReport.parseRecord(
                    reply.output().getBytes(StandardCharsets.UTF_8), HistoryReport.class);
            answer.problems().forEach(problem -> complain.accept(node, problem));
            for (Timeline timeline : answer.hosts()) {
              timelines.add(timeline.named(node));
              if (timeline.audits() == 0 && timeline.isEmpty()) {
                complain.accept(node, "It has recorded no audit for that time.");
              }
            }
          } catch (IOException e) {
            complain.accept(node, FleetRun.failure(route, reply, e).message());
          }
        });
    timelines.sort(Comparator.comparing(timeline -> HostRange.sortKey(timeline.host())));
    return HistoryReport.of(
        timelines,
        nodesByProblem.entrySet().stream()
            .map(each -> HostRange.fold(each.getValue()) + ": " + each.getKey())
            .toList(),
        question.subject());
  }
}
