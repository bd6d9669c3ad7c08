package gpuaudit.scheduler.htcondor;

import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.ProcessTable;
import gpuaudit.model.Allocation;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import gpuaudit.model.Job;
import gpuaudit.model.Problem;
import gpuaudit.model.SchedulerFacts;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.GpuIds;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.Submitter;
import gpuaudit.scheduler.Survey;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Collects the jobs in this node's HTCondor slots. */
public final class HtCondor implements Scheduler {
  static final String NAME = "htcondor";

  /** The outermost match counts: a pilot may run a whole HTCondor below its own cgroup. */
  static final Pattern SLOT_CGROUP =
      Pattern.compile(
          "(?<parent>.*?)/[^/]*_(?<slot>[A-Za-z]+\\d+(?:_\\d+)?)@(?![^/]*\\.service(?:/|$))[^/]+(?:/.*)?");

  private static Optional<Proc> startd(ProcessTable processes) {
    return processes.daemon("condor_startd");
  }

  @Override
  public Optional<Survey> survey(Scene scene) {
    Map<String, List<Proc>> bySlot = processesBySlot(scene);
    Optional<Proc> startd = startd(scene.processes());
    if (startd.isEmpty() && bySlot.isEmpty()) {
      return Optional.empty();
    }
    Tools tools = Tools.of(startd);
    Map<String, Tools.Knob> knobs = Map.of();
    List<SlotAd> slots = List.of();
    String failure = null;
    try {
      knobs = tools.knobs(scene.deadline().share(0.4));
      slots = tools.slots(knobs, scene.deadline().share(0.8));
    } catch (IOException e) {
      failure = HostFiles.reason(e);
    }
    List<Problem> problems = new ArrayList<>();
    if (failure != null
        && bySlot.values().stream().flatMap(List::stream).allMatch(Proc::privileged)) {
      problems.add(
          Problem.onNode(
              "scheduler-failed",
              "HTCondor could not be asked: " + failure + ".",
              "Check that condor_who answers on this node."));
    }
    Map<String, Claim> claims = new LinkedHashMap<>();
    List<String> undescribed = new ArrayList<>();
    for (Map.Entry<String, List<Proc>> found : bySlot.entrySet()) {
      SlotAd slot =
          slots.stream().filter(ad -> ad.name().equals(found.getKey())).findFirst().orElse(null);
      // Two schedds may send jobs with the same id.
      String id = NAME + ":" + (slot == null || slot.job().isEmpty() ? found.getKey() : slot.job());
      Claim claim =
          claim(
              claims.containsKey(id) ? id + "@" + found.getKey() : id,
              slot,
              found.getValue(),
              failure != null,
              scene);
      claims.put(claim.job().id(), claim);
      if (claim.job().allocation() == null) {
        problems.add(
            Problem.noAllocation(
                claim.job(),
                String.valueOf(failure),
                "Check that condor_who answers on this node."));
      } else if (slot != null && !slot.described()) {
        undescribed.add(claim.job().id());
      }
    }
    List<Diagnosis> diagnoses =
        failure == null ? Hiding.diagnoses(knobs, scene.inventory(), undescribed) : List.of();
    return Optional.of(
        new Survey(
            facts(knobs, slots, name -> GpuIds.named(name, "", scene)),
            List.copyOf(claims.values()),
            diagnoses,
            problems));
  }

  private static Claim claim(
      String id, @Nullable SlotAd slot, List<Proc> processes, boolean unanswered, Scene scene) {
    List<Claim.Member> members = Claim.everyOne(processes);
    Allocation allocation = null;
    if (slot != null) {
      // A startd gives two slots one GPU only if its inventory repeats it, as -divide does.
      List<List<Gpu>> units =
          slot.gpus().stream()
              .distinct()
              .map(name -> GpuIds.named(SlotAd.gpuName(name), id, scene))
              .toList();
      allocation =
          GpuIds.allocation(
              "the startd: " + slot.name() + " has AssignedGPUs=" + String.join(",", slot.gpus()),
              units,
              true,
              true);
    }
    Job job =
        new Job(
            id,
            NAME,
            scene.userName(Claim.apparentOwner(members)),
            slot == null ? "" : slot.name(),
            slot != null && slot.activity().equals("Suspended"),
            allocation);
    Claim.Phase phase =
        unanswered || (slot != null && slot.isActive()) ? Claim.Phase.ACTIVE : Claim.Phase.PASSING;
    boolean tended = processes.stream().anyMatch(process -> process.isRootDaemon("condor_starter"));
    return Claim.of(
        job,
        phase == Claim.Phase.PASSING && !tended ? Claim.Phase.ENDED : phase,
        false,
        members,
        List.of());
  }

  /** By cgroup, and by descent from a starter, since there may be no cgroup. */
  private static Map<String, List<Proc>> processesBySlot(Scene scene) {
    Map<Integer, String> starters = new HashMap<>();
    for (Proc process : scene.processes().all()) {
      if (process.isRootDaemon("condor_starter")) {
        List<String> arguments = process.commandLine();
        int at = arguments.indexOf("-a");
        // A machine with one slot names none. A schedd's own starters are no slot's.
        if (scene
            .processes()
            .find(process.parent())
            .filter(parent -> parent.name().equals("condor_schedd"))
            .isEmpty()) {
          starters.put(
              process.pid(),
              at >= 0 && at + 1 < arguments.size() ? arguments.get(at + 1) : "slot1");
        }
      }
    }
    Map<String, List<Proc>> bySlot = new TreeMap<>();
    Function<Proc, Optional<Matcher>> slotCgroup =
        scene.mounts().belowRoot(path -> path.contains("@"), SLOT_CGROUP);
    Function<Proc, Optional<String>> descent = scene.processes().inheritance(starters);
    for (Proc process : scene.processes().all()) {
      slotCgroup
          .apply(process)
          .map(found -> found.group("slot"))
          .or(() -> descent.apply(process))
          .ifPresent(slot -> bySlot.computeIfAbsent(slot, name -> new ArrayList<>()).add(process));
    }
    return bySlot;
  }

  private static SchedulerFacts facts(
      Map<String, Tools.Knob> knobs, List<SlotAd> slots, Function<String, List<Gpu>> named) {
    Map<String, String> indices = new LinkedHashMap<>();
    slots.stream()
        .flatMap(slot -> slot.gpus().stream())
        .distinct()
        .forEach(
            name -> named.apply(SlotAd.gpuName(name)).forEach(gpu -> indices.put(gpu.id(), name)));
    Map<String, String> settings = new TreeMap<>();
    knobs.forEach((name, knob) -> settings.put(name, knob.value()));
    settings.remove("STARTD_ADDRESS_FILE");
    return new SchedulerFacts(
        NAME,
        slots.stream().map(SlotAd::version).findFirst().orElse(null),
        indices,
        false,
        settings);
  }

  @Override
  public Optional<SchedulerFacts> describe(
      Inventory inventory, ProcessTable processes, Deadline deadline) {
    try {
      Optional<Tools> tools = startd(processes).map(daemon -> Tools.of(Optional.of(daemon)));
      return tools.isEmpty()
          ? Optional.empty()
          : Optional.of(
              facts(
                  Map.of(),
                  tools.get().slots(tools.get().knobs(deadline), deadline),
                  inventory::named));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  @Override
  public Optional<Submitter> submitter(
      ProcessTable processes, Submitter.Options options, List<String> account) {
    return startd(processes)
        .map(daemon -> new CondorSubmitter(Tools.of(Optional.of(daemon)), options, account));
  }
}
