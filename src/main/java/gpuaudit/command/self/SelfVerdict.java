package gpuaudit.command.self;

import gpuaudit.audit.Schedulers;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import gpuaudit.scheduler.JobVariables;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;

/** Holds what a process was given against what it can open, in words for its user. */
final class SelfVerdict {
  private static final String START_WITH_GPUS =
      "Start the container with its GPUs: `docker run --gpus`, `podman run --device"
          + " nvidia.com/gpu=0`, `apptainer exec --nv` or `--rocm`, or a pod's GPU limit.";

  private final OwnAllocation allocation;
  private final OwnReach reach;
  private final boolean container;
  private final List<Gpu> gpus;
  private final List<Gpu> open;
  private final List<SelfReport.Trouble> troubles = new ArrayList<>();

  private SelfVerdict(OwnAllocation allocation, OwnReach reach, boolean container) {
    this.allocation = allocation;
    this.reach = reach;
    this.container = container;
    gpus = reach.inventory().gpus();
    open = gpus.stream().filter(gpu -> reach.obstacle(gpu).isEmpty()).toList();
  }

  /** {@code claimed} is what a scheduler's own records say, if they can be read from here. */
  static SelfReport of(
      Optional<OwnAllocation> claimed,
      OwnReach reach,
      boolean container,
      Function<String, Optional<String>> environment) {
    Variables variables = new Variables(environment, reach.inventory());
    Optional<OwnAllocation> told = variables.ofJob();
    OwnAllocation allocation =
        claimed
            .filter(OwnAllocation::isKnown)
            .or(() -> told)
            .or(() -> claimed)
            .or(
                () ->
                    container ? variables.ofContainer().or(() -> byNodes(reach)) : Optional.empty())
            .orElse(OwnAllocation.unknown(null));
    return new SelfVerdict(allocation, reach, container).report(environment);
  }

  /**
   * An engine puts in the nodes that it gives. A privileged container has them all, given or not.
   */
  private static Optional<OwnAllocation> byNodes(OwnReach reach) {
    Inventory inventory = reach.inventory();
    List<Gpu> present =
        inventory.gpusWhere(
            gpu -> reach.obstacle(gpu).filter(it -> it.errno().equals(Errno.ENOENT)).isEmpty());
    int all = inventory.gpus().size() + inventory.unavailable().size();
    return present.size() == all
        ? Optional.empty()
        : Optional.of(OwnAllocation.of(null, "the nodes in the container's /dev", present, true));
  }

  private SelfReport report(Function<String, Optional<String>> environment) {
    if (gpus.isEmpty() && allocation.count() == 0) {
      noGpuHere();
    } else if (allocation.isKnown()) {
      leak();
      lockOut();
      advice();
    } else {
      nothingToCompare();
    }
    undecided();
    Masks masks = new Masks(environment, open);
    troubles.addAll(masks.troubles());
    rocmVariable(environment);
    troubles.sort(Comparator.comparing(SelfReport.Trouble::severity));
    Status status = Status.worst(troubles, each -> each.severity().status());
    List<Gpu> given = allocation.gpus();
    return new SelfReport(
        status,
        status != Status.OK
            ? troubles.get(0).message()
            : allocation.sentence() + ", and this process can open " + Gpu.describe(open) + ".",
        allocation.job(),
        container,
        allocation.source(),
        gpus.stream()
            .map(
                gpu ->
                    new SelfReport.Unit(
                        gpu.id(),
                        gpu.label(),
                        gpu.model(),
                        given == null ? null : given.contains(gpu),
                        reach.reaches(gpu),
                        reach.obstacle(gpu).map(String::valueOf).orElse(null)))
            .toList(),
        masks.masks(),
        troubles);
  }

  private void leak() {
    List<Gpu> reached = gpus.stream().filter(reach::reaches).toList();
    List<Gpu> given = Objects.requireNonNullElse(allocation.gpus(), List.of());
    List<Gpu> foreign = reached.stream().filter(gpu -> !given.contains(gpu)).toList();
    if (!allocation.exclusive() && foreign.size() > allocation.count() - given.size()) {
      add(
          Rule.GPU_LEAK,
          reached.size() == gpus.size() ? Cause.NO_POLICY : Cause.PARTIAL_POLICY,
          foreign,
          "%s, but this process can %sopen %s."
              .formatted(
                  allocation.sentence(), given.isEmpty() ? "" : "also ", Gpu.describe(foreign)),
          "Use only what you were given, since the rest may be running other people's work. Tell"
              + " the admins: `gpu-audit scan`, as root on this node, names the setting at fault.");
    }
  }

  private void lockOut() {
    List<Gpu> given = allocation.gpus();
    boolean isShort = allocation.whole() && given == null && open.size() < allocation.count();
    // Where only the number is known, a cgroup's refusal may be of another job's GPU.
    List<Gpu> due =
        given != null
            ? given
            : isShort || (open.isEmpty() && allocation.count() > 0 && container) ? gpus : open;
    Map<Cause, List<Gpu>> byCause = new LinkedHashMap<>();
    Map<Cause, OwnReach.Obstacle> examples = new LinkedHashMap<>();
    for (Gpu gpu : due) {
      reach
          .obstacle(gpu)
          .or(() -> reach.sharedObstacle(gpu))
          .filter(obstacle -> !reach.isUndecided(gpu))
          .filter(obstacle -> allocation.whole() || open.contains(gpu) || !isNarrowing(obstacle))
          .ifPresent(
              obstacle -> {
                byCause.computeIfAbsent(cause(obstacle), unused -> new ArrayList<>()).add(gpu);
                examples.putIfAbsent(cause(obstacle), obstacle);
              });
    }
    byCause.forEach(
        (cause, refused) ->
            add(
                Rule.LOCKED_OUT,
                cause,
                refused,
                "%s, but this process can't use %s: %s%s."
                    .formatted(
                        allocation.sentence(),
                        Gpu.describe(refused),
                        examples.get(cause),
                        cause.equals(Cause.NODE_NOT_IN_DEV) ? " from the container" : ""),
                fix(cause)));
    if (byCause.isEmpty() && isShort && gpus.stream().noneMatch(reach::isUndecided)) {
      add(
          Rule.LOCKED_OUT,
          Cause.DEVICE_NODE_MISSING,
          List.of(),
          allocation.sentence() + ", but this process can see " + Gpu.describe(open) + ".",
          container ? START_WITH_GPUS : "Tell the admins: the driver may have lost a GPU.");
    }
  }

