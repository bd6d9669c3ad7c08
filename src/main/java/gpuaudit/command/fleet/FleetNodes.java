package gpuaudit.command.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Problem;
import gpuaudit.output.JsonReport;
import gpuaudit.text.Errors;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;

/** Runs gpu-audit on the selected nodes. Each node ends in one answer or in one problem. */
record FleetNodes(Host host, FleetRun.Plan plan, Route route) {
  /** For logging in, on top of a node's own time. */
  static final long LOGIN_SECONDS = 10;

  /** Takes what a node printed, and throws if that is no answer. */
  interface Answers {
    void take(String node, String json) throws IOException;
  }

  static FleetNodes of(Host host, FleetRun.Plan plan, Deadline deadline) throws IOException {
    return new FleetNodes(host, plan, Route.of(host, plan, deadline));
  }

  /** Runs a command that is no audit, and reads its JSON. */
  <T extends Record> void ask(
      List<String> command,
      Class<T> type,
      Deadline deadline,
      BiConsumer<String, T> answers,
      BiConsumer<String, Problem> failures)
      throws IOException {
    long own = plan.nodeSeconds(30);
    List<String> words =
        Lists.concat(command, List.of("--format=json", "--timeout=" + own), plan.nodeArguments());
    run(
        route.command(words),
        own + LOGIN_SECONDS,
        deadline,
        (node, json) -> answers.accept(node, JsonReport.parseRecord(json.getBytes(UTF_8), type)),
        failures);
  }

  /** Runs a {@link Route#command} on each node that there is a way to, for so many seconds. */
  void run(
      String command,
      long seconds,
      Deadline deadline,
      Answers answers,
      BiConsumer<String, Problem> failures)
      throws IOException {
    route.cutOff().forEach(failures);
    if (route.nodes().isEmpty()) {
      return;
    }
    List<String> options = new ArrayList<>(List.of("--command_timeout=" + seconds));
    if (route.byKubectl()) {
      // Each kubectl is a process of some 50 MB on this machine, and each acceptance test a JVM.
      options.addAll(List.of("--worker=exec", "--fanout=16"));
    }
    options.addAll(plan.clushOptions());
    Clush.run(
        host,
        List.copyOf(route.nodes().keySet()),
        options,
        command,
        deadline,
        reply -> {
          String node = route.nodes().getOrDefault(reply.node(), reply.node());
          try {
            answers.take(node, reply.output());
          } catch (IOException e) {
            failures.accept(node, failure(reply, e));
          }
        });
  }

  private Problem failure(Clush.Reply reply, IOException why) {
    if (route.byKubectl()
        && reply.outcome() != Clush.Outcome.TIMED_OUT
        && reply.output().isBlank()) {
      return Problem.onNode(
          Cause.UNREACHABLE,
          "Its gpu-audit pod could not be reached: " + reply.complaint() + ".",
          "Check that the node is ready, and that you may `kubectl exec` in that pod.");
    }
    return switch (reply.outcome()) {
      case FINISHED ->
          Problem.onNode(
              Cause.BAD_REPORT,
              "Its answer is no report: "
                  + (reply.output().isBlank() && !reply.complaint().isEmpty()
                      ? reply.complaint()
                      : Errors.reason(why))
                  + ".",
              "Check that gpu-audit is installed there, and that --command runs it.");
      case TIMED_OUT ->
          Problem.onNode(
              Cause.TIMED_OUT,
              "It did not answer in time.",
              "Look for a hung node or login, or raise --node-timeout and --timeout.");
      case FAILED ->
          Problem.onNode(
              Cause.UNREACHABLE,
              "It could not be reached: " + reply.complaint() + ".",
              "Check that clush can log in there.");
    };
  }
}
