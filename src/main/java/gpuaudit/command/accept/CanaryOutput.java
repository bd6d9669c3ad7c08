package gpuaudit.command.accept;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.scheduler.canary.Canary;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads what a canary says that it could open. */
final class CanaryOutput {
  static final String BATCH = "job";
  static final String STEP = "step";

  private CanaryOutput() {}

  static boolean isWhole(String output, Canary canary) {
    return output.contains((canary.narrowStep() ? STEP : BATCH) + " done");
  }

  /** The GPUs that the batch script, or its narrow step, found that it could open. */
  static List<Gpu> opened(String output, boolean inStep, List<Gpu> among) {
    Set<String> open = pastTheCgroup(output, inStep).keySet();
    return among.stream().filter(gpu -> open.containsAll(gpu.nodes())).toList();
  }

  /** What the shell said of the first of these GPUs that the driver would not open for the job. */
  static Optional<String> refusal(String output, List<Gpu> own) {
    Map<String, String> answers = pastTheCgroup(output, false);
    // ENXIO is the kernel's, for a node that has no driver.
    return NodeReach.nodesOf(own).stream()
        .filter(
            node ->
                !answers.getOrDefault(node, "opened").matches("opened|.*No such device or address"))
        .findFirst()
        .map(node -> node + ": " + String.valueOf(answers.get(node)).replaceFirst(".*: ", ""));
  }

  /** What the shell said of each node, unless a policy or a mode refused it, or it is not there. */
  private static Map<String, String> pastTheCgroup(String output, boolean inStep) {
    Map<String, String> answers = new HashMap<>();
    Pattern.compile("(?m)^" + (inStep ? STEP : BATCH) + " (/\\S+) (.*)$")
        .matcher(output)
        .results()
        .filter(
            line ->
                !line.group(2).matches("(?i).*(not permitted|Permission denied|No such file).*"))
        .forEach(line -> answers.put(line.group(1), line.group(2)));
    return answers;
  }
}
