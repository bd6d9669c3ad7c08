package gpuaudit.command.monitor;

import gpuaudit.audit.Proof;
import gpuaudit.audit.Scan;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.report.Report;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Remembers between audits whether the node is proven. It is in /run, so a reboot clears it. */
public final class ProofFile {
  private final StateFile file;

  public ProofFile() {
    this(Monitor.CACHE);
  }

  ProofFile(Path cache) {
    file = new StateFile(cache.resolve("proof"));
  }

  public Proof read() {
    List<String> lines = file.read().lines().toList();
    return lines.size() < 2
        ? Proof.NONE
        : new Proof(
            lines.get(0),
            lines.get(1).equals("proven"),
            lines.stream()
                .skip(2)
                .filter(line -> line.indexOf(':') > 0)
                .map(JobId::parse)
                .collect(Collectors.toSet()));
  }

  /** A scan of the live node that starts from what is remembered, and adds to that. */
  public Report scan(
      Host host,
      Scan.Request request,
      Scan.Earlier earlier,
      Deadline deadline,
      Consumer<String> complaints) {
    Proof before = read();
    Scan.Result result = Scan.run(host, request, earlier.knowing(before), deadline);
    Proof after = result.proof();
    // An audit of one job has not seen whether another leaks.
    boolean counts = result.report().covers().isNode() || !after.proven();
    try {
      if (!after.equals(before)
          && counts
          && (after.proven() || before.proven() || !after.spent().isEmpty())) {
        file.write(
            Stream.concat(
                    Stream.of(after.daemon(), after.proven() ? "proven" : "not proven"),
                    after.spent().stream().map(JobId::toString))
                .collect(Collectors.joining("\n", "", "\n")));
      }
    } catch (IOException e) {
      complaints.accept("whether the node is proven was not kept: " + Errors.reason(e));
    }
    return result.report();
  }
}
