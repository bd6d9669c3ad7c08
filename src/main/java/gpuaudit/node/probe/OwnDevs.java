package gpuaudit.node.probe;

import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.OwnDev;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The processes of one place can differ in their /dev. This parts them by that. */
final class OwnDevs {
  private OwnDevs() {}

  static List<Observation> split(
      List<Observation> observations, OpenNodes search, ProcessTable processes) {
    if (search.ownDevs() == null) {
      return observations;
    }
    Map<Integer, OwnDev> byThread = new HashMap<>();
    search
        .ownDevs()
        .forEach(each -> each.threads().forEach(thread -> byThread.put(thread, each.dev())));
    Set<Integer> gone = new HashSet<>(Objects.requireNonNullElse(search.gone(), List.of()));

    List<Observation> parted = new ArrayList<>();
    for (Observation seen : observations) {
      Map<@Nullable OwnDev, List<Integer>> alike = new LinkedHashMap<>();
      for (int pid : seen.place().pids()) {
        int thread = processes.find(pid).map(Proc::tid).orElse(pid);
        if (!gone.contains(thread)) {
          alike.computeIfAbsent(byThread.get(thread), first -> new ArrayList<>()).add(pid);
        }
      }
      if (alike.isEmpty()) {
        parted.add(seen);
      }
      alike.forEach(
          (dev, pids) ->
              parted.add(
                  new Observation(seen.place().of(pids), seen.policies(), seen.probe(), dev)));
    }
    return parted;
  }
}
