package gpuaudit.scheduler.kubernetes.control;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.Deadline;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Problem;
import gpuaudit.scheduler.container.Runtimes;
import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * A node of the cluster, and the GPUs that it offers.
 *
 * @param bootId as in /proc/sys/kernel/random/boot_id there
 * @param offers one has a count of 0 if its plugin is down
 * @param handlers those of its container runtime; none if that is too old to say
 */
public record ClusterNode(
    String name, String bootId, boolean ready, List<Offer> offers, List<String> handlers) {
  private static final List<String> GPU_RESOURCES =
      List.of(
          "*/gpu", "*/gpu.shared", "nvidia.com/mig-*", "gpu.intel.com/i915", "gpu.intel.com/xe");

  public static List<ClusterNode> all(Kubectl kubectl, Deadline deadline) throws IOException {
    List<List<String>> rows =
        kubectl.table(
            deadline,
            List.of("nodes"),
            ".metadata.name",
            ".status.nodeInfo.bootID",
            ".status.conditions[?(@.type==\"Ready\")].status",
            ".status.allocatable",
            ".status.runtimeHandlers[*].name");
    Map<String, Map<String, Integer>> claimable = claimable(kubectl, deadline);
    List<ClusterNode> nodes = new ArrayList<>();
    for (List<String> row : rows) {
      List<Offer> offers = new ArrayList<>();
      JsonNode allocatable = Json.parse(row.get(3).isEmpty() ? "{}" : row.get(3), "kubectl get");
      for (Map.Entry<String, JsonNode> resource : allocatable.properties()) {
        if (Glob.any(GPU_RESOURCES, resource.getKey())) {
          // A quantity of a thousand is written 1k.
          String count = resource.getValue().asText().replace("k", "000");
          offers.add(
              new Offer(
                  resource.getKey(),
                  false,
                  count.matches("\\d{1,9}") ? Integer.parseInt(count) : 0));
        }
      }
      claimable
          .getOrDefault(row.get(0), Map.of())
          .forEach((driver, count) -> offers.add(new Offer(driver, true, count)));
      nodes.add(
          new ClusterNode(
              row.get(0),
              row.get(1),
              row.get(2).equals("True"),
              offers,
              Words.split(row.get(4), ' ')));
    }
    return nodes;
  }

  /** By node, the devices of each DRA driver for GPUs. Its device class has the same name. */
  private static Map<String, Map<String, Integer>> claimable(Kubectl kubectl, Deadline deadline)
      throws IOException {
    Map<String, Map<String, Integer>> found = new TreeMap<>();
    if (!kubectl
        .run(List.of("api-versions"), "", deadline)
        .outOrThrow()
        .contains("resource.k8s.io/")) {
      return found;
    }
    for (List<String> row :
        kubectl.table(
            deadline,
            List.of("resourceslices"),
            ".spec.nodeName",
            ".spec.driver",
            ".spec.devices[*].name")) {
      if (row.get(1).startsWith("gpu.")) {
        found
            .computeIfAbsent(row.get(0), node -> new TreeMap<>())
            .merge(row.get(1), Words.split(row.get(2), ' ').size(), Integer::sum);
      }
    }
    return found;
  }

  /** The runtime classes that can start a pod here, each with its handler. */
  SortedMap<String, String> runtimeClasses(Kubectl kubectl, Deadline deadline) throws IOException {
    SortedMap<String, String> classes = new TreeMap<>();
    for (List<String> row :
        kubectl.table(deadline, List.of("runtimeclasses"), ".metadata.name", ".handler")) {
      if (handlers.isEmpty() ? Runtimes.isNvidias(row.get(1)) : handlers.contains(row.get(1))) {
        classes.put(row.get(0), row.get(1));
      }
    }
    return classes;
  }

  public Optional<Problem> notReady() {
    return ready
        ? Optional.empty()
        : Optional.of(
            Problem.onNode(
                Cause.NODE_UNAVAILABLE,
                "Node " + name + " is not ready.",
                "See why with `kubectl describe node " + name + "`."));
  }
}
