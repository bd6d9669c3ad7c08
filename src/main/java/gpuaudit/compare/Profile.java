package gpuaudit.compare;

import gpuaudit.model.Evidence;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import gpuaudit.model.Report;
import gpuaudit.model.SchedulerFacts;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The facts about a node by which it is compared with its peers, or with its own past. */
final class Profile {
  private Profile() {}

  static Map<String, String> of(Report report) {
    Evidence evidence = report.evidence();
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("kernel", report.host().kernel());
    Stream.ofNullable(evidence.inventory().driver()).forEach(driver -> facts.put("driver", driver));
    if (!evidence.cgroups().equals("unknown")) {
      facts.put("cgroups", evidence.cgroups());
      facts.put("MIG instances", String.valueOf(evidence.inventory().migCount()));
      // Declared records and Podman show only while they have a job.
      List<SchedulerFacts> lasting =
          evidence.schedulers().stream()
              .filter(scheduler -> !scheduler.name().matches("declared|podman"))
              .toList();
      facts.put(
          "scheduler",
          lasting.isEmpty()
              ? "none"
              : lasting.stream()
                  .map(
                      scheduler ->
                          (scheduler.name()
                                  + " "
                                  + Objects.requireNonNullElse(scheduler.version(), ""))
                              .strip())
                  .collect(Collectors.joining(", ")));
      lasting.forEach(scheduler -> facts.putAll(scheduler.settings()));
    }
    return facts;
  }

  /** "8 x NVIDIA A100". */
  static String hardware(Inventory inventory) {
    Map<String, Set<String>> cards =
        inventory.gpus().stream()
            .collect(
                Collectors.groupingBy(
                    Gpu::model, TreeMap::new, Collectors.mapping(Gpu::pci, Collectors.toSet())));
    return cards.entrySet().stream()
        .map(model -> model.getValue().size() + " x " + model.getKey())
        .collect(Collectors.joining(", "));
  }
}
