package gpuaudit.rules;

import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.Holder;
import gpuaudit.model.Job;
import gpuaudit.model.Origin;
import gpuaudit.model.Place;
import gpuaudit.model.Rule;
import gpuaudit.model.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code outside-job}: an ordinary user's process outside every job can open a GPU. */
final class OutsideJob {
  private OutsideJob() {}

  static List<Finding> findings(Facts facts) {
    // Those that already have a GPU open are in the graver finding.
    Set<Integer> holders =
        facts.evidence().holders().stream()
            .filter(holder -> !ForeignHolder.foreignNodes(facts, holder).isEmpty())
            .map(Holder::pid)
            .collect(Collectors.toSet());
    Map<String, List<PlaceReach>> byUserAndCgroup = new LinkedHashMap<>();
    for (PlaceReach place : facts.outsiders()) {
      if (!holders.containsAll(place.place().pids()) && !reached(facts, List.of(place)).isEmpty()) {
        byUserAndCgroup
            .computeIfAbsent(
                place.place().user() + " " + place.place().where(), key -> new ArrayList<>())
            .add(place);
      }
    }
    return byUserAndCgroup.values().stream()
        .map(places -> finding(facts, places, holders))
        .toList();
  }

  private static Finding finding(Facts facts, List<PlaceReach> places, Set<Integer> holders) {
    Place first = places.get(0).place();
    Origin origin =
        places.stream()
            .flatMap(place -> Stream.ofNullable(place.place().origin()))
            .min(Comparator.naturalOrder())
            .orElse(Origin.UNKNOWN_ORIGIN);
    List<Gpu> gpus = reached(facts, places);
    List<Integer> pids = Facts.pids(places).stream().filter(pid -> !holders.contains(pid)).toList();
    List<Job> exposed = facts.ownersOf(gpus, null);
    return Finding.of(Rule.OUTSIDE_JOB, origin.toString())
        .user(first.user())
        .pids(pids)
        .gpus(gpus)
        .nodes(Facts.nodesOf(gpus))
        .evidence(Witness.of(places, Facts.nodesOf(gpus)))
        .exposes(exposed)
        .saying(
            "User "
                + first.user()
                + " can open "
                + Gpu.describe(gpus)
                + " from "
                + Words.count(pids.size(), "process")
                + " outside every job, in "
                + first.where()
                + ". Process "
                + pids.get(0)
                + " "
                + origin.story()
                + "."
                + Facts.exposure(exposed),
            origin.fix());
  }

  private static List<Gpu> reached(Facts facts, List<PlaceReach> places) {
    return facts.gpus().stream()
        .filter(gpu -> places.stream().anyMatch(place -> place.reaches(gpu) == Answer.ALLOW))
        .toList();
  }
}
