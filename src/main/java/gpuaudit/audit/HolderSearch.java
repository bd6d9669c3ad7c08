package gpuaudit.audit;

import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.Self;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.Holder;
import gpuaudit.model.Problem;
import gpuaudit.probe.OpenNodes;
import gpuaudit.scheduler.Scene;
import java.io.IOException;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** Looks, in the background, for the processes that have a GPU open. */
final class HolderSearch {
  private final Scene scene;
  private final Deadline deadline;
  private final Future<OpenNodes> search;

  HolderSearch(Scene scene, Deadline deadline) {
    this.scene = scene;
    this.deadline = deadline;
    search = Deadline.start(() -> find(scene, deadline.share(0.9)));
  }

  private static OpenNodes find(Scene scene, Deadline deadline) {
    List<DeviceNode> nodes =
        scene.inventory().nodes().stream().filter(DeviceNode::isPartOfAGpu).toList();
    Collection<Proc> all = scene.processes().all();
    Set<Integer> users =
        all.stream()
            .filter(process -> scene.accounts().isOrdinary(process.realUid()))
            .map(Proc::tid)
            .collect(Collectors.toSet());
    // The users with the fewest processes first, so that a flood can use up only its own time.
    Map<Long, Long> counts =
        all.stream().collect(Collectors.groupingBy(Proc::realUid, Collectors.counting()));
    int self = Self.pid();
    List<Integer> threads =
        all.stream()
            .filter(process -> process.pid() != self && !Roster.isProbe(process))
            .sorted(Comparator.comparing(process -> counts.getOrDefault(process.realUid(), 0L)))
            .map(Proc::tid)
            .toList();
    return OpenNodes.find(nodes, threads, users, deadline);
  }

  /** Waits for the search. {@code problems} is told if it was not whole. */
  List<Holder> holders(Census census, Consumer<Problem> problems) {
    OpenNodes open;
    try {
      open = deadline.await("the search", search);
    } catch (IOException e) {
      open = new OpenNodes(Map.of(), HostFiles.reason(e));
    }
    if (open.failure() != null) {
      problems.accept(
          Problem.onNode(
              "holders-unknown",
              "Not every process's open files could be checked: " + open.failure() + ".",
              "Look for a hung file system, or raise --timeout."));
    }
    Map<Integer, List<String>> held = open.byThread();
    return scene.processes().all().stream()
        .filter(process -> held.containsKey(process.tid()))
        .map(process -> census.holder(process, held.getOrDefault(process.tid(), List.of())))
        .toList();
  }
}
