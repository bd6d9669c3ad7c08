package gpuaudit.command.accept;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.Submitter;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A job that tries every GPU node itself, writes down what it got, and waits to be audited.
 *
 * @param gpus how many GPUs or instances it asks for
 * @param narrowStep it also runs a step with only one of them
 */
record Canary(int gpus, boolean narrowStep) {
  private static final String BATCH = "job";
  private static final String STEP = "step";

  /** Plain sh, so that its answer owes nothing to our probe. */
  String script(Inventory inventory, Submitter submitter) throws IOException {
    String nodes =
        inventory.gpus().stream()
            .flatMap(gpu -> gpu.nodes().stream())
            .distinct()
            .collect(Collectors.joining(" "));
    String tries =
        "for node in "
            + nodes
            + "; do printf \"%s %s \" \"$1\" \"$node\"; true 2>&1 <\"$node\" && echo opened; done;"
            + " echo \"$1 done\"";
    String step =
        narrowStep
            ? submitter
                    .narrowStep("/bin/sh -c '" + tries + "; exec sleep 600' sh " + STEP)
                    .orElseThrow()
                + " &\n"
            : "";
    return "#!/bin/sh\nexport LC_ALL=C\nset -- "
        + BATCH
        + "\n"
        + tries
        + "\n"
        + step
        + "exec sleep 600\n";
  }

  boolean hasAnswered(String output) {
    return output.contains((narrowStep ? STEP : BATCH) + " done");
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
