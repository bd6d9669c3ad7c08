package gpuaudit.command.accept;

import gpuaudit.audit.Devices;
import gpuaudit.audit.Reports;
import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.command.health.HealthState;
import gpuaudit.command.health.Trial;
import gpuaudit.command.monitor.ProofFile;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import gpuaudit.output.Safe;
import gpuaudit.scheduler.Drainer;
import gpuaudit.scheduler.canary.Submitter;
import gpuaudit.scheduler.kubernetes.control.ClusterNode;
import gpuaudit.scheduler.kubernetes.control.Kubectl;
import gpuaudit.scheduler.kubernetes.control.PodCanaries;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "accept",
    description =
        "Submit canary jobs to this node and audit them: the acceptance test of a new node.")
public final class AcceptCommand implements Subcommand {

  @Option(
      names = "--as",
      paramLabel = "USER",
      description =
          "The ordinary user who submits the canaries. Under Kubernetes it is optional, and kubectl"
              + " impersonates that user.")
  private @Nullable String user;

  @Mixin private CanaryOptions canaries = new CanaryOptions();

  @Parameters(
      paramLabel = "SUBMIT_ARG",
      description = "After --, more arguments for the submit command, such as --account=ops.")
  private List<String> extra = new ArrayList<>();

  @Option(names = "--dry-run", description = "Print the plan, and submit nothing.")
  private boolean dryRun;

  @Mixin private PodOptions pods = new PodOptions();
  @Mixin private HostOption live = new HostOption();
  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.OPEN);
  @Mixin private OutputOptions output = new OutputOptions(audit::reportGroup);
  @Mixin private Timeout timeout = new Timeout(600);

  @Override
  public int run(Terminal terminal) throws IOException {
    Deadline deadline = timeout.deadline();
    if (canaries.launcher != null && (canaries.quick || canaries.launcher.isBlank())) {
      throw new IOException("--launcher needs a command, and a whole test rather than --quick");
    }
    Optional<PodCanaries.Options> ofPods = pods.canaries(user);
    if (ofPods.isPresent()) {
      return withPods(ofPods.get(), deadline, terminal);
    }
    if (user == null) {
      throw new IOException("name who submits with --as USER or, under Kubernetes, an --image");
    }
    return withJobs(user, deadline, terminal);
  }

  private int withJobs(String name, Deadline deadline, Terminal terminal) throws IOException {
    Host host = live.host();
    Scan.Request scan = audit.request(live.node(), Scope.NODE, output.detail(), deadline);
    TestedNode.Auditing auditing = here(host, scan, terminal);
    Function<@Nullable String, Accept> within =
        reservation -> {
          Submitter.Options options =
              new Submitter.Options(name, canaries.partition, reservation, extra);
          return accept(
              new TestedNode.Batch(host, options, canaries.launcher, auditing), deadline, terminal);
        };
    HealthLink node = new HealthLink(host, scan.settings(), terminal::say);
    Optional<Drainer> drained =
        canaries.reservation == null ? node.ifDrainedByUs(deadline) : Optional.empty();
    if (dryRun) {
      Devices devices = Devices.find(host, scan.settings(), deadline);
      if (drained.isPresent()) {
        terminal.print(
            "gpu-audit has drained the node, so the test would reserve it, and drain it again"
                + " afterwards.\n");
      }
      Accept accept = within.apply(canaries.reservation);
      return print(
          accept.dryRun(devices.inventory(), devices.schedulers(), drained.isEmpty()), terminal);
    }
    Report report;
    try (Trial trial =
        drained.isEmpty()
            ? null
            : Trial.begin(drained.get(), name, HealthState.onDisk(), deadline, terminal::say)
                .orElse(null)) {
      String reservation = trial == null ? canaries.reservation : trial.reservation();
      report = within.apply(reservation).run(() -> Reports.time(host));
    } catch (IOException e) {
      report = Reports.ofFailure(host, Accept.failure(e));
    }
    node.tell(report);
    return output.emit(report, terminal);
  }

  private int withPods(PodCanaries.Options options, Deadline deadline, Terminal terminal)
      throws IOException {
    if (canaries.partition != null || canaries.reservation != null || canaries.launcher != null) {
      throw new IOException(
          "Kubernetes has no partitions or reservations, and takes no --launcher");
    }
    LiveHost local = LiveHost.local();
    Kubectl kubectl = Kubectl.find(local, pods.kubectl()).with(extra);
    String name = pods.node();
    TestedNode.Auditing auditing = auditing(name, kubectl, deadline, terminal);
    ClusterNode cluster;
    try {
      cluster =
          name == null
              ? KubernetesNode.here(live.host(), kubectl, deadline)
              : KubernetesNode.named(name, kubectl, deadline);
    } catch (IOException e) {
      if (dryRun) {
        throw e;
      }
      String silent = name == null ? live.host().auditor().hostName() : name;
      return output.emit(
          Reports.ofSilentNode(silent, Reports.time(local), Accept.failure(e)), terminal);
    }
    String nonce = local.auditor().nonce().substring(8);
    TestedNode node = new KubernetesNode(cluster, auditing, kubectl, options, nonce, terminal::say);
    Accept accept = accept(node, deadline, terminal);
    if (dryRun) {
      Evidence seen = node.scan(deadline).evidence();
      return print(accept.dryRun(seen.inventory(), seen.schedulers(), true), terminal);
    }
    return output.emit(accept.run(() -> Reports.time(local)), terminal);
  }

  private TestedNode.Auditing auditing(
      @Nullable String name, Kubectl kubectl, Deadline deadline, Terminal terminal)
      throws IOException {
    if (name != null) {
      ProbeMode probe = audit.probeForAnotherNode();
      return limit -> KubernetesNode.throughPod(name, kubectl, probe, limit);
    }
    return here(
        live.host(), audit.request(live.node(), Scope.NODE, output.detail(), deadline), terminal);
  }

  private static TestedNode.Auditing here(Host host, Scan.Request request, Terminal terminal) {
    return limit ->
        new ProofFile().scan(host, request, Scan.Earlier.nothing(host), limit, terminal::say);
  }

  private Accept accept(TestedNode node, Deadline deadline, Terminal terminal) {
    return new Accept(node, canaries.quick, canaries.patience(), deadline, terminal::say);
  }

  private static int print(List<String> lines, Terminal terminal) {
    lines.forEach(line -> terminal.print(Safe.text(line) + "\n"));
    return 0;
  }
}
