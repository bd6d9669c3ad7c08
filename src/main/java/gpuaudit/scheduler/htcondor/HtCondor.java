package gpuaudit.scheduler.htcondor;

import gpuaudit.host.Budget;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.DockerAdvice;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.Grace;
import gpuaudit.scheduler.JobVariables;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.canary.Submitter;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Collects the jobs in this node's HTCondor slots. */
public final class HtCondor implements Scheduler {
  static final String NAME = "htcondor";
  static final SchedulerNames NAMES =
      new SchedulerNames(
              NAME,
              "HTCondor",
              SchedulerNames.Role.SCHEDULER,
              Pattern.compile("condor.*"),
              null,
              Pattern.compile("HTCJob(\\d+)_(\\d+)_"))
          .startedBy("condor_startd");

  /** The starter sets the variable to the slot's UUIDs, and names its own containers so. */
  private static final Diagnosis FOR_DOCKER =
      DockerAdvice.of(
          NAME,
          "--name HTCJob${CLUSTER}_${PROC}_$$",
          "$NVIDIA_VISIBLE_DEVICES",
          "For that, submit with `environment = \"CLUSTER=$(Cluster) PROC=$(Process)\"`. With"
              + " `universe = docker`, HTCondor does all this itself.");

  private static Optional<Daemon> startd(Host host, ProcessTable processes) {
    return Daemon.oldest(host, processes, "condor_startd");
  }

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<JobVariables> variables() {
    return Optional.of(
        JobVariables.of(names().id(), "_CONDOR_SLOT", "_CONDOR_SLOT", "_CONDOR_AssignedGPUs")
            .alwaysSetAfter("`request_gpus = 1`"));
  }

  @Override
  public Optional<SchedulerState> read(NodeView view) {
    Optional<Daemon> startd = startd(view.host(), view.processes());
    if (startd.isEmpty() && SlotProcesses.bySlot(view, List.of()).isEmpty()) {
      return Optional.empty();
    }
    Tools tools = Tools.of(view.host(), startd);
    Map<String, Tools.Knob> knobs = Map.of();
    List<SlotAd> slots = List.of();
    String failure = null;
    try {
      knobs = tools.knobs(Budget.QUESTION.of(view.deadline()));
      slots = tools.slots(knobs, Budget.WITH_MARGIN.of(view.deadline()));
    } catch (IOException e) {
      failure = Errors.reason(e);
    }
    Map<String, SlotProcesses> bySlot =
        SlotProcesses.bySlot(view, slots.stream().map(SlotAd::name).toList());
    List<Problem> problems = new ArrayList<>();
    if (failure != null && bySlot.values().stream().allMatch(slot -> slot.members().isEmpty())) {
      problems.add(
          Problem.onNode(
              Cause.SCHEDULER_FAILED,
              "HTCondor could not be asked: " + failure + ".",
              "Check that condor_who answers on this node."));
    }
    Map<JobId, Claim> claims = new LinkedHashMap<>();
    List<JobId> undescribed = new ArrayList<>();
    for (Map.Entry<String, SlotProcesses> found : bySlot.entrySet()) {
      SlotAd slot =
          slots.stream().filter(ad -> ad.name().equals(found.getKey())).findFirst().orElse(null);
      // Two schedds may send jobs with the same id.
      JobId id = NAMES.job(slot == null || slot.job().isEmpty() ? found.getKey() : slot.job());
      if (claims.containsKey(id)) {
        id = NAMES.job(id.local() + "@" + found.getKey());
      }
      Claim claim = claim(id, slot, found.getValue(), failure != null, view);
      claims.put(id, claim);
      if (slot != null && claim.job().allocation() == null) {
        problems.add(stateUnknown(claim.job(), slot));
      } else if (claim.job().allocation() == null) {
        problems.add(
            Problem.noAllocation(
                claim.job(),
                Objects.requireNonNullElse(failure, "the startd shows no slot " + found.getKey()),
                "Check that condor_who answers on this node."));
      } else if (slot != null && !slot.described()) {
        undescribed.add(id);
      }
    }
    List<Diagnosis> diagnoses = new ArrayList<>();
    if (failure == null) {
      diagnoses.addAll(
          Hiding.diagnoses(evaluated(knobs, tools, view, problems), view.inventory(), undescribed));
    }
    diagnoses.add(FOR_DOCKER);
    return Optional.of(
        new SchedulerState(
            facts(knobs, slots, name -> GpuNames.named(name, null, view)),
            List.copyOf(claims.values()),
            diagnoses,
            problems,
            startd.isPresent(),
            null));
  }

