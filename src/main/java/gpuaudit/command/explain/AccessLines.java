package gpuaudit.command.explain;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What one place can open: for each device node, the deciding rule and the probe's answer. */
final class AccessLines {
  private final PlaceReach place;
  private final Optional<JobReach> job;
  private final List<Gpu> gpus;
  private final Brevity brevity;

  /** GPUs that have the same standing. The first of each list is shown in detail. */
  private final List<List<Gpu>> alike;

  AccessLines(PlaceReach place, Optional<JobReach> job, List<Gpu> gpus, Brevity brevity) {
    this.place = place;
    this.job = job;
    this.gpus = gpus;
    this.brevity = brevity;
    alike =
        List.copyOf(Lists.grouped(gpus, gpu -> brevity.isVerbose() ? gpu : likeness(gpu)).values());
  }

  /** A GPU whose side door is open needs its own example. */
  private Object likeness(Gpu gpu) {
    return List.of(
        standing(gpu),
        gpu.sideDoors().stream().anyMatch(path -> place.reaches(path) == Decision.ALLOW));
  }

  List<Gpu> detailed() {
    return alike.stream().map(same -> same.get(0)).toList();
  }

  List<String> lines() {
    List<String> lines = new ArrayList<>();
    Set<String> told = new HashSet<>();
    for (List<Gpu> same : alike) {
      Gpu gpu = same.get(0);
      String name = gpu.kind() + " " + gpu.label();
      if (same.size() == 1) {
        lines.add(name + ": " + standing(gpu));
      } else {
        brevity.leftSomethingOut();
        lines.add(Gpu.describe(same) + ": " + standing(gpu) + ". For example, " + name + ":");
      }
      Stream.concat(gpu.allNodes().stream(), gpu.sideDoors().stream())
          .filter(told::add)
          .forEach(path -> lines.addAll(node(path)));
    }
    lines.addAll(sharedNodes());
    return lines;
  }

  private String standing(Gpu gpu) {
    Decision reach = place.reaches(gpu);
    boolean given = job.filter(found -> found.given().contains(gpu)).isPresent();
    boolean foreign = job.map(found -> found.isForeign(gpu)).orElse(true);
    return (given ? "given, " : foreign ? "not given, " : "")
        + (reach == Decision.ALLOW
            ? (foreign ? "CAN OPEN" : "can open")
            : reach == Decision.DENY ? "denied" : "unknown");
  }

  private List<String> sharedNodes() {
    List<String> shared =
        gpus.stream().flatMap(gpu -> gpu.sharedNodes().stream()).distinct().toList();
    if (shared.isEmpty()) {
      return List.of();
    }
    if (!brevity.isVerbose()
        && shared.stream().allMatch(path -> place.outcome(path) == PlaceReach.Outcome.OPENS)) {
      return List.of("Shared by design, and allowed: " + Words.list(shared));
    }
    List<String> lines = new ArrayList<>(List.of("Shared by design:"));
    shared.forEach(path -> lines.addAll(node(path)));
    return lines;
  }

  private List<String> node(String path) {
    DeviceNode node = place.node(path);
    List<String> lines = new ArrayList<>();
    lines.add(
        "    %s (%s, mode %s%s): %s"
            .formatted(
                path,
                node.numbers(),
                node.mode(),
                node.missing() ? "; " + node.absence() : "",
                meaning(place.outcome(path))));
    place
        .lines()
        .policy(path, node.neededAccess())
        .forEach(line -> lines.add("      policy: " + line));
    place.lines().ownDev(path).ifPresent(line -> lines.add("      own /dev: " + line));
    lines.add("      probe: " + place.lines().probe(path));
    return lines;
  }

  /** A capability is only ever read, so it is allowed although nobody may write it. */
  private static String meaning(PlaceReach.Outcome outcome) {
    return switch (outcome) {
      case OPENS -> "allowed";
      case DENIED_BY_CGROUP -> "the cgroup denies it";
      case DENIED_BY_MODE -> "file modes deny it";
      case UNKNOWN -> "unknown";
    };
  }
}
