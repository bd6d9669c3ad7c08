package gpuaudit.command.fleet;

import gpuaudit.command.accept.CanaryOptions;
import gpuaudit.command.accept.PodChoices;
import gpuaudit.command.fleet.merge.FleetFormats;
import gpuaudit.command.history.HistoryFormats;
import gpuaudit.command.history.HistoryOptions;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.Verbose;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Status;
import gpuaudit.output.Format;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Stack;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

@Command(
    name = "fleet",
    description = "Run the audit on many nodes through ClusterShell, and merge the results.")
public final class FleetCommand implements Subcommand {

  @Mixin private ClushOptions clush = new ClushOptions();

  @Option(
      names = "--kube",
      description =
          "Go through `kubectl exec`, to the Helm chart's pods. Without -w, to every GPU node.")
  private boolean kube;

  @Option(names = "--context", paramLabel = "NAME", description = "With --kube, kubectl's context.")
  private @Nullable String context;

  @Option(
      names = "--image",
      paramLabel = "IMAGE",
      description = "With --kube --accept, as for accept.")
  private @Nullable String image;

  @Option(
      names = "--command",
      paramLabel = "COMMAND",
      description =
          "How a node's shell runs gpu-audit, such as 'sudo -n gpu-audit' (default"
              + " ${DEFAULT-VALUE}).")
  private String command = "gpu-audit";

  @Option(
      names = "--probe",
      paramLabel = "open|access|none",
      description = "As for scan (default ${DEFAULT-VALUE}).")
  private ProbeMode probe = ProbeMode.ACCESS;

  @Option(
      names = "--node-timeout",
      paramLabel = "SECONDS",
      converter = Timeout.Converter.class,
      description =
          "Each node's own --timeout (default 30, or with --accept all the time there is).")
  private Timeout.@Nullable Span nodeTimeout;

  @Option(
      names = "--accept",
      description = "Run the acceptance test on each node. Needs --as, or with --kube an --image.")
  private boolean accept;

  @Option(names = "--as", paramLabel = "USER", description = "As for accept.")
  private @Nullable String user;

  @Mixin private CanaryOptions canaries = new CanaryOptions();
  @Mixin private PodChoices pods = new PodChoices();

  @Option(
      names = "--doctor",
      description = "Don't audit; run doctor on each node, and compare their versions and configs.")
  private boolean doctor;

  @Option(
      names = "--node-arg",
      parameterConsumer = Verbatim.class,
      paramLabel = "ARG",
      description =
          "One more argument for each node's command, such as --node-arg=--exempt-group=ops.")
  private List<String> nodeArguments = new ArrayList<>();

  @Option(
      names = "--keep",
      paramLabel = "DIR",
      description = "Save each node's report there, as NODE.json.")
  private @Nullable Path keep;

  @Option(
      names = "--history",
      description = "Don't audit; ask each node's history. Takes the next seven.")
  private boolean history;

  @Mixin private HistoryOptions asked = new HistoryOptions();

  @Option(names = "--of-user", paramLabel = "NAME", description = "As --user is for history.")
  private @Nullable String ofUser;

  @Mixin private Verbose verbose = new Verbose();
  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Timeout timeout = new Timeout(600);

  /** Takes the next word even if it is one of our own options. */
  static final class Verbatim implements IParameterConsumer {
    @Override
    public void consumeParameters(Stack<String> words, ArgSpec option, CommandSpec command) {
      if (words.isEmpty()) {
        throw new ParameterException(command.commandLine(), "--node-arg needs an argument");
      }
      option.<List<String>>getValue().add(words.pop());
    }
  }

  @Override
  public int run(Terminal terminal) throws IOException {
    if (!kube && (context != null || image != null)) {
      throw new IOException("--context and --image need --kube");
    }
    if (kube ? accept != (image != null) || (user != null && !accept) : accept != (user != null)) {
      throw new IOException(
          "--accept and " + (kube ? "--image IMAGE" : "--as USER") + " go together");
    }
    if (!kube && !clush.namesNodes()) {
      throw new IOException("name the nodes with -w, -g or -a, or use --kube");
    }
    if (history ? accept || keep != null : asked.isGiven() || ofUser != null) {
      throw new IOException(
          history
              ? "--history takes no --accept or --keep"
              : "a job, GPU, user or time needs --history");
    }
    List<String> ofAccept = Lists.concat(canaries.arguments(), pods.arguments());
    if (!accept && !ofAccept.isEmpty()) {
      throw new IOException(ofAccept.get(0).replaceFirst("=.*", "") + " needs --accept");
    }
    if (doctor
        && (accept
            || history
            || keep != null
            || output.writes(Format.HTML)
            || output.writes(Format.JUNIT)
            || output.writes(Format.PROMETHEUS))) {
      throw new IOException(
          "--doctor comes as text or json, and takes no --accept, --history or --keep");
    }
    List<String> kubectl = context == null ? List.of() : List.of("--context=" + context);
    FleetRun.Plan plan =
        new FleetRun.Plan(
            clush.selection(),
            clush.options(),
            command,
            probe,
            nodeTimeout == null ? null : nodeTimeout.duration(),
            user,
            Lists.concat(ofAccept, nodeArguments),
            keep,
            kube ? new FleetRun.Kube(kubectl, !clush.namesNodes(), image) : null);
    if (doctor) {
      return output.emit(FleetCheckup.of(LiveHost.local(), plan, timeout.deadline()), terminal);
    }
    if (history) {
      HistoryFormats.check(output);
      LiveHost local = LiveHost.local();
      if (clush.login() != null && ofUser == null) {
        terminal.say(
            "--user names the ssh login; for the jobs of "
                + clush.login()
                + ", give --of-user instead");
      }
      FleetHistory nodes = new FleetHistory(local, plan, asked.question(ofUser, local));
      return asked.wantsSummary()
          ? asked.emit(
              nodes.summary(timeout.deadline()), output, local.zone(), verbose.isOn(), terminal)
          : output.emit(
              new HistoryFormats(nodes.timelines(timeout.deadline()), local.zone(), verbose.isOn()),
              terminal);
    }
    Progress progress = new Progress(terminal::say, Terminal.isTerminal(2));
    FleetRun.Result result = FleetRun.run(LiveHost.local(), plan, timeout.deadline(), progress);
    int code = output.emit(new FleetFormats(result.report()), terminal);
    return result.allKept() || code != 0 ? code : Status.UNKNOWN.exitCode();
  }
}
