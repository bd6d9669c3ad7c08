package gpuaudit.command.devices;

import gpuaudit.audit.Devices;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.ViewOption;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.Status;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "devices",
    footer = "%nExit codes: 0, or 3 if it finds no GPU.",
    description = "List GPUs and MIG instances with every name and number that each has.")
public final class DevicesCommand implements Subcommand {

  @Mixin private ViewOption view = new ViewOption();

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

  @Override
  public int run(Terminal terminal) throws IOException {
    Deadline deadline = timeout.deadline();
    ReplayOption.Node node = replay.node(deadline);
    // Anyone may list the GPUs, also where the node's own config is for root alone.
    Consumer<String> complaint =
        why -> terminal.say("listing every GPU, without the config: " + why);
    Settings settings = AuditOptions.settingsOrDefault(node, config, deadline, complaint);
    Devices devices = Devices.find(node.host(), settings, deadline);
    Inventory inventory = devices.inventory();
    view.print(
        devices,
        style ->
            inFull
                ? DevicesText.render(inventory, devices.schedulers(), style)
                : DevicesTable.render(inventory, devices.schedulers(), style),
        terminal);
    return (inventory.gpus().isEmpty() && !inventory.allWithheld() ? Status.UNKNOWN : Status.OK)
        .exitCode();
  }
}
