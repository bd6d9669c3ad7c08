package gpuaudit.command.health;

import gpuaudit.audit.rules.LeftBehind;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.output.Safe;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "epilog",
    description =
        "Print what a job that has just ended left behind, and drain the node at once if"
            + " /etc/gpu-audit/health.conf lists its rule.")
public final class EpilogCommand implements Subcommand {

  @Option(names = "--job", required = true, paramLabel = "ID", description = "The job.")
  private String job = "";

  @Option(names = "--user", paramLabel = "NAME", description = "Its owner.")
  private @Nullable String user;

  @Option(
      names = "--prolog",
      description = "The job is about to start: print who holds a GPU, and never drain.")
  private boolean prolog;

  @Mixin private HookOptions hook = new HookOptions();

  @Override
  public int run(Terminal terminal) throws IOException {
    LiveNode node = hook.node(terminal);
    String moment = (prolog ? "before job " : "after job ") + job + ": ";
    Report report =
        node.scan()
            .orElseThrow(() -> new IOException(moment + "an earlier audit is still running"));
    List<Finding> left = prolog ? LeftBehind.before(report) : LeftBehind.after(report, job, user);
    // A doubt about another job hides nothing that this one left.
    List<Finding> doubts =
        report.findings().stream()
            .filter(finding -> finding.rule() == Rule.UNVERIFIED && finding.waiver() == null)
            .filter(finding -> finding.job() == null || finding.job().answersTo(job))
            .toList();
    Status status = Status.OK;
    for (Finding finding : left.isEmpty() ? doubts : left) {
      String line =
          "%s%s (%s): %s Fix: %s"
              .formatted(moment, finding.rule(), finding.cause(), finding.message(), finding.fix());
      terminal.print(Safe.text(line) + "\n");
      status = status.worse(finding.status());
    }
    if (!prolog && !left.isEmpty()) {
      HealthConf conf = HealthConf.read(node.host());
      conf.faults().forEach(terminal::say);
      node.health(conf, true).drainFor(report, left);
    }
    return status.exitCode();
  }
}
