package gpuaudit.cli;

import gpuaudit.audit.Focus;
import gpuaudit.audit.Reports;
import gpuaudit.audit.Scan;
import gpuaudit.config.ConfigFile;
import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Report;
import gpuaudit.model.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that audits. */
final class AuditOptions {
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

  AuditOptions(ProbeMode probe) {
    this.probe = probe;
  }

  Scan.Request request(Focus focus, Scan.Detail detail, Deadline deadline) throws IOException {
    Settings settings =
        deadline.share(0.3).call("reading the config", () -> ConfigFile.read(config));
    return new Scan.Request(focus, probe, settings.exempting(users, groups), detail);
  }

  /** A config that can't be read ends in a report too, so that no reader is left with an old OK. */
  static Report badConfig(IOException e) {
    return Reports.ofFailure(
        "bad-config", HostFiles.reason(e), "Correct the config file, or its owner and mode.");
  }
}
