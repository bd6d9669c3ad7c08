package gpuaudit.scheduler.slurm.advice;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Edit;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.slurm.conf.ClusterLines;
import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.Gres;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.GresSlot;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads Slurm's settings for what they let through, and says what to change. Pure. */
public final class SlurmDiagnoser {
  public static final String NOT_SET = "(not set)";

  /** What has been running since when, to compare with the times of the files. */
  public record SinceLoaded(
      @Nullable String version, @Nullable Instant daemonStart, Map<JobId, Instant> jobStarts) {}

  /**
   * What is looked up only once a GPU proves to be unmanaged.
   *
   * @param inPod whether slurmd runs in a Kubernetes pod
   * @param withProfiles the inventory with each MIG instance's profile
   */
  public record Lookups(BooleanSupplier inPod, Supplier<Inventory> withProfiles) {
    public static Lookups of(NodeView view, Optional<Daemon> slurmd) {
      return new Lookups(() -> slurmd.filter(Lookups::isInPod).isPresent(), view.withMigUuids());
    }

    /**
     * A cgroup namespace hides the pod's cgroup, but the kubelet sets this variable in every pod.
     */
    private static boolean isInPod(Daemon slurmd) {
      return slurmd.process().cgroups().values().stream()
              .anyMatch(path -> path.contains("kubepods"))
          || slurmd.hasVariable("KUBERNETES_SERVICE_HOST");
    }
  }

  private final NodeConfig config;
  private final GresMap map;
  private final Inventory inventory;
  private final SinceLoaded history;
  private final boolean usesPrograms;
  private final Lookups lookups;
  private final List<Diagnosis> found = new ArrayList<>();

  public SlurmDiagnoser(
      NodeConfig config,
      GresMap map,
      Inventory inventory,
      SinceLoaded history,
      boolean usesPrograms,
      Lookups lookups) {
    this.lookups = lookups;
    this.config = config;
    this.map = map;
    this.inventory = inventory;
    this.history = history;
    this.usesPrograms = usesPrograms;
  }

  /** The settings that decide isolation, for the report. */
  public Map<String, String> settings() {
    Map<String, String> settings = new LinkedHashMap<>();
    BiConsumer<String, Optional<ConfSetting>> show =
        (name, setting) -> settings.put(name, setting.map(ConfSetting::value).orElse(NOT_SET));
    show.accept("ProctrackType", config.slurm().global("proctracktype"));
    show.accept("TaskPlugin", config.slurm().global("taskplugin"));
    show.accept("ConstrainDevices", config.cgroup().global("constraindevices"));
    show.accept("Gres", config.gresSetting());
    settings.put("AutoDetect", config.autoDetect());
    return settings;
  }

  /** The most specific first. A file that was not understood whole supports no fault. */
  public List<Diagnosis> diagnoses() {
    found.clear();
    boolean understood = config.slurm().isUnderstood();
    List<ConfFault> globals = understood ? ConfFault.ofGlobals(config) : List.of();
    globals.forEach(this::fault);
    if (understood && map.fault() == null && !config.line().isEmpty()) {
      checkCoverage();
    }
    if (config.faults().isEmpty() && map.fault() == null) {
      explainSoundSettings(globals.isEmpty());
    }
    found.addAll(KnownBugs.of(history.version(), circumstances()));
    return List.copyOf(found);
  }

  private Set<KnownBugs.Needs> circumstances() {
    Set<KnownBugs.Needs> met = EnumSet.noneOf(KnownBugs.Needs.class);
    if (usesPrograms) {
      met.add(KnownBugs.Needs.CGROUP_V2);
    }
    if (map.method().equals("nvml") && inventory.migCount() > 0) {
      met.add(KnownBugs.Needs.DETECTED_MIG);
      if (inventory.gpus().stream().anyMatch(gpu -> gpu.minor() != gpu.index())) {
        met.add(KnownBugs.Needs.DETECTED_MIG_OUT_OF_ORDER);
      }
    }
    for (Gres entry : map.fault() == null ? config.gresEntries() : List.<Gres>of()) {
      if (entry.isShare()) {
        met.add(entry.name().equals("mps") ? KnownBugs.Needs.MPS : KnownBugs.Needs.SHARDS);
      }
    }
    return met;
  }

  private void checkCoverage() {
    GresCoverage coverage = new GresCoverage(config, map);
    List<Gpu> open = coverage.open(inventory);
    if (open.isEmpty()) {
      return;
    }
    if (lookups.inPod().getAsBoolean()) {
      fault(inPod(open));
      return;
    }
    ClusterLines cluster = new ClusterLines(config);
    boolean typed =
        Stream.concat(
                config.gresEntries().stream().map(Gres::type),
                map.offered().stream().map(GresSlot::type))
            .anyMatch(type -> !type.isEmpty());
    Inventory profiled =
        typed && inventory.migCount() > 0 ? lookups.withProfiles().get() : inventory;
    fault(
        coverage.shortfall(
            profiled.gpus().equals(inventory.gpus()) ? profiled : inventory,
            cluster,
            coverage.speaksForSiblings()
                ? cluster.siblingsOf(config.name())
                : List.of(config.name())));
  }

  /** To write its jobs' cgroups, a pod must be privileged. It then sees other pods' GPUs too. */
  private ConfFault inPod(List<Gpu> open) {
    return ConfFault.inWords(
        Cause.CONTAINER_PRIVILEGED,
        map.inferred() ? List.of() : Gpu.ids(open),
        String.format(
            "slurmd runs in a privileged pod, which opens every GPU of the host, and Slurm manages"
                + " only %s of the %s.",
            inventory.gpus().size() - open.size(), inventory.gpus().size()),
        "Have the pod request all the host's GPUs, and only then count them in Gres=. Until it"
            + " does, a higher count would hand out other pods' GPUs.");
  }

