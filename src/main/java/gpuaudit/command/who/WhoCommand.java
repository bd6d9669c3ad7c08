package gpuaudit.command.who;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.Verbose;
import gpuaudit.command.options.ViewOption;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.ProbeMode;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "who",
    footer = "%nExit codes: 0, or 3 if it could not see everything.",
    description = "Show who was given each GPU, who has it open, and who else could open it.")
public final class WhoCommand implements Subcommand {

  @Parameters(
      arity = "0..1",
      paramLabel = "GPU",
      description = AuditOptions.GPU_HELP + " With --job, a number is the job's own.")
  private @Nullable String gpu;

  @Option(names = "--job", paramLabel = "ID", description = "Only this job's GPUs.")
  private @Nullable String job;

  @Mixin private ViewOption view = new ViewOption();

  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.ACCESS);
  @Mixin private Verbose verbose = new Verbose();
  @Mixin private ReplayOption replay = new ReplayOption();
  @Mixin private Timeout timeout = new Timeout(30);

  @Override
  public int run(Terminal terminal) throws IOException {
    Deadline deadline = timeout.deadline();
    ReplayOption.Node node = replay.node(deadline);
    Who who =
        Who.ask(
            node.host(),
            audit.request(node, Scope.EVERYONE, Scan.Detail.RULES, deadline),
            gpu,
            job,
            deadline);
    view.print(who, style -> WhoText.render(who, style, verbose.isOn()), terminal);
    return who.status().exitCode();
  }
}
