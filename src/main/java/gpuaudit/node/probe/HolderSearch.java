package gpuaudit.node.probe;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.model.snapshot.Threads;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Looks for the processes that have a GPU open. */
final class HolderSearch {
  private static final Pattern UVM_MAJOR = Pattern.compile("(?m)^ *(\\d{1,4}) nvidia-uvm$");

  private HolderSearch() {}

  static OpenNodes find(Host host, Snapshot snapshot, Threads wanted, Deadline deadline) {
    List<DeviceNode> nodes = new ArrayList<>(snapshot.inventory().nodes());
    uvmElsewhere(host, snapshot.inventory()).ifPresent(nodes::add);
    Collection<Proc> all = snapshot.processes().all();

    // The users with the fewest processes first, so that a flood can use up only its own time.
    Map<Long, Long> counts =
        all.stream().collect(Collectors.groupingBy(Proc::realUid, Collectors.counting()));
    List<Integer> threads =
        all.stream()
            .filter(process -> !wanted.own().contains(process.tid()))
            .sorted(Comparator.comparing(process -> counts.getOrDefault(process.realUid(), 0L)))
            .map(Proc::tid)
            .toList();
    return host.openNodes(nodes, threads, wanted.watched(), deadline);
  }

  /** A driver that runs in a container may have made this node only in that container's /dev. */
  private static Optional<DeviceNode> uvmElsewhere(Host host, Inventory inventory) {
    if (inventory.node(OpenNodes.UVM).isPresent()
        || inventory.gpus().stream().noneMatch(Gpu::isNvidia)) {
      return Optional.empty();
    }
    return UVM_MAJOR
        .matcher(host.value(Path.of("/proc/devices")).orElse(""))
        .results()
        .findFirst()
        .map(
            major ->
                new DeviceNode(
                    OpenNodes.UVM,
                    Integer.parseInt(major.group(1)),
                    0,
                    DeviceNode.Role.SHARED,
                    new FileMode(0, 0, 0),
                    null,
                    true,
                    false));
  }
}
