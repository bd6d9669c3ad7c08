package gpuaudit.command.scan;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.command.monitor.ProofFile;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.Verbose;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import gpuaudit.output.ReportFormats;
import gpuaudit.text.Errors;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "scan",
    description = "Audit this node: what each job was given, and what it can really open.")
public final class ScanCommand implements Subcommand {

  @Option(names = "--job", paramLabel = "ID", description = "Audit only this job.")
  private @Nullable String job;

  @Option(names = "--cgroup", paramLabel = "PATH", description = "Show the reach of this cgroup.")
  private @Nullable String cgroup;

  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.OPEN);
  @Mixin private OutputOptions output = new OutputOptions(audit::reportGroup);
  @Mixin private Verbose verbose = new Verbose();
  @Mixin private ReplayOption replay = new ReplayOption();
  @Mixin private Timeout timeout = new Timeout(30);

  @Override
  public int run(Terminal terminal) throws IOException {
    if (job != null && cgroup != null) {
      throw new IOException("give --job or --cgroup, not both");
    }
    Scope scope =
        job != null
            ? new Scope(Scope.Kind.JOB, job)
            : cgroup != null ? new Scope(Scope.Kind.CGROUP, cgroup) : Scope.NODE;
    Deadline deadline = timeout.deadline();

    ReplayOption.Node node = replay.node(deadline);
    Report report;
    try {
      Scan.Request request = audit.request(node, scope, output.detail(), deadline);
      report =
          node.captured() == null
              ? new ProofFile()
                  .scan(
                      node.host(),
                      request,
                      Scan.Earlier.nothing(node.host()),
                      deadline,
                      terminal::say)
              : Scan.run(node.host(), request, deadline).report();
    } catch (IOException e) {
      terminal.say(Errors.reason(e));
      report = AuditOptions.badConfig(node.host(), e);
    }
    return output.emit(ReportFormats.of(report, verbose.isOn()), terminal);
  }
}
