package gpuaudit.scheduler.kubernetes.control;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Problem;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A pod of the Helm chart's DaemonSet. */
public record AuditPod(String namespace, String name, boolean running) {
  public static final String CONTAINER = "gpu-audit";
  private static final String SELECTOR = "app.kubernetes.io/name=gpu-audit";

  /**
   * By node. Anyone can give a pod our label, and would then answer for its node. So only one with
   * the host's processes counts, which a tenant can't have without having the node.
   */
  public static Map<String, AuditPod> byNode(Kubectl kubectl, Deadline deadline)
      throws IOException {
    Map<String, AuditPod> pods = new TreeMap<>();
    for (List<String> row :
        kubectl.table(
            deadline,
            List.of("pods", "--all-namespaces", "--selector=" + SELECTOR),
            ".spec.nodeName",
            ".spec.hostPID",
            ".metadata.namespace",
            ".metadata.name",
            ".status.containerStatuses[?(@.name==\"" + CONTAINER + "\")].state.running.startedAt",
            ".metadata.deletionTimestamp")) {
      if (!row.get(0).isEmpty() && row.get(1).equals("true")) {
        pods.merge(
            row.get(0),
            new AuditPod(row.get(2), row.get(3), !row.get(4).isEmpty() && row.get(5).isEmpty()),
            (one, other) -> one.running ? one : other);
      }
    }
    return pods;
  }

  /** Why a node can't be audited, if this is all the pod that it has. */
  public static Problem missing(@Nullable AuditPod pod) {
    return pod == null
        ? Problem.onNode(
            Cause.UNREACHABLE,
            "It has no gpu-audit pod.",
            "Install the Helm chart, and see that its gpuNodeLabels or nodeSelector fit this node.")
        : Problem.onNode(
            Cause.UNREACHABLE,
            "Its gpu-audit pod is not running.",
            "See why with `kubectl -n %s describe pod %s`.".formatted(pod.namespace, pod.name));
  }

  /** kubectl's arguments, up to the command. */
  public List<String> exec() {
    return List.of("exec", "--namespace=" + namespace, name, "--container=" + CONTAINER, "--");
  }
}