  /** A step's cgroup, or a container started for it, rightly keeps out the job's other GPUs. */
  private boolean isNarrowing(OwnReach.Obstacle obstacle) {
    return obstacle.errno().equals(Errno.EPERM)
        || (obstacle.errno().equals(Errno.ENOENT) && container && !open.isEmpty());
  }

  private Cause cause(OwnReach.Obstacle obstacle) {
    if (obstacle.errno().equals(Errno.ENOENT)) {
      return container ? Cause.NODE_NOT_IN_DEV : Cause.DEVICE_NODE_MISSING;
    }
    return obstacle.errno().equals(Errno.EACCES) ? Cause.FILE_MODE_DENIES : Cause.POLICY_DENIES;
  }

  private String fix(Cause cause) {
    if (cause.equals(Cause.NODE_NOT_IN_DEV)) {
      return START_WITH_GPUS;
    }
    if (cause.equals(Cause.FILE_MODE_DENIES)) {
      return "Compare `ls -l` of that node with `id`, and ask the admins for the node's group."
          + (container ? " A container needs it too, as by `--group-add`." : "");
    }
    return (container && allocation.job() == null
            ? "Restart the container. If that fails, tell"
            : "Tell")
        + " the admins: `gpu-audit scan`, as root on this node, names the cause.";
  }

  /** Nothing is wrong, and yet it is why most people ask. */
  private void advice() {
    if (!open.isEmpty() || !troubles.isEmpty()) {
      return;
    }
    JobId job = allocation.job();
    String how =
        job == null
            ? START_WITH_GPUS
            : Schedulers.variables().stream()
                .filter(each -> each.scheduler().equals(job.scheduler()))
                .findFirst()
                .map(JobVariables::request)
                .map(request -> "Ask for one, with " + request + ".")
                .orElse("Ask for one when you submit the job.");
    if (allocation.count() == 0 || !allocation.whole()) {
      troubles.add(
          new SelfReport.Trouble(
              "no-gpu",
              Severity.INFO,
              allocation.count() == 0 ? "none-asked-for" : "none-in-step",
              List.of(),
              allocation.count() == 0
                  ? "No GPU was asked for, so programs here find none."
                  : "The job has a GPU, but this step was started with none of them.",
              how));
    }
  }

  /** Some servers take the variable to mean an AMD node, and then fall back to the CPU. */
  private void rocmVariable(Function<String, Optional<String>> environment) {
    if (!open.isEmpty()
        && gpus.stream().allMatch(Gpu::isNvidia)
        && environment.apply("SLURM_JOB_ID").isPresent()
        && environment.apply("ROCR_VISIBLE_DEVICES").isPresent()) {
      troubles.add(
          new SelfReport.Trouble(
              "bad-mask",
              Severity.INFO,
              "mask-of-another-vendor",
              List.of(),
              "Slurm has set ROCR_VISIBLE_DEVICES, although these GPUs are NVIDIA's. Some programs"
                  + " then find no GPU, and run on the CPU.",
              "Run `unset ROCR_VISIBLE_DEVICES`. The admins can stop it with Flags=nvidia_gpu_env"
                  + " in gres.conf."));
    }
  }

  private void nothingToCompare() {
    JobId job = allocation.job();
    add(
        Rule.UNVERIFIED,
        Cause.ALLOCATION_UNKNOWN,
        List.of(),
        "This process can open "
            + Gpu.describe(open)
            + (job != null
                ? ". What job " + job.local() + " was given can't be learned from inside it."
                : container
                    ? ". Nothing in the container says which GPUs it was given."
                    : ". It is in no job or container, so it was given nothing to compare with."),
        job != null || container
            ? "An admin can tell, with `gpu-audit scan` as root on this node."
            : "Run it inside the job, as in `srun --gres=gpu:1 gpu-audit self`.");
  }

  private void noGpuHere() {
    add(
        Rule.UNVERIFIED,
        Cause.NO_GPU,
        List.of(),
        "No GPU can be seen from here."
            + reach.inventory().unavailable().stream()
                .findFirst()
                .map(gpu -> " The one at " + gpu.pci() + " is unavailable: " + gpu.reason() + ".")
                .orElse(""),
        Words.sentences("Check that this runs on a GPU node.", container ? START_WITH_GPUS : ""));
  }

  private void undecided() {
    List<Gpu> undecided = gpus.stream().filter(reach::isUndecided).toList();
    if (!undecided.isEmpty()) {
      add(
          Rule.UNVERIFIED,
          Cause.REACH_UNKNOWN,
          undecided,
          "The driver has not yet made the device nodes of " + Gpu.describe(undecided) + ".",
          "Run `nvidia-smi`, which makes them, and then this again.");
    }
  }

  private void add(Rule rule, Cause cause, List<Gpu> about, String message, String fix) {
    troubles.add(
        new SelfReport.Trouble(
            rule.toString(), rule.severity(), cause.id(), Gpu.ids(about), message, fix));
  }
}
