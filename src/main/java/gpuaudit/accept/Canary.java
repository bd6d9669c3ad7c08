package gpuaudit.accept;

import gpuaudit.collect.scheduler.Submitter;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Inventory;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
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
    Set<String> open = new HashSet<>();
    for (Matcher line =
            Pattern.compile("(?m)^" + (inStep ? STEP : BATCH) + " (/\\S+) (.*)$").matcher(output);
        line.find(); ) {
      // Any other error is the driver's, which is past the cgroup.
      if (!line.group(2).matches(".*(not permitted|Permission denied|No such file).*")) {
        open.add(line.group(1));
      }
    }
    return among.stream().filter(gpu -> open.containsAll(gpu.nodes())).toList();
  }
}
