package gpuaudit.command.self;

import gpuaudit.audit.Schedulers;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.scheduler.JobVariables;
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

  Optional<OwnAllocation> ofJob() {
    return Schedulers.variables().stream()
        .filter(each -> isSet(each.job()) && isSet(each.onNode()))
        .findFirst()
        .map(this::ofJob);
  }

  private OwnAllocation ofJob(JobVariables names) {
    JobId job = new JobId(names.scheduler(), environment.apply(names.job()).orElse(""));
    JobVariables.Counts counts = names.counts();
    boolean whole = counts == null || !isSet(counts.step());
    return Stream.concat(
            names.lists().stream().filter(this::isSet).map(name -> listed(job, name, whole)),
            counts == null ? Stream.empty() : counted(job, counts, whole).stream())
        .max(Comparator.comparing(OwnAllocation::count))
        .orElse(
            names.request() != null
                ? OwnAllocation.counted(job, "the job's variables, which name no GPU", 0, whole)
                : OwnAllocation.unknown(job));
  }

  private Optional<OwnAllocation> counted(JobId job, JobVariables.Counts counts, boolean whole) {
    String gpus = environment.apply(counts.gpus()).orElse("");
    return gpus.matches("\\d{1,4}")
        ? Optional.of(OwnAllocation.counted(job, counts.gpus(), Integer.parseInt(gpus), whole))
        : environment
            .apply(counts.shares())
            .map(any -> OwnAllocation.counted(job, counts.shares(), 1, whole));
  }

  /** With CDI the variable is "void", and with volume mounts a path. Neither says anything. */
  Optional<OwnAllocation> ofContainer() {
    String name = "NVIDIA_VISIBLE_DEVICES";
    String value = environment.apply(name).orElse("");
    if (value.equals("all")) {
      List<Gpu> all = inventory.gpusWhere(Gpu::isNvidia);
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
