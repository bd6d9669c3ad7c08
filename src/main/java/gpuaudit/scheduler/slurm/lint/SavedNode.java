package gpuaudit.scheduler.slurm.lint;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.slurm.advice.SlurmDiagnoser;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import gpuaudit.text.HostNames;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a node's saved report says that Slurm's files don't.
 *
 * @param names what the node may be called in slurm.conf, the likeliest first
 * @param hardware equal for nodes that need the same lines
 * @param release that of its Slurm
 * @param gres its Gres=, which a dynamic node brings with it; null if it ran no Slurm
 * @param inPod its GPUs are the host's, of which slurmd's pod has only some
 */
public record SavedNode(
    List<String> names,
    Instant time,
    Inventory inventory,
    String hardware,
    @Nullable String release,
    @Nullable String gres,
    boolean inPod) {
  private static final Pattern DEVICE = Pattern.compile("/dev/[\\w./-]+");

  /**
   * Nothing if the scan never came to the GPUs. {@code filedAs} is its file's name, which for a
   * fleet's report is the node's. Throws IllegalArgumentException if the report is damaged.
   */
  public static Optional<SavedNode> of(String filedAs, Report report) {
    Inventory inventory = report.evidence().inventory();
    boolean hasNone =
        report.evidence().coversJobs()
            || report.findings().stream().anyMatch(finding -> finding.cause().equals(Cause.NO_GPU));
    if (inventory.gpus().isEmpty() && !hasNone) {
      return Optional.empty();
    }
    // These paths end up in a patch.
    if (!inventory.gpus().stream()
        .allMatch(
            gpu ->
                !gpu.nodes().isEmpty()
                    && gpu.nodes().stream().allMatch(DEVICE.asMatchPredicate()))) {
      throw new IllegalArgumentException("it is damaged: a GPU has no proper device file");
    }
    Optional<SchedulerFacts> slurm =
        report.evidence().schedulers().stream()
            .filter(facts -> facts.name().equals(SlurmNames.ID))
            .findFirst();
    String host = report.host().name();
    List<String> names = List.of(filedAs, host, HostNames.withoutDomain(host));
    String hardware =
        inventory.gpus().stream()
                .map(
                    gpu ->
                        Arrays.asList(gpu.vendor(), gpu.model(), gpu.profile(), gpu.nodes())
                            .toString())
                .collect(Collectors.joining())
            + inventory.unavailable().size();
    String release = slurm.map(SchedulerFacts::version).orElse(null);
    String gres =
        slurm
            .map(
                facts ->
                    facts.settings().getOrDefault("Gres", "").replace(SlurmDiagnoser.NOT_SET, ""))
            .orElse(null);
    boolean inPod =
        report.evidence().diagnoses().stream()
            .filter(diagnosis -> diagnosis.scheduler().equals(SlurmNames.ID))
            .anyMatch(diagnosis -> diagnosis.cause().equals(Cause.CONTAINER_PRIVILEGED));
    return Optional.of(
        new SavedNode(names, report.time(), inventory, hardware, release, gres, inPod));
  }

  /** The same with another node's equal inventory, so that a cluster's reports fit in memory. */
  public SavedNode sharing(Map<String, Inventory> byHardware) {
    Inventory same = byHardware.computeIfAbsent(hardware, first -> inventory);
    return new SavedNode(names, time, same, hardware.intern(), release, gres, inPod);
  }
}
