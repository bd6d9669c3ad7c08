package gpuaudit.command.fleet.merge;

import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.report.Report;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The facts about a node by which it is compared with its peers, or with its own past. */
public final class Profile {
  private Profile() {}

  public static Map<String, String> of(Report report) {
    Evidence evidence = report.evidence();
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("kernel", report.host().kernel());
    Stream.ofNullable(evidence.inventory().driver()).forEach(driver -> facts.put("driver", driver));
    if (evidence.coversJobs()) {
      facts.put("cgroups", evidence.cgroups().toString());
      facts.put("MIG instances", String.valueOf(evidence.inventory().migCount()));
      // A scheduler that shows only while it has a job would make an idle node look different.
      List<SchedulerFacts> lasting =
          evidence.schedulers().stream().filter(SchedulerFacts::seenWhenIdle).toList();
      facts.put(
          "scheduler",
          lasting.isEmpty()
              ? "none"
              : lasting.stream().map(Profile::release).collect(Collectors.joining(", ")));
      lasting.forEach(scheduler -> facts.putAll(scheduler.settings()));
    }
    return facts;
  }

  private static String release(SchedulerFacts scheduler) {
    return (scheduler.name() + " " + Objects.requireNonNullElse(scheduler.version(), "")).strip();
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
