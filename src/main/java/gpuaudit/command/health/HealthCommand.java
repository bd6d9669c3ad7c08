package gpuaudit.command.health;

import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.model.finding.Status;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "health",
    description =
        "Audit, then drain or resume this Slurm node as /etc/gpu-audit/health.conf says. While it"
            + " is to stay drained, print the reason and exit 2.")
public final class HealthCommand implements Subcommand {

  @Option(names = "--nhc", description = "Leave draining and resuming to the caller.")
  private boolean nhc;

  @Option(
      names = "--dry-run",
      description = "Say what would be done, and neither drain nor resume.")
  private boolean dryRun;

  @Mixin private HookOptions hook = new HookOptions();

  @Override
  public int run(Terminal terminal) throws IOException {
    LiveNode node = hook.node(terminal);
    HealthConf conf = HealthConf.read(node.host());
    conf.faults().forEach(terminal::say);
    Optional<String> reason =
        (dryRun ? rehearsal(node, conf, terminal) : node.health(conf, !nhc)).check();
    reason.ifPresent(text -> terminal.print(text + "\n"));
    return (reason.isPresent()
            ? Status.CRITICAL
            : conf.faults().isEmpty() ? Status.OK : Status.UNKNOWN)
        .exitCode();
  }

  private Health rehearsal(LiveNode node, HealthConf conf, Terminal terminal) {
    terminal.say(
        conf.rules().isEmpty()
            ? HealthConf.FILE + " lists no rule, so the node is never drained"
            : "%s asks for a drain on %s after %s in a row"
                .formatted(
                    HealthConf.FILE, Words.list(conf.rules()), Words.count(conf.after(), "scan")));
    DryRun dry = new DryRun(node, HealthState.onDisk(), terminal::say);
    return new Health(conf, dry, dry, !nhc, node.deadline(), terminal::say);
  }
}
