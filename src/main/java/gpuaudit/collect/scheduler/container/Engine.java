package gpuaudit.collect.scheduler.container;

import gpuaudit.collect.scheduler.GpuNames;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Basis;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.Job;
import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Problem;
import gpuaudit.findings.Settings;
import gpuaudit.host.Aliases;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.Survey;
import gpuaudit.snapshot.WellKnown;
import gpuaudit.snapshot.Workload;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A container engine with no scheduler above it: what a container requested is its allocation. */
abstract class Engine implements Scheduler {
  /**
   * What the engine has on record for a container.
   *
   * @param requested the GPUs that each request stands for; null if it asks in a way we can't trust
   * @param site why it is the site's own, if the engine's record shows that
   * @param names those of the GPUs that it requests by name
   */
  record Setup(
      String name,
      Path source,
      @Nullable List<List<Gpu>> requested,
      Grants grants,
      List<JobId> startedBy,
      @Nullable Basis site,
      List<String> names) {}

  /** Whether the engine is here although it runs no container. */
  abstract boolean isRunning(NodeView view);

  /** Where it takes orders, if it listens. */
  abstract Path socket();

  /** Nothing if the container is another engine's. */
  abstract Optional<Setup> setup(Container container, NodeView view) throws IOException;

  @Override
  public final Optional<Survey> survey(NodeView view) {
    List<Claim> claims = new ArrayList<>();
    List<Diagnosis> diagnoses = new ArrayList<>();
    List<Problem> problems = new ArrayList<>();
    for (Container container : Container.find(view)) {
      try {
        Setup setup = container.byPod() ? null : setup(container, view).orElse(null);
        if (setup == null) {
          continue;
        }
        List<List<Gpu>> requested = setup.requested();
        // Whoever asks for single nodes decides about the shared ones too.
        JobId id = names().job(setup.name());
        Allocation allocation =
            requested == null
                ? null
                : GpuNames.withDoubt(
                    GpuNames.allocation(setup.source().toString(), requested, false, false),
                    setup.names(),
                    id,
                    view);
        Workload workload =
            new Workload(
                false,
                setup.name(),
                setup.startedBy(),
                WellKnown.EXPORTERS.has(setup.name()) ? Basis.EXPORTER : setup.site());
        Claim claim = container.claim(id, allocation, view);
        claims.add(claim.as(Claim.Standing.GUEST).running(workload));
        diagnoses.addAll(setup.grants().diagnoses(claim.job(), container, view.inventory()));
        diagnoses.add(exemptionHint(claim.job(), workload));
        if (requested == null) {
          problems.add(
              Problem.noAllocation(
                  claim.job(),
                  "it asks for GPUs only through NVIDIA_VISIBLE_DEVICES, which any image can set",
                  "Request its GPUs with --gpus or --device."));
        }
      } catch (IOException e) {
        // Its record might have shown it to be the site's or a job's, so it is accused of nothing.
        Claim claim = container.claim(names().job(container.id().substring(0, 12)), null, view);
        claims.add(claim.as(Claim.Standing.PROVISIONAL));
        problems.add(
            Problem.noAllocation(
                claim.job(), Errors.reason(e), "Check that the engine can inspect the container."));
      }
    }
    boolean running = isRunning(view);
    Survey.Socket socket =
        view.host()
            .stat(socket())
            .map(stat -> new Survey.Socket(socket().toString(), stat.mode()))
            .orElse(null);
    return claims.isEmpty() && !running
        ? Optional.empty()
        : Optional.of(
            new Survey(names().facts(null), claims, diagnoses, problems, running, socket));
  }

  /** What a bundle calls a container. An exporter's new name must still be an exporter's. */
  static String alias(String name, Aliases aliases) {
    return aliases.of(Aliases.Kind.CONTAINER, name)
        + (aliases.equals(Aliases.NONE) || !WellKnown.EXPORTERS.has(name) ? "" : "-exporter");
  }

  /** Adds to the fix of a container's leak. */
  static Diagnosis exemptionHint(Job job, Workload workload) {
    return new Diagnosis(
        job.scheduler(),
        Diagnosis.Kind.HINT,
        Diagnosis.Symptom.ANY_LEAK,
        Cause.EXEMPTION,
        List.of(),
        List.of(job.id()),
        "",
        Settings.Exempt.advice(workload.exemption()));
  }

  /** The GPUs behind a list of device numbers, as one request. */
  static List<List<Gpu>> behind(Predicate<DeviceNode> requested, Inventory inventory) {
    List<String> nodes =
        inventory.nodes().stream().filter(requested).map(DeviceNode::path).toList();
    return inventory.gpus().stream()
        .map(Gpu::pci)
        .distinct()
        .map(
            pci ->
                inventory.grantedBy(
                    nodes.stream()
                        .filter(
                            node ->
                                inventory.named(node).stream()
                                    .anyMatch(gpu -> gpu.pci().equals(pci)))
                        .toList()))
        .filter(gpus -> !gpus.isEmpty())
        .toList();
  }
}
