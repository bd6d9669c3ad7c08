package gpuaudit.cli;

import gpuaudit.audit.Focus;
import gpuaudit.audit.Scan;
import gpuaudit.host.Deadline;
import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.GpuUse;
import gpuaudit.model.Inventory;
import gpuaudit.model.Job;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Report;
import gpuaudit.model.Rule;
import gpuaudit.model.Status;
import gpuaudit.model.Words;
import gpuaudit.report.JsonReport;
import gpuaudit.report.WhoText;
import gpuaudit.rules.Usage;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "who",
    description = "Show who was given each GPU, who has it open, and who else could open it.")
final class WhoCommand implements Callable<Integer> {
  private final Terminal terminal;

  @Parameters(
      arity = "0..1",
      paramLabel = "GPU",
      description = GpuName.HELP + " With --job, a number is the job's own.")
  private @Nullable String gpu;

  @Option(names = "--job", paramLabel = "ID", description = "Only this job's GPUs.")
  private @Nullable String job;

  @Option(names = "--format", paramLabel = "text|json", description = "The default is text.")
  private ViewFormat format = ViewFormat.TEXT;

  @Mixin private AuditOptions audit = new AuditOptions(ProbeMode.ACCESS);
  @Mixin private Timeout timeout = new Timeout(30);

  WhoCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws IOException {
    Deadline deadline = timeout.deadline();
    Report report =
        Scan.run(audit.request(Focus.NODE, Scan.Detail.RULES, deadline), deadline).report();
    Evidence evidence = report.evidence();
    if (evidence.cgroups().equals("unknown")) {
      throw new IOException(report.summary());
    }
    Usage usage = new Usage(evidence);
    Job asker = job == null ? null : find(job, evidence);
    List<Gpu> gpus =
        asker == null
            ? GpuName.resolve(gpu, evidence.inventory(), deadline)
            : ownGpus(asker, usage.givenTo(asker), evidence.inventory(), deadline);
    List<GpuUse> uses = gpus.stream().map(each -> usage.of(each, asker)).toList();
    List<Finding> caveats =
        report.findings().stream().filter(finding -> finding.rule() == Rule.UNVERIFIED).toList();
    terminal.print(
        format == ViewFormat.JSON
            ? JsonReport.render(new TreeMap<>(Map.of("gpus", uses, "unverified", caveats)))
            : WhoText.render(uses, caveats, terminal.style()));
    return (caveats.isEmpty() ? Status.OK : Status.UNKNOWN).exitCode();
  }

  private static Job find(String id, Evidence evidence) throws IOException {
    return evidence.jobs().stream()
        .filter(each -> each.answersTo(id))
        .findFirst()
        .orElseThrow(() -> new IOException("no job " + id + " is running on this node"));
  }

  /** A ticket says "my GPU 0", and a job counts its own GPUs from 0 whichever they are. */
  private List<Gpu> ownGpus(Job asker, List<Gpu> given, Inventory inventory, Deadline deadline)
      throws IOException {
    if (given.isEmpty()) {
      throw new IOException(
          asker.title()
              + (asker.allocation() == null ? " has no known allocation" : " was given no GPU"));
    }
    if (gpu == null || !gpu.matches("\\d{1,4}")) {
      return gpu == null ? given : GpuName.resolve(gpu, inventory, deadline);
    }
    int number = Integer.parseInt(gpu);
    if (number >= given.size()) {
      throw new IOException(
          asker.title()
              + " has "
              + Words.count(given.size(), "GPU")
              + ", counted from 0, and so no GPU "
              + number);
    }
    return List.of(given.get(number));
  }
}
