package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Edit;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Settings that let a job reach a GPU which it was not given, and the edits that mend them.
 *
 * @param gpus empty for all, or where any of them may be the one left out
 * @param preface what the fix says before its edits
 * @param remark sentences that end the fix. Where there are no edits, they are all of it
 */
public record ConfFault(
    Cause cause,
    List<GpuId> gpus,
    String message,
    String preface,
    List<Edit> edits,
    String remark) {

  /** A node that registers with fewer GPUs than the controller now counts is drained. */
  private static final String RESTART =
      "restart slurmctld and slurmd, keeping slurmd stopped until slurmctld is back.";

  /** The faults of settings that hold for every node, the most specific first. */
  public static List<ConfFault> ofGlobals(NodeConfig config) {
    List<ConfFault> faults = new ArrayList<>();
    List<String> plugins = Words.split(config.slurm().value("taskplugin"), ',');
    if (plugins.stream().noneMatch(plugin -> plugin.matches("(?i)(task/)?cgroup"))) {
      String mended =
          Stream.concat(
                  plugins.stream().filter(plugin -> !plugin.matches("(?i).*none")),
                  Stream.of("task/cgroup"))
              .collect(Collectors.joining(","));
      faults.add(
          of(
              Cause.SLURM_TASK_CGROUP_OFF,
              "TaskPlugin lacks task/cgroup, so Slurm confines no job.",
              setGlobal(config.slurm(), "TaskPlugin", mended)));
    }
    ConfFile cgroup = config.cgroup();
    if (!cgroup.faults().isEmpty()) {
      return faults;
    }
    if (cgroup.value("cgroupplugin").equalsIgnoreCase("disabled")) {
      faults.add(
          of(
              Cause.SLURM_CGROUP_DISABLED,
              "CgroupPlugin is disabled, so Slurm confines no job.",
              setGlobal(cgroup, "CgroupPlugin", "autodetect")));
    }
    Optional<ConfSetting> setting = cgroup.global("constraindevices");
    if (setting.isEmpty() || NodeConfig.flag(setting.get()).equals(Optional.of(false))) {
      faults.add(
          of(
              Cause.SLURM_CONSTRAIN_DEVICES_OFF,
              "ConstrainDevices is "
                  + (setting.isEmpty() ? "not set" : "off")
                  + ", so only CUDA_VISIBLE_DEVICES keeps jobs apart.",
              setGlobal(cgroup, "ConstrainDevices", "yes")));
    }
    return faults;
  }

  static ConfFault of(Cause cause, String message, Edit edit) {
    return new ConfFault(cause, List.of(), message, "", List.of(edit), "");
  }

  /** One that no edit can be written for. */
  static ConfFault inWords(Cause cause, List<GpuId> gpus, String message, String fix) {
    return new ConfFault(cause, gpus, message, "", List.of(), fix);
  }

  /** At the line that sets the key, else at one that has it commented out, else at the end. */
  static Edit setGlobal(ConfFile file, String key, String value) {
    String lower = key.toLowerCase(Locale.ROOT);
    return file.global(lower)
        .or(() -> ConfFile.last(file.comments(), lower))
        .orElse(ConfSetting.endOf(file.path()))
        .edit(Edit.Action.SET, key + "=" + value, "", "");
  }

  public ConfFault with(List<Edit> others) {
    return new ConfFault(cause, gpus, message, preface, others, remark);
  }

  /** {@code configless} nodes fetch their files from the controller. */
  public Fix fix(boolean configless) {
    return edits.isEmpty()
        ? Fix.of(remark)
        : Fix.editing(preface.isEmpty() ? "" : preface + "; ", edits, loading(configless))
            .then(remark);
  }

  private String loading(boolean configless) {
    boolean cgroupConf =
        cause.equals(Cause.SLURM_CONSTRAIN_DEVICES_OFF)
            || cause.equals(Cause.SLURM_CGROUP_DISABLED);
    if (configless) {
      return "; then run `scontrol reconfigure`."
          + (cgroupConf ? "" : " Before Slurm 23.11 that is not enough: " + RESTART);
    }
    return cgroupConf
        ? " and restart slurmd."
        : "; then copy the change to the controller and the nodes, and " + RESTART;
  }
}
