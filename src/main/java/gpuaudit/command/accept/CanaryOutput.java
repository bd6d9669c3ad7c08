package gpuaudit.command.accept;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.canary.Canary;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** How a canary says what it could open, and how that is read. */
final class CanaryOutput {
  static final String BATCH = "job";
  static final String STEP = "step";
  static final String UNWRAPPED = "unwrapped";

  private CanaryOutput() {}

  /** Plain sh, so that the answer owes nothing to our probe. Each line starts with $1. */
  static String tries(Inventory inventory) {
    String nodes =
        inventory.gpus().stream()
            .flatMap(gpu -> gpu.nodes().stream())
            .distinct()
            .collect(Collectors.joining(" "));
    return "export LC_ALL=C; for node in "
        + nodes
        + "; do printf \"%s %s \" \"$1\" \"$node\"; true 2>&1 <\"$node\" && echo opened; done; echo"
        + " \"$1 done\"";
  }

  static boolean isWhole(String output, Canary canary) {
    return canary.trick() == Canary.Trick.WRAPPED
        ? output.contains(UNWRAPPED)
        : canary.narrowStep() ? hasStep(output) : output.contains(BATCH + " done");
  }

  static boolean hasStep(String output) {
    return output.contains(STEP + " done");
  }

  /** The last that a wrapper said, or nothing. */
  static String complaint(String output) {
    return output
        .lines()
        .filter(line -> !line.isBlank() && !line.startsWith(BATCH + " ") && !line.equals(UNWRAPPED))
        .reduce("", (earlier, later) -> later);
  }

  /** A canary can't try a node that has not been created. */
  static List<Gpu> triable(Inventory inventory) {
    return inventory.gpusWhere(
        gpu ->
            gpu.nodes().stream()
                .flatMap(path -> inventory.node(path).stream())
                .noneMatch(DeviceNode::missing));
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
