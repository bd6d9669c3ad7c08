package gpuaudit.collect.scheduler.slurm;

import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.JobId;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads Slurm's settings for what they let through, and says what to change. Pure. */
final class Diagnoser {
  /** What has been running since when, to compare with the times of the files. */
  record History(
      @Nullable String version, @Nullable Instant daemonStart, Map<JobId, Instant> jobStarts) {}

  private final NodeConfig config;
  private final GresMap map;
  private final Inventory inventory;
  private final History history;
  private final boolean usesPrograms;
  private final List<Diagnosis> found = new ArrayList<>();

  Diagnoser(
      NodeConfig config, GresMap map, Inventory inventory, History history, boolean usesPrograms) {
    this.config = config;
    this.map = map;
    this.inventory = inventory;
    this.history = history;
    this.usesPrograms = usesPrograms;
  }

  /** The settings that decide isolation, for the report. */
  Map<String, String> settings() {
    Map<String, String> settings = new LinkedHashMap<>();
    BiConsumer<String, Optional<Setting>> show =
        (name, setting) -> settings.put(name, setting.map(Setting::value).orElse("(not set)"));
    show.accept("ProctrackType", config.slurm().global("proctracktype"));
    show.accept("TaskPlugin", config.slurm().global("taskplugin"));
    show.accept("ConstrainDevices", config.cgroup().global("constraindevices"));
    show.accept("Gres", config.gresSetting());
    settings.put("AutoDetect", config.autoDetect());
    return settings;
  }

  /** The most specific first. A file that was not understood whole supports no fault. */
  List<Diagnosis> diagnoses() {
    found.clear();
    boolean understood = config.slurm().faults().isEmpty() && !config.slurm().lines().isEmpty();
    if (understood) {
      checkTaskPlugin();
    }
    if (understood && config.cgroup().faults().isEmpty()) {
      checkCgroupConf();
    }
    if (understood && map.fault() == null && !config.line().isEmpty()) {
      new GresCoverage(config, map, inventory)
          .shortfall()
          .ifPresent(
              gap ->
                  fault(
                      Diagnosis.Symptom.ANY_LEAK,
                      Cause.SLURM_GRES_INCOMPLETE,
                      gap.gpus(),
                      gap.message(),
                      gap.fix()));
    }
    if (config.faults().isEmpty() && map.fault() == null) {
      explainSoundSettings();
    }
    found.addAll(
        KnownBugs.of(
            history.version(),
            usesPrograms,
            config.autoDetect().equals("nvml") && inventory.migCount() > 0));
    return List.copyOf(found);
  }

  private void checkTaskPlugin() {
    Optional<Setting> setting = config.slurm().global("taskplugin");
    List<String> plugins = Words.split(setting.map(Setting::value).orElse(""), ',');
    if (plugins.stream().noneMatch(plugin -> plugin.matches("(?i)(task/)?cgroup"))) {
      String mended =
          Stream.concat(
                  plugins.stream().filter(plugin -> !plugin.endsWith("none")),
                  Stream.of("task/cgroup"))
              .collect(Collectors.joining(","));
      fault(
          Diagnosis.Symptom.ANY_LEAK,
          Cause.SLURM_TASK_CGROUP_OFF,
          List.of(),
          "TaskPlugin lacks task/cgroup, so Slurm confines no job.",
          "Set TaskPlugin="
              + mended
              + " in "
              + where(config.slurm(), "taskplugin")
              + " and restart slurmctld and slurmd.");
    }
  }

  private void checkCgroupConf() {
    config
        .cgroup()
        .global("cgroupplugin")
        .filter(plugin -> plugin.value().equalsIgnoreCase("disabled"))
        .ifPresent(
            plugin ->
                fault(
                    Diagnosis.Symptom.ANY_LEAK,
                    Cause.SLURM_CGROUP_DISABLED,
                    List.of(),
                    "CgroupPlugin is disabled, so Slurm confines no job.",
                    "Set CgroupPlugin=autodetect in " + plugin.where() + " and restart slurmd."));
    Optional<Setting> setting = config.cgroup().global("constraindevices");
    if (setting.isEmpty() || NodeConfig.flag(setting.get()).equals(Optional.of(false))) {
      fault(
          Diagnosis.Symptom.ANY_LEAK,
          Cause.SLURM_CONSTRAIN_DEVICES_OFF,
          List.of(),
          "ConstrainDevices is "
              + (setting.isEmpty() ? "not set" : "off")
              + ", so only CUDA_VISIBLE_DEVICES keeps jobs apart.",
          "Set ConstrainDevices=yes in "
              + where(config.cgroup(), "constraindevices")
              + " and restart slurmd.");
    }
  }

