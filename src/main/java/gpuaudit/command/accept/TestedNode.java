package gpuaudit.command.accept;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.audit.Scan;
import gpuaudit.host.Budget;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import gpuaudit.output.JsonReport;
import gpuaudit.scheduler.kubernetes.control.AuditPod;
import gpuaudit.scheduler.kubernetes.control.ClusterNode;
import gpuaudit.scheduler.kubernetes.control.Kubectl;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The Kubernetes node under test, and the way to audit it. */
public interface TestedNode {
  /** What to call it before the cluster has been asked. */
  String name();

  ClusterNode find(Deadline deadline) throws IOException;

  Report scan(Deadline deadline) throws IOException;

  /** The node that we run on. */
  record Here(Host host, Kubectl kubectl, Scan.Request request) implements TestedNode {
    @Override
    public String name() {
      return host.auditor().hostName();
    }

    /** A cloud's name for a node is often not its host name. Nodes in containers share a boot. */
    @Override
    public ClusterNode find(Deadline deadline) throws IOException {
      if (!host.auditor().root()) {
        throw new IOException("the acceptance test needs root, or --node");
      }
      String boot = host.value(Path.of("/proc/sys/kernel/random/boot_id")).orElse("unknown");
      List<ClusterNode> found =
          ClusterNode.all(kubectl, deadline).stream()
              .filter(node -> node.bootId().equals(boot))
              .toList();
      return found.stream()
          .filter(node -> found.size() == 1 || node.name().equalsIgnoreCase(name()))
          .findFirst()
          .orElseThrow(
              () ->
                  new IOException("this machine is no node of the cluster; name one with --node"));
    }

    @Override
    public Report scan(Deadline deadline) {
      return Scan.run(host, request, deadline).report();
    }
  }

  /** Any node, through the Helm chart's pod on it. */
  record ThroughPod(String name, Kubectl kubectl, ProbeMode probe) implements TestedNode {
    @Override
    public ClusterNode find(Deadline deadline) throws IOException {
      return ClusterNode.all(kubectl, deadline).stream()
          .filter(node -> node.name().equals(name))
          .findFirst()
          .orElseThrow(() -> new IOException("the cluster has no node " + name));
    }

    @Override
    public Report scan(Deadline deadline) throws IOException {
      AuditPod pod = AuditPod.byNode(kubectl, deadline).get(name);
      if (pod == null || !pod.running()) {
        throw new IOException(
            "node " + name + " has no gpu-audit pod that runs; install the Helm chart");
      }
      long seconds = Math.max(1, Budget.PASS.of(deadline).millisLeft() / 1000);
      List<String> command = new ArrayList<>(pod.exec());
      command.addAll(
          List.of(
              "gpu-audit", "scan", "--format=json", "--probe=" + probe, "--timeout=" + seconds));
      Command.Result result = kubectl.run(command, "", deadline);
      if (!result.finished() || result.out().isBlank()) {
        throw new IOException(result.complaint());
      }
      return JsonReport.parse(result.out().getBytes(UTF_8));
    }
  }
}
