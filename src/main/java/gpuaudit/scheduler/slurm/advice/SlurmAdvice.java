package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.node.process.PamStack;
import gpuaudit.scheduler.DockerAdvice;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Slurm's own fixes for the causes that the rules find under any scheduler. */
public final class SlurmAdvice {
  private SlurmAdvice() {}

  /** {@code sshd} is its PAM stack, if that was read. */
  public static List<Diagnosis> on(
      Inventory inventory, NodeConfig config, Optional<PamStack> sshd) {
    List<Diagnosis> advice = new ArrayList<>();
    advice.add(
        on(
            Cause.SSH_NOT_ADOPTED,
            SshAdoption.missing(sshd, config)
                .orElse(
                    "End the process. Logins are adopted here, so it is older than that, or PAM"
                        + " lets its user past pam_slurm_adopt.")));
    Optional<ConfSetting> tracker = config.slurm().global("proctracktype");
    advice.add(
        on(
            Cause.LEFT_OVER,
            tracker.isPresent() && !tracker.get().value().endsWith("cgroup")
                ? "End the processes, and have Slurm track jobs by cgroup, with"
                    + " ProctrackType=proctrack/cgroup."
                : "End the processes, and look in slurmd's log for why it could not."));
    advice.add(DockerAdvice.of(SlurmNames.ID, "-e SLURM_JOB_ID", DockerAdvice.WHAT_IT_SEES));
    inventory.gpus().stream()
        .filter(gpu -> gpu.drmCard() != null)
        .findFirst()
        .ifPresent(
            gpu ->
                advice.add(
                    on(
                        Cause.DRM_CARD_OPEN,
                        "In Slurm's gres.conf, give each GPU a line with all its nodes, as in"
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
