package gpuaudit.cli;

import gpuaudit.findings.Status;
import gpuaudit.host.Deadline;
import gpuaudit.render.DevicesText;
import gpuaudit.render.JsonReport;
import gpuaudit.scan.Devices;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "devices",
    description = "List GPUs and MIG instances with every name and number that each has.")
final class DevicesCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Option(names = "--format", paramLabel = "text|json", description = "The default is text.")
  private ViewFormat format = ViewFormat.TEXT;

  @Mixin private ReplayOption replay = new ReplayOption();
  @Mixin private Timeout timeout = new Timeout(30);

  DevicesCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    Deadline deadline = timeout.deadline();
    Devices devices = Devices.find(replay.node(deadline).host(), deadline);
    terminal.print(
        format == ViewFormat.JSON
            ? JsonReport.render(devices)
            : DevicesText.render(devices.inventory(), devices.schedulers(), terminal.style()));
    return (devices.inventory().gpus().isEmpty() ? Status.UNKNOWN : Status.OK).exitCode();
  }
}
