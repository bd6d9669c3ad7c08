package gpuaudit.audit;

import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.snapshot.Snapshot;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What is known of the next job. Old jobs keep the policy that they started with, so a node is
 * proven only by a job that started under the running node daemon, and was seen to be denied a GPU.
 *
 * @param daemon names that daemon; another has all to prove again
 * @param spent jobs that were sound while another of the daemon's was not, and so prove nothing
 */
public record Proof(String daemon, boolean proven, Set<JobId> spent) {
  public static final Proof NONE = new Proof("", false, Set.of());

  /** Whether it holds for the node as this snapshot has it. */
  boolean holdsFor(Snapshot snapshot) {
    return proven && NodeDaemon.of(snapshot).name().equals(daemon);
  }

  /** What is known after one more audit. */
  Proof after(Snapshot snapshot, List<JobResult> jobs, List<Finding> findings) {
    NodeDaemon running = NodeDaemon.of(snapshot);
    Proof before = running.name().equals(daemon) ? this : NONE;
    Set<JobId> faulted =
        findings.stream()
            .filter(finding -> finding.status() != Status.OK && finding.rule() != Rule.UNVERIFIED)
            .flatMap(finding -> Stream.ofNullable(finding.job()))
            .filter(running.jobs()::contains)
            .collect(Collectors.toSet());
    if (!faulted.isEmpty()) {
      return new Proof(
          running.name(),
          false,
          running.jobs().stream()
              .filter(job -> !faulted.contains(job))
              .collect(Collectors.toSet()));
    }
    int gpus = snapshot.inventory().gpus().size();
    boolean shown =
        before.proven
            || jobs.stream()
                .anyMatch(
                    job ->
                        running.jobs().contains(job.id())
                            && !before.spent.contains(job.id())
                            && job.verdict() != JobResult.Verdict.UNVERIFIED
                            && job.reaches().size() + job.unknown().size() < gpus);
    return new Proof(running.name(), shown, shown ? Set.of() : before.spent);
  }
}
