package gpuaudit.cli;

import gpuaudit.accept.Accept;
import gpuaudit.attribute.Scope;
import gpuaudit.collect.scheduler.Submitter;
import gpuaudit.evidence.ProbeMode;
import gpuaudit.host.Deadline;
import gpuaudit.render.Safe;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "accept",
    description =
        "Submit canary jobs to this node and audit them: the acceptance test of a new node.")
final class AcceptCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Option(
      names = "--as",
      required = true,
      paramLabel = "USER",
      description = "The ordinary user who submits the canaries.")
  private String user = "";

  @Option(
      names = "--partition",
      paramLabel = "NAME",
      description = "By default, one that has this node.")
  private @Nullable String partition;

  @Option(
      names = "--reservation",
      paramLabel = "NAME",
      description = "Run the canaries in this reservation.")
  private @Nullable String reservation;

  @Parameters(
      paramLabel = "SUBMIT_ARG",
      description = "After --, more arguments for the submit command, such as --account=ops.")
  private List<String> extra = new ArrayList<>();

  @Option(
      names = "--wait",
      paramLabel = "SECONDS",
      converter = Timeout.Converter.class,
      description = "How long a canary may stay pending (default ${DEFAULT-VALUE}).")
  private Timeout.Span patience = new Timeout.Span(Duration.ofSeconds(90));

  @Option(names = "--dry-run", description = "Print the plan, and submit nothing.")
  private boolean dryRun;

  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.OPEN);
  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Timeout timeout = new Timeout(600);

  AcceptCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    Deadline deadline = timeout.deadline();
    ReplayOption.Node node = ReplayOption.Node.live();
    Accept.Plan plan =
        new Accept.Plan(
            new Submitter.Options(user, partition, reservation, extra),
            audit.request(node, Scope.NODE, output.detail(), deadline),
            patience.duration());
    Accept accept = new Accept(node.host(), plan, deadline, terminal::say);
    if (dryRun) {
      accept.dryRun().forEach(line -> terminal.print(Safe.text(line) + "\n"));
      return 0;
    }
    return output.emit(accept.run(), terminal);
  }
}
