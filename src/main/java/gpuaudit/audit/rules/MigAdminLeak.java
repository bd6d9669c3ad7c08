package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;

/** {@code mig-admin-leak}: a job that is not root's can create and destroy MIG instances. */
final class MigAdminLeak {
  private MigAdminLeak() {}

  static List<Finding> findings(NodeReach facts) {
    List<Finding> findings = new ArrayList<>();
    for (String node : facts.nodes(DeviceNode.Role.MIG_ADMIN)) {
      for (JobReach job : facts.jobs()) {
        List<PlaceReach> places =
            job.placesWhere(
                place ->
                    place.place().credentials().uid() != 0
                        && place.reaches(node) == Decision.ALLOW
                        && reachesACard(facts, place));
        if (!places.isEmpty()) {
          findings.add(
              Finding.of(Rule.MIG_ADMIN_LEAK, Cause.MIG_CONFIG_OPEN)
                  .job(job.job())
                  .pids(NodeReach.pids(places))
                  .nodes(List.of(node))
                  .evidence(Witness.of(places, List.of(node)))
                  .saying(
                      "%s can open %s (mode %s), and so create and destroy MIG instances."
                          .formatted(
                              Words.capital(job.job().title()),
                              node,
                              places.get(0).node(node).mode()),
                      String.format(
                          "Run `setfacl -b %s; chown root:root %s; chmod 0400 %s`, and remove the"
                              + " udev rule or script that widened it.",
                          node, node, node)));
        }
      }
    }
    return findings;
  }

  /** The driver lets a process change only a GPU that it has open. One with no instance counts. */
  private static boolean reachesACard(NodeReach facts, PlaceReach place) {
    return facts.nodes(DeviceNode.Role.GPU).stream()
        .anyMatch(node -> node.startsWith("/dev/nvidia") && place.reachesAfterReset(node));
  }
}
