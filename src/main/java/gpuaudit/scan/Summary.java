package gpuaudit.scan;

import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Evidence;
import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.Job;
import gpuaudit.findings.Finding;
import gpuaudit.findings.JobResult;
import gpuaudit.findings.Status;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The report in a sentence. "No jobs", "could not look" and "verified" must never read alike. */
final class Summary {
  private Summary() {}

  static String of(List<JobResult> jobs, List<Finding> findings, Evidence evidence) {
    Map<JobResult.Verdict, Long> counts =
        jobs.stream().collect(Collectors.groupingBy(JobResult::verdict, Collectors.counting()));
    long leaking = counts.getOrDefault(JobResult.Verdict.LEAKING, 0L);
    long unverified = counts.getOrDefault(JobResult.Verdict.UNVERIFIED, 0L);
    List<Finding> standing =
        findings.stream().filter(finding -> finding.status() != Status.OK).toList();
    String waived =
        findings.stream().anyMatch(finding -> finding.waiver() != null)
            ? " "
                + Words.count(
                    findings.stream().filter(finding -> finding.waiver() != null).count(),
                    "finding")
                + " waived."
            : "";
    if (leaking > 0) {
      return leaking
          + " of "
          + Words.count(jobs.size(), "job")
          + (leaking == 1 ? " is" : " are")
          + " not isolated."
          + waived;
    }
    if (unverified > 0) {
      return unverified
          + " of "
          + Words.count(jobs.size(), "job")
          + " could not be verified."
          + waived;
    }
    if (jobs.isEmpty() && !standing.isEmpty()) {
      return standing.get(0).message().replaceFirst("(?s)\\. \\p{Lu}.*", ".") + waived;
    }
    if (jobs.isEmpty()) {
      return (evidence.inventory().gpus().isEmpty()
              ? "The node has no GPU to audit."
              : "No job was there to verify.")
          + waived;
    }
    String isolated =
        jobs.size() == 1
            ? "The 1 job is isolated"
            : jobs.size() == 2
                ? "Both jobs are isolated"
                : "All " + jobs.size() + " jobs are isolated";
    return isolated
        + (standing.isEmpty()
            ? "."
            : ", but "
                + Words.count(standing.size(), "finding")
                + (standing.size() == 1 ? " needs" : " need")
                + " attention.")
        + waived;
  }

  static List<String> notes(Evidence evidence, List<JobResult> jobs) {
    List<String> notes = new ArrayList<>();
    if (!evidence.passing().isEmpty()) {
      notes.add(
          "Not judged, being at its start or end or without a process of its own: "
              + Words.some(evidence.passing(), 5)
              + ".");
    }
    for (JobResult result : jobs) {
      Allocation allocation =
          evidence.jobs().size() == 1
              ? evidence.job(result.id()).map(Job::allocation).orElse(null)
              : null;
      if (allocation != null
          && allocation.exclusive()
          && !result.given().containsAll(result.reaches())) {
        notes.add(result.id() + " holds the whole node, so it has nobody to leak to.");
      }
    }
    if (evidence.jobs().stream()
        .anyMatch(job -> job.allocation() != null && job.allocation().inferred())) {
      notes.add(
          "Which GPU each scheduler index stands for was inferred. A job that reaches no more than"
              + " it was given, and nothing of another job's, counts as isolated.");
    }
    if (evidence.schedulers().isEmpty()
        && evidence.problems().isEmpty()
        && !evidence.inventory().gpus().isEmpty()) {
      notes.add("No scheduler is running here, and no allocation is declared.");
    }
    evidence.inventory().unavailable().stream()
        .filter(Inventory.Unavailable::deliberate)
        .forEach(
            gpu ->
                notes.add(
                    "The GPU at " + gpu.pci() + " is not audited: it is " + gpu.reason() + "."));
    return notes;
  }
}