  private static Claim claim(
      JobId id, @Nullable SlotAd slot, SlotProcesses found, boolean unanswered, NodeView view) {
    List<Claim.Member> members = found.members();
    Claim.Phase phase = unanswered ? Claim.Phase.ACTIVE : phase(slot, found.starters(), view);
    Allocation allocation = null;
    if (slot != null && (phase != Claim.Phase.ACTIVE || slot.hasWork())) {
      // A startd gives two slots one GPU only if its inventory repeats it, as -divide does.
      List<List<Gpu>> units = new ArrayList<>();
      for (String name : new LinkedHashSet<>(slot.gpus())) {
        units.add(GpuNames.named(SlotAd.gpuName(name), id, view));
      }
      units.addAll(Collections.nCopies(slot.count() - slot.gpus().size(), List.of()));
      String source =
          "the startd: " + slot.name() + " has AssignedGPUs=" + String.join(",", slot.gpus());
      allocation =
          GpuNames.sharedAllocation(source, units)
              .doubting(GpuNames.doubt(units, slot.gpus(), id, view));
    }
    Job job =
        Job.of(id, view.userName(Claim.apparentOwner(members)))
            .named(slot == null ? "" : slot.name())
            .suspendedIf(slot != null && slot.activity().equals("Suspended"))
            .given(allocation);
    return Claim.of(job, phase, false, members, found.starters());
  }

  /** A slot keeps its GPUs until its job has gone, so one that is slow to go is simply judged. */
  private static Claim.Phase phase(@Nullable SlotAd slot, List<Proc> starters, NodeView view) {
    if (slot != null && slot.isActive()) {
      return Claim.Phase.ACTIVE;
    }
    if (starters.isEmpty()) {
      return Claim.Phase.ENDED;
    }
    // A starter whose slot the startd does not show is running something all the same.
    return slot != null
            && ((slot.isBetweenJobs() && Grace.fromEpoch(slot.since(), Grace.BRIEF).holds(view))
                || Grace.fromStartOf(starters, Grace.BRIEF, view).holds(view))
        ? Claim.Phase.PASSING
        : Claim.Phase.ACTIVE;
  }

  private static Problem stateUnknown(Job job, SlotAd slot) {
    return Problem.of(
        Cause.STATE_UNKNOWN,
        job.id(),
        "Whether "
            + job.title()
            + " is running is unknown: it has a starter, and the startd gives its slot as "
            + slot.state()
            + "/"
            + slot.activity()
            + (slot.job().isEmpty() ? ", with no job." : "."),
        "Look in the StartLog and the StarterLog of " + slot.name() + ".");
  }

  /** The switch may be any expression. One that has no value stays as it is, and is a problem. */
  private static Map<String, Tools.Knob> evaluated(
      Map<String, Tools.Knob> knobs, Tools tools, NodeView view, List<Problem> problems) {
    Map<String, Tools.Knob> evaluated = new TreeMap<>(knobs);
    Tools.Knob hide = knobs.get(Hiding.SWITCH);
    if (hide != null) {
      try {
        Optional<Boolean> on = tools.truthOf(hide.value(), Budget.WITH_MARGIN.of(view.deadline()));
        if (on.isPresent()) {
          evaluated.put(Hiding.SWITCH, new Tools.Knob(on.get().toString(), hide.source()));
        } else {
          problems.add(
              Problem.onNode(
                  Cause.CONFIG_NOT_UNDERSTOOD,
                  Hiding.SWITCH + " = " + hide.value() + " is neither true nor false.",
                  Hiding.switchOn(hide)));
        }
      } catch (IOException e) {
        problems.add(
            Problem.onNode(
                Cause.SCHEDULER_FAILED,
                "Whether %s = %s is on is unknown: %s."
                    .formatted(Hiding.SWITCH, hide.value(), Errors.reason(e)),
                "Check that classad_eval runs on this node, or write the setting as true or"
                    + " false."));
      }
    }
    return evaluated;
  }

  private static SchedulerFacts facts(
      Map<String, Tools.Knob> knobs, List<SlotAd> slots, Function<String, List<Gpu>> named) {
    Map<GpuId, String> indices = new LinkedHashMap<>();
    slots.stream()
        .flatMap(slot -> slot.gpus().stream())
        .distinct()
        .forEach(
            name -> named.apply(SlotAd.gpuName(name)).forEach(gpu -> indices.put(gpu.id(), name)));
    Map<String, String> settings = new TreeMap<>();
    knobs.forEach((name, knob) -> settings.put(name, knob.value()));
    settings.remove("STARTD_ADDRESS_FILE");
    return NAMES.facts(
        slots.stream().map(SlotAd::version).findFirst().orElse(null), indices, false, settings);
  }

  @Override
  public Optional<SchedulerFacts> describe(
      Host host, Inventory inventory, ProcessTable processes, Deadline deadline) {
    Optional<Daemon> startd = startd(host, processes);
    if (startd.isEmpty()) {
      return Optional.empty();
    }
    try {
      Tools tools = Tools.of(host, startd);
      List<SlotAd> slots = tools.slots(tools.knobs(deadline), deadline);
      return Optional.of(facts(Map.of(), slots, inventory::named));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  @Override
  public Optional<Submitter> submitter(
      Host host, ProcessTable processes, Submitter.Options options, Account user) {
    return startd(host, processes)
        .map(daemon -> new CondorSubmitter(Tools.of(host, Optional.of(daemon)), options, user));
  }
}
