package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.finding.EvidenceLine;
import gpuaudit.text.Lists;
import gpuaudit.text.Times;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes the evidence of a finding: what the policy says, and what the probe got. */
final class Witness {
  private static final int PLACES_SHOWN = 3;
  private static final int LINES_SHOWN = 8;

  private Witness() {}

  static List<EvidenceLine> of(List<PlaceReach> places, Collection<String> nodes) {
    return of(places, nodes, (place, path) -> place.lines().policy(path));
  }

  /** For refusals, where the way that matters is the one that a real user needs. */
  static List<EvidenceLine> ofRefusal(List<PlaceReach> places, Collection<String> nodes) {
    return of(
        places,
        nodes,
        (place, path) -> place.lines().policy(path, place.node(path).neededAccess()));
  }

  private static List<EvidenceLine> of(
      List<PlaceReach> places,
      Collection<String> nodes,
      BiFunction<PlaceReach, String, List<String>> policyLines) {
    List<EvidenceLine> lines = new ArrayList<>();
    for (PlaceReach place : places.subList(0, Math.min(places.size(), PLACES_SHOWN))) {
      lines.add(new EvidenceLine(EvidenceLine.PLACE, place.lines().title()));
      nodes.stream()
          .flatMap(path -> policyLines.apply(place, path).stream())
          .distinct()
          .limit(LINES_SHOWN)
          .forEach(line -> lines.add(new EvidenceLine("policy", line)));
      addGrouped(
          lines,
          "mode",
          nodes.stream().filter(path -> place.outcome(path) == PlaceReach.Outcome.DENIED_BY_MODE),
          place.lines()::mode);
      addGrouped(
          lines,
          "own /dev",
          nodes.stream().filter(path -> place.lines().ownDev(path).isPresent()),
          path -> place.lines().ownDev(path).orElseThrow());
      addGrouped(lines, "probe", nodes.stream(), place.lines()::probe);
    }
    return lines;
  }

  private static void addGrouped(
      List<EvidenceLine> lines,
      String source,
      Stream<String> nodes,
      Function<String, String> fact) {
    Lists.grouped(nodes.toList(), fact)
        .forEach(
            (text, paths) ->
                lines.add(new EvidenceLine(source, "on " + Words.some(paths, 3) + ", " + text)));
  }

  /** A line for each of the first few, with the nodes by which it is accused. */
  static List<EvidenceLine> ofHolders(
      List<Holder> holders, Function<Holder, List<String>> nodes, NodeReach facts) {
    return holders.stream()
        .limit(LINES_SHOWN)
        .map(
            holder ->
                "pid %s, started %s, in %s, has %s open%s"
                    .formatted(
                        holder.pid(),
                        Times.inUtc(holder.started()),
                        holder.cgroup(),
                        Words.some(nodes.apply(holder), 3),
                        holder.computesOn().isEmpty()
                            ? ""
                            : "; the driver says that it computes on "
                                + Gpu.describe(
                                    facts.evidence().inventory().withIds(holder.computesOn()))))
        .map(text -> new EvidenceLine("holder", text))
        .toList();
  }

  static List<EvidenceLine> ofOpens(List<Holder> holders) {
    return holders.stream()
        .limit(LINES_SHOWN)
        .map(
            holder ->
                new EvidenceLine(
                    "open",
                    "%s at %s, from %s"
                        .formatted(
                            Words.list(holder.nodes()),
                            Times.inUtc(holder.started()),
                            holder.cgroup())))
        .toList();
  }

  /** "computes on GPU 0, and has GPU 1 open". */
  static String act(List<Holder> holders, List<Gpu> gpus) {
    Map<Boolean, List<Gpu>> byUse =
        gpus.stream()
            .collect(
                Collectors.partitioningBy(
                    gpu ->
                        holders.stream()
                            .anyMatch(holder -> holder.computesOn().contains(gpu.id()))));
    List<Gpu> used = Objects.requireNonNull(byUse.get(true));
    List<Gpu> open = Objects.requireNonNull(byUse.get(false));
    String holding = "has " + Gpu.describe(open) + " open";
    return used.isEmpty()
        ? holding
        : "computes on " + Gpu.describe(used) + (open.isEmpty() ? "" : ", and " + holding);
  }

  /** "job 1 (ana) and job 2 (bo)". */
  static String titles(List<Job> jobs) {
    return Words.some(jobs.stream().map(Job::title).toList(), 3);
  }

  /** A sentence on whose work is exposed; empty if nobody's is. */
  static String exposure(List<Job> owners) {
    return owners.isEmpty() ? "" : "This exposes " + titles(owners) + ".";
  }
}
