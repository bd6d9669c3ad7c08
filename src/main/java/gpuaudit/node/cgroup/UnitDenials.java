package gpuaudit.node.cgroup;

import gpuaudit.host.Host;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Explains a lock-out by the systemd service in which a job runs, whatever its scheduler. */
public final class UnitDenials {
  private UnitDenials() {}

  /** These come first, since no other setting can give back what a unit above the job denies. */
  public static SchedulerState explained(
      SchedulerState state, Host host, Inventory inventory, CgroupMounts mounts) {
    Map<String, Set<JobId>> jobsByUnit = new TreeMap<>();
    for (Claim claim : state.claims()) {
      Allocation given = claim.job().allocation();
      if (claim.isJudged() && given != null && given.count() > 0 && !claim.members().isEmpty()) {
        Cgroups cgroups = mounts.deciding(claim.members().get(0).process());
        for (String name :
            Words.split(cgroups == null ? "" : cgroups.v1() + "/" + cgroups.v2(), '/')) {
          if (name.endsWith(".service") && name.indexOf('%') < 0) {
            jobsByUnit.computeIfAbsent(name, first -> new LinkedHashSet<>()).add(claim.job().id());
          }
        }
      }
    }
    List<Diagnosis> all = new ArrayList<>();
    jobsByUnit.forEach(
        (name, jobs) ->
            SystemdUnit.read(host, name)
                .ifPresent(
                    unit -> addDenials(unit, List.copyOf(jobs), state, host, inventory, all)));
    all.addAll(state.diagnoses());
    return state.diagnosing(all);
  }

  private static void addDenials(
      SystemdUnit unit,
      List<JobId> jobs,
      SchedulerState state,
      Host host,
      Inventory inventory,
      List<Diagnosis> all) {
    Map<SystemdUnit.Directive, List<GpuId>> denied = new LinkedHashMap<>();
    for (Gpu gpu : inventory.gpus()) {
      Stream.concat(gpu.nodes().stream(), gpu.sharedNodes().stream())
          .flatMap(path -> inventory.node(path).stream())
          .flatMap(node -> unit.denial(host, node).stream())
          .findFirst()
          .ifPresent(
              setting -> denied.computeIfAbsent(setting, first -> new ArrayList<>()).add(gpu.id()));
    }
    denied.forEach(
        (setting, gpus) ->
            all.add(
                Diagnosis.of(state.facts().name(), Cause.UNIT_DENIES)
                    .gpus(gpus)
                    .jobs(jobs)
                    .saying(
                        "It runs in " + unit.name() + ", which has " + setting + ".",
                        (unit.privateDevices().isPresent()
                                ? "Remove that setting"
                                : "Add a DeviceAllow= line for each of these nodes")
                            + ", then run `systemctl daemon-reload` and restart "
                            + unit.name()
                            + ".")
                    .explaining(Symptom.LOCKED_OUT)));
  }
}
