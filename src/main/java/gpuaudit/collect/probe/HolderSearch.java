package gpuaudit.collect.probe;

import gpuaudit.evidence.DeviceNode;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.snapshot.OpenNodes;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.Snapshot;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Looks for the processes that have a GPU open. */
final class HolderSearch {
  private HolderSearch() {}

  static OpenNodes find(Host host, Snapshot snapshot, Set<Integer> watched, Deadline deadline) {
    List<DeviceNode> nodes = snapshot.inventory().nodes();
    Collection<Proc> all = snapshot.processes().all();

    // The users with the fewest processes first, so that a flood can use up only its own time.
    Map<Long, Long> counts =
        all.stream().collect(Collectors.groupingBy(Proc::realUid, Collectors.counting()));
    List<Integer> threads =
        all.stream()
            .filter(process -> process.pid() != snapshot.auditor() && !process.isProbe())
            .sorted(Comparator.comparing(process -> counts.getOrDefault(process.realUid(), 0L)))
            .map(Proc::tid)
            .toList();
    return host.openNodes(nodes, threads, watched, deadline);
  }
}
