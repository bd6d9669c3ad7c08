package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Snapshot;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A site may start a container for each job that has the whole node, as for its network. This tells
 * such a container from a stray, by when it started.
 */
record WholeNode(List<Claim> claims, Snapshot snapshot) {
  private static final Duration LONGEST_PROLOG = Duration.ofMinutes(10);

  /** Whether the node was one job's when the container started, and still is. */
  boolean sawTheStartOf(Claim container) {
    Instant start = firstOf(container.processes());
    if (claims.isEmpty()) {
      return prologs().anyMatch(script -> !start.isBefore(snapshot.processes().started(script)));
    }
    Claim job = claims.get(0);
    return claims.size() == 1
        && (job.phase() == Claim.Phase.PASSING || hasEveryGpu(job.job().allocation()))
        && (!start.isBefore(firstOf(job.processes()))
            || (job.since() != null && !start.isBefore(job.since())));
  }

  /** The job, if the container started ahead of its own processes, and so came from its prolog. */
  Optional<JobId> prologOf(Claim container) {
    return claims.stream()
        .filter(
            job ->
                firstOf(container.processes())
                    .isBefore(firstOf(job.members().stream().map(Claim.Member::process))))
        .map(Claim::id)
        .findFirst();
  }

  private boolean hasEveryGpu(@Nullable Allocation allocation) {
    return allocation != null
        && (allocation.exclusive()
            || (allocation.shared().isEmpty()
                && allocation.count() == snapshot.inventory().gpus().size()));
  }

  /**
   * While its prolog runs, a job has no process yet. There is only root's script, under the daemon.
   */
  private Stream<Proc> prologs() {
    Predicate<Proc> daemon =
        process ->
            process.realUid() == 0
                && snapshot.schedulers().stream()
                    .anyMatch(names -> names.schedules() && names.isDaemon(process.name()));
    Instant longAgo = snapshot.time().minus(LONGEST_PROLOG);
    return snapshot.processes().roots().stream()
        .filter(daemon.negate())
        .filter(script -> snapshot.processes().started(script).isAfter(longAgo))
        .filter(script -> snapshot.processes().hasParent(script, daemon));
  }

  private Instant firstOf(Stream<Proc> some) {
    return some.map(snapshot.processes()::started)
        .min(Comparator.naturalOrder())
        .orElse(Instant.MAX);
  }
}