  /** Why a job may leak although the files are right now. */
  private void explainSoundSettings(boolean confines) {
    predating(Symptom.NO_POLICY, config.cgroup(), config.slurm(), config.gres());
    predating(Symptom.PARTIAL_POLICY, config.gres(), config.slurm());
    if (!map.method().equals("off") && inventory.migCount() > 0) {
      List<GpuId> instances = Gpu.ids(inventory.gpusWhere(gpu -> gpu.mig() != null));
      found.add(
          about(Cause.SLURM_GRES_INCOMPLETE)
              .gpus(instances)
              .saying(
                  "Its policy leaves these instances open, as happens when MIG is set up after"
                      + " slurmd starts.",
                  "Restart slurmd, so that AutoDetect finds the instances that exist now, and"
                      + " requeue the job.")
              .guessing(Symptom.PARTIAL_POLICY));
    }
    if (confines) {
      checkLoaded();
    }
    found.add(
        Diagnosis.notApplied(
            SlurmNames.ID,
            "Slurm is set to confine devices, yet the job has no device policy.",
            "Look in slurmd's log for cgroup or BPF errors at the job's start, and for tools that"
                + " move processes or rewrite cgroups. Then requeue the job."));
    Instant daemonStart = history.daemonStart();
    for (ConfFile file : List.of(config.cgroup(), config.slurm(), config.gres())) {
      if (daemonStart != null && file.modified().isAfter(daemonStart)) {
        found.add(
            about(Cause.SLURM_RESTART_NEEDED)
                .saying(
                    "",
                    file.path()
                        + " has changed since slurmd started; restart slurmd if it has not read"
                        + " it.")
                .hint(Symptom.ANY_LEAK));
      }
    }
  }

  /** slurmd shows nobody what it has loaded. Only a job that it starts can. */
  private void checkLoaded() {
    Instant daemonStart = history.daemonStart();
    ConfFile file = config.cgroup();

    // A configless slurmd writes the file itself, as it loads it.
    if (daemonStart == null
        || !file.changed().isAfter(daemonStart)
        || Install.isFetched(file.path())) {
      return;
    }
    String message =
        file.path()
            + " has changed since slurmd started, so slurmd may still be running without"
            + " ConstrainDevices=yes.";
    List<JobId> since = jobsStarted(file.changed()::isBefore);
    if (!since.isEmpty()) {
      found.add(
          about(Cause.SLURM_CONFIG_NOT_LOADED)
              .jobs(since)
              .saying(message, "Restart slurmd, and requeue the job.")
              .explaining(Symptom.NO_POLICY));
    }
    if (!config.isAlwaysExclusive()) {
      found.add(
          about(Cause.SLURM_CONFIG_NOT_LOADED)
              .jobs(jobsStarted(daemonStart::isBefore))
              .saying(message, "Restart slurmd.")
              .as(Diagnosis.NotLoaded::new));
    }
  }

  private List<JobId> jobsStarted(Predicate<Instant> when) {
    return history.jobStarts().entrySet().stream()
        .filter(job -> when.test(job.getValue()))
        .map(Map.Entry::getKey)
        .toList();
  }

  private void predating(Symptom symptom, ConfFile... files) {
    for (ConfFile file : files) {
      List<JobId> older = jobsStarted(file.modified()::isAfter);
      if (!older.isEmpty()) {
        found.add(
            about(Cause.JOB_PREDATES_CONFIG)
                .jobs(older)
                .saying(
                    "Slurm's settings are right now, but the job started before "
                        + file.path()
                        + " last changed.",
                    "Requeue the job or let it end: a job keeps the policy that it started with.")
                .explaining(symptom));
      }
    }
  }

  /**
   * Where no two jobs ever share the node, lax settings are no fault. They still explain a leak.
   */
  private void fault(ConfFault fault) {
    List<Edit> edits = fault.edits().stream().map(SlurmDiagnoser::atItsSource).toList();
    boolean reachesOthers =
        edits.stream()
            .anyMatch(
                edit ->
                    NodeConfig.expand(edit.serves()).size() > 1
                        || NodeConfig.expand(edit.hosts()).size() > 1);
    Fix fix =
        fault
            .with(edits)
            .fix(edits.stream().anyMatch(Edit::onController))
            .then(
                reachesOthers
                    ? "Each node that changes must have these GPUs: `gpu-audit lint --inventory`"
                        + " checks that, and prints a patch."
                    : "");
    Diagnosis.Builder said = about(fault.cause()).gpus(fault.gpus()).saying(fault.message(), fix);
    found.add(config.isAlwaysExclusive() ? said.explaining(Symptom.ANY_LEAK) : said.fault());
  }

  /** A configless slurmd overwrites its copies each time that it starts. */
  private static Edit atItsSource(Edit edit) {
    Path file = Path.of(edit.file());
    return Install.isFetched(file)
        ? new Edit(
            edit.action(),
            String.valueOf(file.getFileName()),
            edit.line(),
            edit.text(),
            true,
            edit.hosts(),
            edit.serves())
        : edit;
  }

  private static Diagnosis.Builder about(Cause cause) {
    return Diagnosis.of(SlurmNames.ID, cause);
  }
}
