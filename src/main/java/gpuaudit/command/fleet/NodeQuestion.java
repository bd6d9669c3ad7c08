package gpuaudit.command.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Problem;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** Runs a command that is no audit on each node, and reads its JSON. */
final class NodeQuestion {
  private NodeQuestion() {}

  /** Each node goes to {@code answers} or to {@code failures}, once. */
  static <T extends Record> void ask(
      Host host,
      FleetRun.Plan plan,
      List<String> command,
      Class<T> type,
      Deadline deadline,
      BiConsumer<String, T> answers,
      BiConsumer<String, Problem> failures)
      throws IOException {
    Route route = Route.of(host, plan, deadline);
    long own = plan.nodeTimeout() == null ? 30 : Math.max(1, plan.nodeTimeout().toSeconds());
    List<String> words =
        Stream.of(command, List.of("--format=json", "--timeout=" + own), plan.nodeArguments())
            .flatMap(List::stream)
            .toList();
    route.cutOff().forEach(failures);
    route.run(
        host,
        plan,
        route.command(words),
        own + FleetRun.LOGIN_SECONDS,
        deadline,
        reply -> {
          String node = route.nodes().getOrDefault(reply.node(), reply.node());
          try {
            answers.accept(node, JsonReport.parseRecord(reply.output().getBytes(UTF_8), type));
          } catch (IOException e) {
            failures.accept(node, FleetRun.failure(route, reply, e));
          }
        });
  }
}
