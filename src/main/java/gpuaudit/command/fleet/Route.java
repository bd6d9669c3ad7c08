package gpuaudit.command.fleet;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.Self;
import gpuaudit.model.evidence.Problem;
import gpuaudit.scheduler.kubernetes.control.AuditPod;
import gpuaudit.scheduler.kubernetes.control.ClusterNode;
import gpuaudit.scheduler.kubernetes.control.Kubectl;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * How ClusterShell gets to the nodes: by logging in, or through kubectl on this machine.
 *
 * @param nodes each node, by the name that clush is given for it
 * @param cutOff the nodes that there is no way to
 * @param command what runs gpu-audit, as clush takes it
 */
record Route(
    Map<String, String> nodes, Map<String, Problem> cutOff, String command, boolean byKubectl) {

  static Route of(Host host, FleetRun.Plan plan, Deadline deadline) throws IOException {
    Deadline listing = Budget.NODE_LIST.of(deadline);
    Route route =
        plan.kube() == null
            ? ofLogins(host, plan, listing)
            : ofCluster(host, plan, plan.kube(), listing);
    if (route.nodes.isEmpty() && route.cutOff.isEmpty()) {
      throw new IOException("that selects no node");
    }
    return route;
  }

  private static Route ofLogins(Host host, FleetRun.Plan plan, Deadline deadline)
      throws IOException {
    Map<String, String> nodes = new LinkedHashMap<>();
    Clush.nodes(host, plan.selection(), deadline).forEach(node -> nodes.put(node, node));
    return new Route(nodes, Map.of(), plan.command(), false);
  }

  /** A node that offers GPUs and has no pod of ours is in the report too, as unknown. */
  private static Route ofCluster(
      Host host, FleetRun.Plan plan, FleetRun.Kube kube, Deadline deadline) throws IOException {
    Kubectl kubectl = Kubectl.find(host, kube.options());
    Map<String, AuditPod> pods = AuditPod.byNode(kubectl, deadline);
    List<String> selection = new ArrayList<>(plan.selection());
    if (kube.everyNode()) {
      Set<String> all = new TreeSet<>(pods.keySet());
      ClusterNode.all(kubectl, deadline).stream()
          .filter(node -> !node.offers().isEmpty())
          .forEach(node -> all.add(node.name()));
      if (all.isEmpty()) {
        throw new IOException("no node of the cluster offers a GPU or has a gpu-audit pod");
      }
      selection.addAll(0, all);
    }
    Map<String, String> nodes = new LinkedHashMap<>();
    Map<String, Problem> cutOff = new LinkedHashMap<>();
    for (String node : Clush.nodes(host, selection, deadline)) {
      AuditPod pod = pods.get(node);
      if (pod == null || !pod.running()) {
        cutOff.put(node, AuditPod.missing(pod));
      } else {
        nodes.put(kube.image() == null ? pod.namespace() + "." + pod.name() : node, node);
      }
    }
    // The exec worker puts the name for %h, and % for %%. The pod can't reach the API server, so
    // an acceptance test runs here.
    String command =
        kube.image() != null
            ? forWorker(List.of(Self.installed("bin/gpu-audit").toString()))
            : "pod=%h; "
                + forWorker(kubectl.words())
                + " exec --namespace=${pod%%%%.*} ${pod#*.} --container="
                + AuditPod.CONTAINER
                + " -- "
                + plan.command().replace("%", "%%");
    return new Route(nodes, cutOff, command, true);
  }

  /** The whole of a node's command. */
  String command(List<String> arguments) {
    return command + " " + (byKubectl ? forWorker(arguments) : quoted(arguments));
  }

  private static String forWorker(List<String> words) {
    return quoted(words).replace("%", "%%");
  }

  private static String quoted(List<String> words) {
    return words.stream()
        .map(word -> word.matches("[\\w=./,-]+") ? word : "'" + word.replace("'", "'\\''") + "'")
        .collect(Collectors.joining(" "));
  }
}
