package gpuaudit.scheduler.htcondor;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Says where HTCondor's hiding of GPUs falls short. Pure. */
final class Hiding {
  static final String SWITCH = "STARTER_HIDE_GPU_DEVICES";

  private Hiding() {}

  static String switchOn(Tools.Knob hide) {
    return "Set " + SWITCH + "=true in " + hide.where() + " and run condor_reconfig.";
  }

  /**
   * The switch among the knobs has been evaluated. {@code undescribed} are the jobs whose GPUs have
   * no property ads.
   */
  static List<Diagnosis> diagnoses(
      Map<String, Tools.Knob> knobs, Inventory inventory, List<JobId> undescribed) {
    List<Diagnosis> found = new ArrayList<>();
    Tools.Knob hide = knobs.get(SWITCH);
    Tools.Knob base = knobs.get("BASE_CGROUP");
    if (hide == null) {
      found.add(
          Diagnosis.of(HtCondor.NAME, Cause.HTCONDOR_HIDING_OFF)
              .saying(
                  "This HTCondor can't hide GPUs from a job.",
                  "Upgrade HTCondor: it hides them from 23.5.2 on cgroup v1, and from 23.9.6 on"
                      + " v2.")
              .fault());
    } else if (hide.value().equals("false")) {
      found.add(
          Diagnosis.of(HtCondor.NAME, Cause.HTCONDOR_HIDING_OFF)
              .saying(
                  "STARTER_HIDE_GPU_DEVICES is off, so only CUDA_VISIBLE_DEVICES keeps jobs apart.",
                  switchOn(hide))
              .fault());
    }
    if (base == null || base.value().isEmpty()) {
      found.add(
          Diagnosis.of(HtCondor.NAME, Cause.HTCONDOR_CGROUPS_OFF)
              .saying(
                  "BASE_CGROUP is empty, so jobs get no cgroup.",
                  "Set BASE_CGROUP=htcondor in "
                      + (base == null ? "HTCondor's configuration" : base.where())
                      + " and restart HTCondor.")
              .fault());
    }
    if (inventory.migCount() > 0) {
      found.add(
          Diagnosis.of(HtCondor.NAME, Cause.HTCONDOR_MIG_NOT_HIDDEN)
              .saying(
                  "HTCondor knows no MIG UUID, and hides nothing from a job that is given one.",
                  "Turn MIG off on this node, or confine each job by other means, such as the"
                      + " Docker universe. The starter's log says \"skipping device hiding\".")
              .fault());
    }
    List<GpuId> others = Gpu.ids(inventory.gpusWhere(gpu -> !gpu.isNvidia()));
    if (!others.isEmpty()) {
      found.add(
          Diagnosis.of(HtCondor.NAME, Cause.HTCONDOR_VENDOR_NOT_HIDDEN)
              .gpus(others)
              .saying(
                  "HTCondor hides only NVIDIA GPUs.",
                  "Confine each job by other means, such as the Docker universe, or give each job"
                      + " the whole node.")
              .fault());
    }
    if (!undescribed.isEmpty()) {
      found.add(
          Diagnosis.of(HtCondor.NAME, Cause.HTCONDOR_NO_GPU_ADS)
              .jobs(undescribed)
              .saying(
                  "The GPU inventory has no property ad for it, so the starter hides the job's own"
                      + " GPU too.",
                  "Have MACHINE_RESOURCE_INVENTORY_GPUs print an ad with a DeviceUuid for each GPU,"
                      + " as `condor_gpu_discovery -properties -nested` does, and restart"
                      + " HTCondor.")
              .explaining(Symptom.LOCKED_OUT));
    }
    found.add(
        Diagnosis.notApplied(
            HtCondor.NAME,
            "HTCondor is set to hide GPUs, yet the job has no device policy.",
            "Look in the slot's StarterLog for cgroup or BPF errors, which HTCondor only logs. Then"
                + " restart the job."));
    return found;
  }
}
