package gpuaudit.command.who;

import com.fasterxml.jackson.annotation.JsonIgnore;
import gpuaudit.audit.Devices;
import gpuaudit.audit.Scan;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Who was given some GPUs, has them open, or could open them.
 *
 * @param unverified the findings that say what could not be seen
 * @param names of jobs, as people know them
 */
public record Who(
    List<GpuUse> gpus, List<Finding> unverified, @JsonIgnore Function<JobId, String> names) {
  /** With a job, {@code gpu} may be that job's own number for it. With neither, every GPU. */
  public static Who ask(
      Host host,
      Scan.Request request,
      @Nullable String gpu,
      @Nullable String job,
      Deadline deadline)
      throws IOException {
    Report report = Scan.run(host, request, deadline).report();
    Evidence evidence = report.evidence();
    if (!evidence.coversJobs()) {
      throw new IOException(report.summary());
    }
    Usage usage = new Usage(evidence, report.findings());
    Job asker = job == null ? null : find(job, evidence);
    List<Gpu> own = asker == null ? List.of() : ownGpus(asker, usage.givenTo(asker), gpu);
    List<Gpu> gpus = own.isEmpty() ? Devices.named(host, gpu, evidence.inventory(), deadline) : own;
    return new Who(
        gpus.stream().map(each -> usage.of(each, asker)).toList(),
        report.findings().stream().filter(finding -> finding.rule() == Rule.UNVERIFIED).toList(),
        evidence::nameOf);
  }

  public Status status() {
    return unverified.isEmpty() ? Status.OK : Status.UNKNOWN;
  }

  private static Job find(String id, Evidence evidence) throws IOException {
    return evidence.jobs().stream()
        .filter(each -> each.answersTo(id))
        .findFirst()
        .orElseThrow(() -> new IOException("no job " + id + " is running on this node"));
  }

  /** A ticket says "my GPU 0", and a job counts its own GPUs from 0. None for any other name. */
  private static List<Gpu> ownGpus(Job asker, List<Gpu> given, @Nullable String gpu)
      throws IOException {
    if (given.isEmpty()) {
      throw new IOException(
          asker.title()
              + (asker.allocation() == null ? " has no known allocation" : " was given no GPU"));
    }
    if (gpu == null || !gpu.matches("\\d{1,4}")) {
      return gpu == null ? given : List.of();
    }
    int number = Integer.parseInt(gpu);
    if (number >= given.size()) {
      throw new IOException(
          "%s has %s, counted from 0, and so no GPU %s"
              .formatted(asker.title(), Words.count(given.size(), "GPU"), number));
    }
    return List.of(given.get(number));
  }
}
