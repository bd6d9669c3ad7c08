package gpuaudit.command.accept;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.audit.Reports;
import gpuaudit.host.Budget;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.report.Report;
import gpuaudit.output.JsonReport;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.scheduler.kubernetes.control.AuditPod;
import gpuaudit.scheduler.kubernetes.control.ClusterNode;
import gpuaudit.scheduler.kubernetes.control.Kubectl;
import gpuaudit.scheduler.kubernetes.control.PodCanaries;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * A node of a Kubernetes cluster under test.
 *
 * @param cluster what the cluster says of it
 * @param nonce random digits for the names of the canaries
 */
record KubernetesNode(
    ClusterNode cluster,
    Auditing auditing,
    Kubectl kubectl,
    PodCanaries.Options options,
    String nonce,
    Consumer<String> progress)
    implements TestedNode {
  /** A cloud's name for a node is often not its host name. Nodes in containers share a boot. */
  static ClusterNode here(Host host, Kubectl kubectl, Deadline deadline) throws IOException {
    if (!host.auditor().root()) {
      throw new IOException("the acceptance test needs root, or --node");
    }
    String boot = host.value(Path.of("/proc/sys/kernel/random/boot_id")).orElse("unknown");
    List<ClusterNode> found =
        ClusterNode.all(kubectl, deadline).stream()
            .filter(node -> node.bootId().equals(boot))
            .toList();
    return found.stream()
        .filter(
            node -> found.size() == 1 || node.name().equalsIgnoreCase(host.auditor().hostName()))
        .findFirst()
        .orElseThrow(
            () -> new IOException("this machine is no node of the cluster; name one with --node"));
  }

  static ClusterNode named(String name, Kubectl kubectl, Deadline deadline) throws IOException {
    return ClusterNode.all(kubectl, deadline).stream()
        .filter(node -> node.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new IOException("the cluster has no node " + name));
  }

  static Report throughPod(String name, Kubectl kubectl, ProbeMode probe, Deadline deadline)
      throws IOException {
    AuditPod pod = AuditPod.byNode(kubectl, deadline).get(name);
    if (pod == null || !pod.running()) {
      throw new IOException(
          "node " + name + " has no gpu-audit pod that runs; install the Helm chart");
    }
    long seconds = Math.max(1, Budget.PASS.of(deadline).millisLeft() / 1000);
    List<String> command = new ArrayList<>(pod.exec());
    command.addAll(
        List.of("gpu-audit", "scan", "--format=json", "--probe=" + probe, "--timeout=" + seconds));
    Command.Result result = kubectl.run(command, "", deadline);
    if (!result.finished() || result.out().isBlank()) {
      throw new IOException(result.complaint());
    }
    return JsonReport.parse(result.out().getBytes(UTF_8));
  }

  @Override
  public String name() {
    return cluster.name();
  }

  @Override
  public Report scan(Deadline deadline) throws IOException {
    Problem down = cluster.notReady().orElse(null);
    return down == null
        ? auditing.scan(deadline)
        : Reports.ofSilentNode(name(), Reports.time(LiveHost.local()), down);
  }

  @Override
  public CanarySource canaries(Deadline deadline) {
    return new PodCanaries(
        kubectl, cluster, options, nonce, Budget.CANARIES.of(deadline), progress);
  }
}
