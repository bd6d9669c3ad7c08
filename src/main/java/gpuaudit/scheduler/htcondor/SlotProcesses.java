package gpuaudit.scheduler.htcondor;

import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The processes in one slot: by cgroup, and by descent from a starter, since there may be no
 * cgroup.
 */
public record SlotProcesses(List<Claim.Member> members, List<Proc> starters) {
  /**
   * A slot's cgroup is named EXECUTE_SLOT@HOST. The outermost match counts: a pilot may run a whole
   * HTCondor below its own cgroup.
   */
  public static final Pattern CGROUP =
      Pattern.compile(
          "(?<parent>.*?)/(?<label>[^/@]*_[^/@]*\\d)@(?![^/]*\\.service(?:/|$))[^/]+(?:/.*)?");

  private static final Pattern USUAL_NAME = Pattern.compile("_([A-Za-z]+\\d+(?:_\\d+)?)$");

  private record Starter(Proc process, String slot) {}

  /** {@code advertised} are the startd's names for its slots. */
  static Map<String, SlotProcesses> bySlot(NodeView view, List<String> advertised) {
    Map<Integer, Starter> starters = starters(view);
    List<String> names =
        Stream.concat(advertised.stream(), starters.values().stream().map(Starter::slot)).toList();
    Map<String, Optional<String>> byLabel = new HashMap<>();
    Map<String, SlotProcesses> bySlot = new TreeMap<>();
    Function<Proc, Optional<Matcher>> slotCgroup =
        view.belowRoot(path -> path.contains("@"), CGROUP);
    Function<Proc, Optional<Starter>> descent = view.processes().inheritance(starters);
    for (Proc process : view.processes().all()) {
      Optional<Starter> starter = descent.apply(process);
      Optional<String> name =
          slotCgroup
              .apply(process)
              .map(found -> found.group("label"))
              .flatMap(label -> byLabel.computeIfAbsent(label, same -> slotOf(label, names)))
              .or(() -> starter.map(Starter::slot));
      if (name.isPresent()) {
        SlotProcesses slot =
            bySlot.computeIfAbsent(
                name.get(), unused -> new SlotProcesses(new ArrayList<>(), new ArrayList<>()));
        if (starters.containsKey(process.pid())) {
          slot.starters().add(process);
        } else {
          boolean left =
              starter.isPresent()
                  && view.mounts()
                      .hasLeft(process, starter.get().process(), CGROUP.asMatchPredicate());
          slot.members().add(Claim.Member.of(process, "", true, left));
        }
      }
    }
    return bySlot;
  }

  /**
   * A site chooses how its slots' names begin, so nothing in a label says where EXECUTE ends. The
   * usual form serves only for a slot that is gone.
   */
  public static Optional<String> slotOf(String label, List<String> names) {
    return names.stream()
        .filter(name -> label.endsWith("_" + name))
        .max(Comparator.comparing(String::length))
        .or(() -> USUAL_NAME.matcher(label).results().map(found -> found.group(1)).findFirst());
  }

  private static Map<Integer, Starter> starters(NodeView view) {
    Map<Integer, Starter> starters = new HashMap<>();
    for (Proc process : view.processes().roots()) {
      Optional<Daemon> starter = Daemon.named(view.host(), process, "condor_starter");
      // A schedd's own starters are no slot's.
      if (starter.isPresent()
          && view.processes()
              .find(process.parent())
              .filter(parent -> parent.name().equals("condor_schedd"))
              .isEmpty()) {
        // -a is the log's suffix, which is the slot unless STARTER_LOG_NAME_APPEND has added
        // -slot-name. A machine with one slot may name none.
        String slot =
            starter.get().option("-slot-name").or(() -> starter.get().option("-a")).orElse("slot1");
        starters.put(process.pid(), new Starter(process, slot));
      }
    }
    return starters;
  }
}
