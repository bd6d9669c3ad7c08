package gpuaudit.command.health;

import gpuaudit.command.options.Terminal;
import gpuaudit.model.finding.Status;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "health",
    description =
        "Audit, then drain or resume this Slurm node as /etc/gpu-audit/health.conf says. While it"
            + " is to stay drained, print the reason and exit 2.")
public final class HealthCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Option(names = "--nhc", description = "Leave draining and resuming to the caller.")
  private boolean nhc;

  @Mixin private HookOptions hook = new HookOptions();

  public HealthCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    Optional<String> reason = HookOptions.health(hook.node(terminal), !nhc).check();
    reason.ifPresent(text -> terminal.print(text + "\n"));
    return (reason.isPresent() ? Status.CRITICAL : Status.OK).exitCode();
  }
}