  /** Why a job may leak although the files are right now. */
  private void explainSoundSettings() {
    predating(Diagnosis.Symptom.NO_POLICY, config.cgroup(), config.slurm(), config.gres());
    predating(Diagnosis.Symptom.PARTIAL_POLICY, config.gres(), config.slurm());
    if (!config.autoDetect().equals("off") && inventory.migCount() > 0) {
      List<GpuId> instances =
          inventory.gpus().stream().filter(gpu -> gpu.mig() != null).map(Gpu::id).toList();
      found.add(
          new Diagnosis(
              Slurm.NAME,
              Diagnosis.Kind.EXPLANATION,
              Diagnosis.Symptom.PARTIAL_POLICY,
              Cause.SLURM_GRES_INCOMPLETE,
              instances,
              List.of(),
              "Its policy leaves these instances open, as happens when MIG is set up after slurmd"
                  + " starts.",
              "Restart slurmd, so that AutoDetect finds the instances that exist now, and requeue"
                  + " the job."));
    }
    checkLoaded();
    found.add(
        Diagnosis.notApplied(
            Slurm.NAME,
            "Slurm is set to confine devices, yet the job has no device policy.",
            "Look in slurmd's log for cgroup or BPF errors at the job's start, and for tools that"
                + " move processes or rewrite cgroups. Then requeue the job."));
    Instant daemonStart = history.daemonStart();
    for (ConfFile file : List.of(config.cgroup(), config.slurm(), config.gres())) {
      if (daemonStart != null && file.modified().isAfter(daemonStart)) {
        add(
            Diagnosis.Kind.HINT,
            Diagnosis.Symptom.ANY_LEAK,
            Cause.SLURM_RESTART_NEEDED,
            List.of(),
            "",
            file.path()
                + " has changed since slurmd started; restart slurmd if it has not read it.");
      }
    }
  }

  /** slurmd shows nobody what it has loaded. Only a job that it starts can. */
  private void checkLoaded() {
    Instant daemonStart = history.daemonStart();
    ConfFile file = config.cgroup();
    boolean sound =
        found.stream()
            .noneMatch(
                diagnosis ->
                    diagnosis.symptom() == Diagnosis.Symptom.ANY_LEAK
                        && !diagnosis.cause().equals(Cause.SLURM_GRES_INCOMPLETE));
    // A configless slurmd writes the file itself, as it loads it.
    if (daemonStart == null
        || !sound
        || !file.changed().isAfter(daemonStart)
        || Install.isFetched(file.path())) {
      return;
    }
    String message =
        file.path()
            + " has changed since slurmd started, so slurmd may still be running without"
            + " ConstrainDevices=yes.";
    List<JobId> since = startedAfter(file.changed());
    if (!since.isEmpty()) {
      add(
          Diagnosis.Kind.EXPLANATION,
          Diagnosis.Symptom.NO_POLICY,
          Cause.SLURM_CONFIG_NOT_LOADED,
          since,
          message,
          "Restart slurmd, and requeue the job.");
    }
    if (!config.isAlwaysExclusive()) {
      add(
          Diagnosis.Kind.EXPLANATION,
          Diagnosis.Symptom.NOT_LOADED,
          Cause.SLURM_CONFIG_NOT_LOADED,
          startedAfter(daemonStart),
          message,
          "Restart slurmd.");
    }
  }

  private List<JobId> startedAfter(Instant time) {
    return history.jobStarts().entrySet().stream()
        .filter(job -> job.getValue().isAfter(time))
        .map(Map.Entry::getKey)
        .toList();
  }

  private void predating(Diagnosis.Symptom symptom, ConfFile... files) {
    for (ConfFile file : files) {
      List<JobId> older =
          history.jobStarts().entrySet().stream()
              .filter(job -> file.modified().isAfter(job.getValue()))
              .map(Map.Entry::getKey)
              .toList();
      if (!older.isEmpty()) {
        add(
            Diagnosis.Kind.EXPLANATION,
            symptom,
            Cause.JOB_PREDATES_CONFIG,
            older,
            "Slurm's settings are right now, but the job started before "
                + file.path()
                + " last changed.",
            "Requeue the job or let it end: a job keeps the policy that it started with.");
      }
    }
  }

  /**
   * Where no two jobs ever share the node, lax settings are no fault. They still explain a leak.
   */
  private void fault(
      Diagnosis.Symptom symptom, Cause cause, List<GpuId> gpus, String message, String fix) {
    Diagnosis.Kind kind =
        config.isAlwaysExclusive() ? Diagnosis.Kind.EXPLANATION : Diagnosis.Kind.FAULT;
    found.add(new Diagnosis(Slurm.NAME, kind, symptom, cause, gpus, List.of(), message, fix));
  }

  private void add(
      Diagnosis.Kind kind,
      Diagnosis.Symptom symptom,
      Cause cause,
      List<JobId> jobs,
      String message,
      String fix) {
    found.add(new Diagnosis(Slurm.NAME, kind, symptom, cause, List.of(), jobs, message, fix));
  }

  /** The line that sets a key, else one that has it commented out, else just the file. */
  static String where(ConfFile file, String key) {
    return file.global(key)
        .map(Setting::where)
        .or(
            () ->
                ConfFile.last(file.comments(), key)
                    .map(
                        comment ->
                            comment.file() + " (line " + comment.line() + ", now a comment)"))
        .orElse(file.path().toString());
  }
}
