package gpuaudit.command.devices;

import gpuaudit.audit.Devices;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.ViewFormat;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.Status;
import gpuaudit.model.settings.Settings;
import gpuaudit.output.JsonReport;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "devices",
    footer = "%nExit codes: 0, or 3 if it finds no GPU.",
    description = "List GPUs and MIG instances with every name and number that each has.")
public final class DevicesCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Option(names = "--format", paramLabel = "text|json", description = "The default is text.")
  private ViewFormat format = ViewFormat.TEXT;

  @Option(
      names = {"-l", "--long"},
      description = "Every name, node and device number in full, instead of a table.")
  private boolean inFull;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Take the ignored GPUs from this, instead of /etc/gpu-audit/config.yaml.")
  private @Nullable Path config;

  @Mixin private ReplayOption replay = new ReplayOption();
  @Mixin private Timeout timeout = new Timeout(30);

  public DevicesCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    Deadline deadline = timeout.deadline();
    ReplayOption.Node node = replay.node(deadline);
    Devices devices = Devices.find(node.host(), settings(node, deadline), deadline);
    Inventory inventory = devices.inventory();
    terminal.print(
        format == ViewFormat.JSON
            ? JsonReport.render(devices)
            : inFull
                ? DevicesText.render(inventory, devices.schedulers(), terminal.style())
                : DevicesTable.render(inventory, devices.schedulers(), terminal.style()));
    return (inventory.gpus().isEmpty() && !inventory.allWithheld() ? Status.UNKNOWN : Status.OK)
        .exitCode();
  }

  /** Anyone may list the GPUs, also where the node's own config is for root alone. */
  private Settings settings(ReplayOption.Node node, Deadline deadline) throws IOException {
    try {
      return AuditOptions.settings(node, config, deadline);
    } catch (IOException e) {
      if (config != null) {
        throw e;
      }
      terminal.say("listing every GPU, without the config: " + Errors.reason(e));
      return Settings.DEFAULT;
    }
  }
}
