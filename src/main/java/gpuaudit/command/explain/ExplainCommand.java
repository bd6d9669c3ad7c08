package gpuaudit.command.explain;

import gpuaudit.audit.Devices;
import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.audit.attribute.Selection;
import gpuaudit.command.options.AuditOptions;
import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.ReplayOption;
import gpuaudit.command.options.Resources;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.command.options.Verbose;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import gpuaudit.output.ReportFormats;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "explain",
    description =
        "Show step by step how a job, process or cgroup gets its verdict, or what a cause means.")
public final class ExplainCommand implements Subcommand {

  @Parameters(
      index = "0",
      paramLabel = "TARGET",
      description =
          "A job id, a pid or a cgroup path. Write pid:N if a job has the same number. Or the name"
              + " of a cause or a rule, which needs no root.")
  private String target = "";

  @Parameters(index = "1", arity = "0..1", paramLabel = "GPU", description = AuditOptions.GPU_HELP)
  private @Nullable String gpu;

  @Option(names = "--disassemble", description = "Also print each device program's instructions.")
  private boolean disassemble;

  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.OPEN);
  @Mixin private OutputOptions output = new OutputOptions(audit::reportGroup);
  @Mixin private Verbose verbose = new Verbose();
  @Mixin private ReplayOption replay = new ReplayOption();
  @Mixin private Timeout timeout = new Timeout(30);

  @Override
  public int run(Terminal terminal) throws IOException {
    Optional<Walkthrough> entry =
        RulesPage.covers(target)
            ? new RulesPage(Resources.text("/manual/rules.md")).entry(target)
            : Optional.empty();
    if (entry.isPresent()) {
      terminal.print(ExplainText.render(entry.get(), terminal.style()));
      return 0;
    }
    Deadline deadline = timeout.deadline();
    ReplayOption.Node node = replay.node(deadline);
    Scan.Result result =
        Scan.run(
            node.host(),
            audit.request(node, Scope.of(target), output.detail(), deadline),
            deadline);
    Report report = result.report();
    if (report.evidence().observations().isEmpty()) {
      // The report says why there is nothing to explain.
      return output.emit(ReportFormats.of(report, verbose.isOn()), terminal);
    }
    Explainer explainer =
        new Explainer(
            report,
            Devices.named(node.host(), gpu, report.evidence().inventory(), deadline),
            disassemble,
            verbose.isOn());
    Selection selection = result.selection();
    return output.emit(
        new ReportFormats(
            report,
            style ->
                ExplainText.render(
                    explainer.explain(
                        "process " + selection.pid(), selection.pid(), selection::includes),
                    style)),
        terminal);
  }
}
