package gpuaudit.command.self;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.text.Words;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a process's environment says it was given. An audit never trusts that, but a user who asks
 * about their own job has no reason to forge it, and in a container there is nothing else.
 */
record Variables(Function<String, Optional<String>> environment, Inventory inventory) {
  /**
   * The variables that a scheduler sets.
   *
   * @param onNode is set only on the node that runs the job, not in a shell that submitted it
   * @param lists each names the job's GPUs, or some of them
   * @param always they are set whenever the job has a GPU
   */
  private record Convention(
      String scheduler, String job, String onNode, List<String> lists, boolean always) {}

  private static final List<Convention> CONVENTIONS =
      List.of(
          new Convention(
              "slurm",
              "SLURM_JOB_ID",
              "SLURMD_NODENAME",
              List.of("SLURM_JOB_GPUS", "SLURM_STEP_GPUS"),
              true),
          new Convention(
              "htcondor", "_CONDOR_SLOT", "_CONDOR_SLOT", List.of("_CONDOR_AssignedGPUs"), true),
          new Convention(
              "gridengine", "JOB_ID", "SGE_TASK_ID", List.of("SGE_HGR_gpu", "SGE_HGR_GPU"), false),
          new Convention(
              "lsf", "LSB_JOBID", "LSB_JOBID", List.of("CUDA_VISIBLE_DEVICES_ORIG"), false),
          new Convention("pbs", "PBS_JOBID", "PBS_JOBID", List.of(), false),
          new Convention("oar", "OAR_JOB_ID", "OAR_JOB_ID", List.of(), false),
          new Convention("flux", "FLUX_JOB_ID", "FLUX_JOB_ID", List.of(), false));

  Optional<OwnAllocation> ofJob() {
    return CONVENTIONS.stream()
        .filter(each -> isSet(each.job()) && isSet(each.onNode()))
        .findFirst()
        .map(this::ofJob);
  }

  private OwnAllocation ofJob(Convention convention) {
    JobId job = new JobId(convention.scheduler(), environment.apply(convention.job()).orElse(""));
    boolean whole = !isSet("SLURM_STEP_ID");
    Optional<OwnAllocation> number =
        environment
            .apply("SLURM_GPUS_ON_NODE")
            .filter(text -> text.matches("\\d{1,4}"))
            .map(
                text ->
                    OwnAllocation.counted(job, "SLURM_GPUS_ON_NODE", Integer.parseInt(text), whole))
            .or(
                () ->
                    environment
                        .apply("SLURM_SHARDS_ON_NODE")
                        .map(any -> OwnAllocation.counted(job, "SLURM_SHARDS_ON_NODE", 1, whole)));
    return Stream.concat(
            convention.lists().stream().filter(this::isSet).map(name -> listed(job, name, whole)),
            number.stream())
        .max(Comparator.comparing(OwnAllocation::count))
        .orElse(
            convention.always()
                ? OwnAllocation.counted(job, "the job's variables, which name no GPU", 0, whole)
                : OwnAllocation.unknown(job));
  }

  /** With CDI the variable is "void", and with volume mounts a path. Neither says anything. */
  Optional<OwnAllocation> ofContainer() {
    String name = "NVIDIA_VISIBLE_DEVICES";
    String value = environment.apply(name).orElse("");
    if (value.equals("all")) {
      List<Gpu> all = inventory.gpus().stream().filter(Gpu::isNvidia).toList();
      return Optional.of(OwnAllocation.of(null, name + "=all", all, true));
    }
    return value.matches("(\\d|GPU-|MIG-).*")
        ? Optional.of(listed(null, name, true))
        : Optional.empty();
  }

  /** A number is the scheduler's or the host's, and may be another GPU's here. A UUID is sure. */
  private OwnAllocation listed(@Nullable JobId job, String variable, boolean whole) {
    String value = environment.apply(variable).orElse("");
    List<String> names = Words.split(value.replace(' ', ','), ',').stream().distinct().toList();
    String source = variable + "=" + value;
    if (names.stream()
        .anyMatch(name -> !name.startsWith("GPU-") || inventory.named(name).isEmpty())) {
      return OwnAllocation.counted(job, source, names.size(), whole);
    }
    return OwnAllocation.of(
        job,
        source,
        names.stream().flatMap(name -> inventory.named(name).stream()).toList(),
        whole);
  }

  private boolean isSet(String name) {
    return environment.apply(name).filter(value -> !value.isBlank()).isPresent();
  }
}
