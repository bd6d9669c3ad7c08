package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.DockerAdvice;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import java.util.ArrayList;
import java.util.List;

/** Slurm's own fixes for the causes that the rules find under any scheduler. */
public final class SlurmAdvice {
  private SlurmAdvice() {}

  public static List<Diagnosis> on(Inventory inventory) {
    List<Diagnosis> advice = new ArrayList<>();
    advice.add(
        on(
            Cause.SSH_NOT_ADOPTED,
            "Make pam_slurm_adopt the last account module in /etc/pam.d/sshd, take pam_systemd out"
                + " of that stack, and set PrologFlags=contain."));
    advice.add(
        on(
            Cause.LEFT_OVER,
            "End the processes, and have Slurm track jobs by cgroup, with"
                + " ProctrackType=proctrack/cgroup."));
    advice.add(DockerAdvice.of(SlurmNames.ID, "-e SLURM_JOB_ID", DockerAdvice.WHAT_IT_SEES));
    inventory.gpus().stream()
        .filter(gpu -> gpu.drmCard() != null)
        .findFirst()
        .ifPresent(
            gpu ->
                advice.add(
                    on(
                        Cause.DRM_CARD_OPEN,
                        "In Slurm's gres.conf, give each GPU a line with both, as in"
                            + " `MultipleFiles="
                            + String.join(",", gpu.allNodes())
                            + "`, in place of File=.")));
    if (inventory.nodes().stream().anyMatch(node -> node.role() == DeviceNode.Role.IMEX_CHANNEL)) {
      advice.add(
          on(
              Cause.IMEX_CHANNEL_SHARED,
              "Give each job a channel of its own, with SwitchType=switch/nvidia_imex."));
    }
    return advice;
  }

  private static Diagnosis on(Cause cause, String fix) {
    return Diagnosis.advice(SlurmNames.ID, cause, fix);
  }
}
