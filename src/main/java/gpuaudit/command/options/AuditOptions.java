package gpuaudit.command.options;

import gpuaudit.audit.Reports;
import gpuaudit.audit.Scan;
import gpuaudit.audit.SiteConfig;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.audit.config.ConfigFile;
import gpuaudit.command.monitor.Monitor;
import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that audits. */
public final class AuditOptions {
  public static final String GPU_HELP =
      "A number from `gpu-audit devices`, a PCI address, a UUID or a device node.";

  @Option(
      names = "--probe",
      paramLabel = "open|access|none",
      description =
          "How to test reach: a real open() where that is safe, only faccessat2(), which never"
              + " wakes a GPU, or not at all (default ${DEFAULT-VALUE}).")
  private ProbeMode probe;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Use this instead of /etc/gpu-audit/config.yaml.")
  private @Nullable Path config;

  @Option(
      names = "--exempt-user",
      paramLabel = "USER",
      split = ",",
      description = "Staff whose processes outside jobs are no finding.")
  private List<String> users = new ArrayList<>();

  @Option(
      names = "--exempt-group",
      paramLabel = "GROUP",
      split = ",",
      description = "The same for every member of a group.")
  private List<String> groups = new ArrayList<>();

  private Settings last = Settings.DEFAULT;

  public AuditOptions(ProbeMode probe) {
    this.probe = probe;
  }

  /** For a scan that runs elsewhere, under the config that it finds there. */
  public ProbeMode probeForAnotherNode() throws IOException {
    if (config != null || !users.isEmpty() || !groups.isEmpty()) {
      throw new IOException("with --node, the config and the exemptions are the Helm chart's");
    }
    return probe;
  }

  public Scan.Request request(
      ReplayOption.Node node, Scope scope, Scan.Detail detail, Deadline deadline)
      throws IOException {
    Settings settings = settings(node, config, deadline);
    last = node.captured() == null ? settings : Settings.DEFAULT;
    // A replay has only the probes that were made.
    ProbeMode mode =
        node.captured() == null || probe == ProbeMode.NONE ? probe : node.captured().probe();
    return new Scan.Request(scope, mode, settings.exempting(users, groups), detail);
  }

  /** The audit of {@code check} and the hooks. Nothing if an earlier run is still going. */
  public Optional<Report> unattended(
      ReplayOption.Node node,
      Scan.Detail detail,
      boolean useCache,
      Deadline deadline,
      Terminal terminal) {
    try {
      return new Monitor(node.host(), useCache, terminal::say)
          .audit(request(node, Scope.NODE, detail, deadline), Monitor.Occasion.SINGLE, deadline);
    } catch (IOException e) {
      return Optional.of(badConfig(node.host(), e));
    }
  }

  /** The live node's config, as the last {@link #request} read it. */
  public Settings lastSettings() {
    return last;
  }

  public @Nullable String reportGroup() {
    return last.reportGroup();
  }

  /** The state of the file that {@link #request} would read on this live node. */
  public Optional<Stat> configState(Host node) {
    Path file = config == null ? ConfigFile.DEFAULT : config;
    return LiveHost.local()
        .stat(file)
        .or(() -> config == null ? node.stat(file) : Optional.empty());
  }

  public static Settings settings(ReplayOption.Node node, @Nullable Path config, Deadline deadline)
      throws IOException {
    return Budget.CONFIG.of(deadline).call("reading the config", () -> settings(node, config));
  }

  /**
   * For a command that can do without the node's own config. {@code complaint} hears why it must.
   */
  public static Settings settingsOrDefault(
      ReplayOption.Node node, @Nullable Path config, Deadline deadline, Consumer<String> complaint)
      throws IOException {
    try {
      return settings(node, config, deadline);
    } catch (IOException e) {
      if (config != null) {
        throw e;
      }
      complaint.accept(Errors.reason(e));
      return Settings.DEFAULT;
    }
  }

  private static Settings settings(ReplayOption.Node node, @Nullable Path config)
      throws IOException {
    if (node.captured() == null) {
      return SiteConfig.ofLiveNode(LiveHost.local(), node.host(), config);
    }
    return config == null
        ? node.captured().settings()
        : SiteConfig.read(LiveHost.local(), config, node.host().auditor().hostName());
  }

  /** A config that can't be read ends in a report too, so that no reader is left with an old OK. */
  public static Report badConfig(Host host, IOException e) {
    return Reports.ofFailure(
        host,
        Problem.onNode(
            Cause.BAD_CONFIG, Errors.reason(e), "Correct the config file, or its owner and mode."));
  }
}
