package gpuaudit.command.doctor;

import gpuaudit.command.options.HostOption;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.ViewOption;
import gpuaudit.host.Host;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "doctor",
    description = "Check that gpu-audit itself is set up and working here. It changes nothing.")
public final class DoctorCommand implements Subcommand {

  @Option(
      names = "--from",
      paramLabel = "FILE",
      description = "The saved report that monitoring reads (default ${DEFAULT-VALUE}).")
  private Path result = Path.of("/run/gpu-audit/last.json");

  @Option(
      names = "--as",
      paramLabel = "USER",
      description = "Who reads it (default: nagios, nrpe, icinga, naemon or else nobody).")
  private @Nullable String reader;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Use this instead of /etc/gpu-audit/config.yaml.")
  private @Nullable Path config;

  @Mixin private ViewOption view = new ViewOption();

  @Mixin private HostOption where = new HostOption();
  @Mixin private Timeout timeout = new Timeout(30);

  @Override
  public int run(Terminal terminal) throws IOException {
    Host host = where.host();
    if (!host.auditor().root()) {
      throw new IOException("doctor needs root");
    }
    Checkup checkup = new Doctor(host, timeout.deadline()).examine(config, result, reader);
    view.print(checkup, style -> checkup.text(style), terminal);
    return checkup.status().exitCode();
  }
}
