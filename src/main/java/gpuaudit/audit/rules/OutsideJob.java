package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** {@code outside-job}: a person's process outside every job can open a GPU. */
final class OutsideJob {
  private OutsideJob() {}

  static List<Finding> findings(NodeReach facts) {
    // Those that already have a GPU open are in the graver finding.
    Set<Integer> holders =
        facts.evidence().holders().stream()
            .filter(holder -> ForeignHolder.accuses(facts, holder))
            .map(Holder::pid)
            .collect(Collectors.toSet());
    List<PlaceReach> open =
        facts.outsiders().stream()
            .filter(place -> !holders.containsAll(place.place().pids()))
            .filter(place -> !reached(facts, List.of(place)).isEmpty())
            .toList();
    return Lists.grouped(open, it -> it.place().user() + " " + it.place().where()).values().stream()
        .map(places -> Outsider.unlessInDoubt(facts, finding(facts, places, holders)))
        .toList();
  }

  private static Finding finding(NodeReach facts, List<PlaceReach> places, Set<Integer> holders) {
    Place first = places.get(0).place();
    Origin origin =
        places.stream()
            .flatMap(place -> Stream.ofNullable(place.place().origin()))
            .min(Comparator.naturalOrder())
            .orElse(Origin.UNKNOWN_ORIGIN);
    List<Gpu> gpus = reached(facts, places);
    List<Integer> pids =
        NodeReach.pids(places).stream().filter(pid -> !holders.contains(pid)).toList();
    List<Job> exposed = facts.ownersOf(gpus, null);
    return Finding.of(Rule.OUTSIDE_JOB, origin.cause())
        .user(first.user())
        .pids(pids)
        .gpus(gpus)
        .nodes(NodeReach.nodesOf(gpus, places))
        .evidence(Witness.of(places, NodeReach.nodesOf(gpus, places)))
        .exposes(exposed)
        .saying(
            Words.sentences(
                "%s can open %s from %s outside every job, in %s. Process %s %s."
                    .formatted(
                        Words.capital(Outsider.title(facts, pids.get(0), first.user())),
                        Gpu.describe(gpus),
                        Words.count(pids.size(), "process"),
                        first.where(),
                        pids.get(0),
                        origin.story()),
                Witness.exposure(exposed)),
            Outsider.fix(facts, pids.get(0), origin));
  }

  static List<Gpu> reached(NodeReach facts, List<PlaceReach> places) {
    return facts.gpusWhere(
        gpu -> places.stream().anyMatch(place -> place.reaches(gpu) == Decision.ALLOW));
  }
}
