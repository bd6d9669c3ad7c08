package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** {@code policy-mismatch}: the decoded policy and the kernel disagree, so something is unseen. */
final class PolicyMismatch {
  private PolicyMismatch() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    List<String> all = NodeReach.nodesOf(facts.gpus());
    for (JobReach job : facts.jobs()) {
      Set<String> found = new HashSet<>();
      job.places().forEach(place -> place.addDisputed(all, found));
      List<String> disputed =
          found.isEmpty() ? List.of() : all.stream().filter(found::contains).toList();
      for (Decision kernel : List.of(Decision.ALLOW, Decision.DENY)) {
        List<String> nodes =
            disputed.stream()
                .filter(
                    node -> job.places().stream().anyMatch(place -> differs(place, node, kernel)))
                .toList();
        if (!nodes.isEmpty()) {
          findings.add(finding(facts, job, nodes, kernel));
        }
      }
    }
    return findings;
  }

  private static boolean differs(PlaceReach place, String node, Decision kernel) {
    for (Access way : Access.OPENS) {
      if (place.kernel(node, way) == kernel
          && place.policy(node, way) == Decision.of(kernel == Decision.DENY)) {
        return true;
      }
    }
    return false;
  }

  private static Finding finding(
      NodeReach facts, JobReach job, List<String> nodes, Decision kernel) {
    List<PlaceReach> places =
        job.placesWhere(place -> nodes.stream().anyMatch(node -> differs(place, node, kernel)));
    boolean looser = kernel == Decision.ALLOW;
    return Finding.of(Rule.POLICY_MISMATCH, looser ? Cause.KERNEL_ALLOWS : Cause.KERNEL_DENIES)
        .job(job.job())
        .pids(NodeReach.pids(places))
        .gpus(facts.gpusBehind(nodes))
        .nodes(nodes)
        .evidence(Witness.of(places, nodes))
        .saying(
            "The policy of "
                + job.job().title()
                + (looser ? " denies " : " allows ")
                + Words.some(nodes, 3)
                + ", but the kernel "
                + (looser ? "allows" : "denies")
                + " it.",
            "The probe's answer is the one that counts. Look for a tool that keeps rewriting the"
                + " policy, a security module, or a devices hierarchy that is not mounted here.");
  }
}
