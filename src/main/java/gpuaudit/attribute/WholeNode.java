package gpuaudit.attribute;

import gpuaudit.evidence.Allocation;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.ProcessTable;
import gpuaudit.snapshot.Snapshot;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The node's only job, if it was given the node or all of its GPUs. */
record WholeNode(Claim claim, ProcessTable processes) {

  static Optional<WholeNode> of(List<Claim> claims, Snapshot snapshot) {
    if (claims.size() != 1) {
      return Optional.empty();
    }
    Allocation allocation = claims.get(0).job().allocation();
    boolean whole =
        allocation != null
            && (allocation.exclusive()
                || (allocation.shared().isEmpty()
                    && allocation.count() == snapshot.inventory().gpus().size()));
    return whole
        ? Optional.of(new WholeNode(claims.get(0), snapshot.processes()))
        : Optional.empty();
  }

  /** Whether the job had the node when the container started. */
  boolean sawTheStartOf(Claim container) {
    return !firstOf(container.processes()).isBefore(firstOf(claim.processes()));
  }

  boolean hadNoProcessAtTheStartOf(Claim container) {
    return firstOf(container.processes())
        .isBefore(firstOf(claim.members().stream().map(Claim.Member::process)));
  }

  private Instant firstOf(Stream<Proc> some) {
    return some.map(processes::started).min(Comparator.naturalOrder()).orElse(Instant.MAX);
  }
}
