package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.settings.Vouching;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Says what an unattended audit holds against the admin whom this scan leaves out. */
public final class SparedAdmins {
  private SparedAdmins() {}

  /** One for each such user who has a GPU open, or can open one, and is in no finding. */
  public static List<String> notes(Evidence evidence, List<Finding> findings) {
    Map<String, List<ProcessGroup>> byUser =
        evidence.processes().stream()
            .filter(group -> group.classification().basis() == Basis.ADMIN)
            .filter(
                group ->
                    findings.stream()
                        .noneMatch(
                            finding ->
                                finding.rule() == Rule.FOREIGN_HOLDER
                                    && group.user().equals(finding.user())))
            .collect(Collectors.groupingBy(ProcessGroup::user, TreeMap::new, Collectors.toList()));
    if (byUser.isEmpty()) {
      return List.of();
    }
    NodeReach facts = new NodeReach(evidence);
    List<String> notes = new ArrayList<>();
    byUser.forEach(
        (user, groups) ->
            charge(facts, groups)
                .ifPresent(
                    charge ->
                        notes.add(
                            "User %s runs this scan, and is left out of it. %s %s"
                                .formatted(
                                    user, charge, Settings.Exempt.advice(Vouching.user(user))))));
    return notes;
  }

  private static Optional<String> charge(NodeReach facts, List<ProcessGroup> groups) {
    Set<Integer> pids =
        groups.stream().flatMap(group -> group.pids().stream()).collect(Collectors.toSet());
    List<Holder> holders =
        facts.evidence().holders().stream().filter(holder -> pids.contains(holder.pid())).toList();
    if (!holders.isEmpty()) {
      boolean scheduled = groups.get(0).classification().origin() != null;
      List<Gpu> held = facts.gpusBehind(Holder.nodesOf(holders));
      return Optional.of(
          "That user's process %s (%s) %s%s"
              .formatted(
                  holders.get(0).pid(),
                  holders.get(0).name(),
                  Witness.act(holders, held),
                  unattended(scheduled ? Rule.FOREIGN_HOLDER : Rule.UNVERIFIED)));
    }
    List<Gpu> reached =
        OutsideJob.reached(
            facts,
            facts.outsideJobs().stream()
                .filter(place -> pids.contains(place.place().pids().get(0)))
                .filter(
                    place ->
                        facts
                            .classOf(place)
                            .filter(Classification::wouldAnswerForItsReach)
                            .isPresent())
                .toList());
    return reached.isEmpty()
        ? Optional.empty()
        : Optional.of("That user can open " + Gpu.describe(reached) + unattended(Rule.OUTSIDE_JOB));
  }

  private static String unattended(Rule rule) {
    return ", which an unattended `check` reports as %s (%s)."
        .formatted(rule, rule.severity().status());
  }
}
