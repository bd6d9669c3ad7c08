package gpuaudit.audit.rules;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.Report;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is in the way at a job's start or end. A scan leaves such a job alone, since its processes
 * have time to end. In its epilog that time is up, and the next job is about to get its GPUs.
 */
public final class LeftBehind {
  private LeftBehind() {}

  /** Whoever has a GPU open from outside every job. */
  public static List<Finding> before(Report report) {
    return outsideJobs(report).filter(finding -> finding.rule() == Rule.FOREIGN_HOLDER).toList();
  }

  /** What is still in the job, and what its owner or an ended job has outside every job. */
  public static List<Finding> after(Report report, String job, @Nullable String owner) {
    return Stream.concat(
            stillIn(report.evidence(), job).stream(),
            outsideJobs(report)
                .filter(
                    finding ->
                        (owner != null && owner.equals(finding.user()))
                            || finding.cause().equals(Cause.LEFT_OVER)
                            || finding.cause().equals(Cause.CONTAINER)))
        .sorted(Report.WORST_FIRST)
        .toList();
  }

  private static Stream<Finding> outsideJobs(Report report) {
    return report.findings().stream()
        .filter(finding -> finding.job() == null && finding.waiver() == null)
        .filter(
            finding -> finding.rule() == Rule.FOREIGN_HOLDER || finding.rule() == Rule.OUTSIDE_JOB);
  }

  private static Optional<Finding> stillIn(Evidence evidence, String job) {
    List<Integer> pids =
        evidence.processes().stream()
            .filter(group -> group.classification().basis() == Basis.PASSING_JOB)
            .filter(group -> is(group.classification().job(), job))
            .flatMap(group -> group.pids().stream())
            .toList();
    if (pids.isEmpty()) {
      return Optional.empty();
    }
    List<Holder> holders =
        evidence.holders().stream().filter(holder -> pids.contains(holder.pid())).toList();
    List<String> nodes = Holder.nodesOf(holders);
    List<Gpu> held =
        evidence
            .inventory()
            .gpusWhere(gpu -> nodes.contains(gpu.ownNode()) || gpu.hasCardAmong(nodes));
    // With no job, like every finding about what an ended job has left.
    return Optional.of(
        Finding.of(held.isEmpty() ? Rule.OUTSIDE_JOB : Rule.FOREIGN_HOLDER, Cause.LEFT_OVER)
            .pids(pids)
            .gpus(held)
            .saying(
                Words.capital(Words.plural(pids.size(), "process"))
                    + " "
                    + Words.some(pids, 5)
                    + " outlived the job"
                    + (held.isEmpty() ? "." : ", with " + Gpu.describe(held) + " open."),
                Origin.LEFT_OVER.fix()));
  }

  private static boolean is(@Nullable JobId id, String job) {
    return id != null && id.answersTo(job);
  }
}
