package gpuaudit.collect.scheduler.container;

import gpuaudit.collect.scheduler.GpuNames;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Problem;
import gpuaudit.evidence.SchedulerFacts;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.Survey;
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
   */
  record Setup(
      String name,
      Path source,
      @Nullable List<List<Gpu>> requested,
      Grants grants,
      List<JobId> startedBy) {}

  /** Whether the engine is here although it runs no container. */
  abstract boolean isRunning(NodeView view);

  /** Nothing if the container is another engine's. */
  abstract Optional<Setup> setup(String id, NodeView view) throws IOException;

  @Override
  public final Optional<Survey> survey(NodeView view) {
    List<Claim> claims = new ArrayList<>();
    List<Diagnosis> diagnoses = new ArrayList<>();
    List<Problem> problems = new ArrayList<>();
    for (Container container : Container.find(view)) {
      try {
        Setup setup = container.byPod() ? null : setup(container.id(), view).orElse(null);
        if (setup == null) {
          continue;
        }
        List<List<Gpu>> requested = setup.requested();
        // Whoever asks for single nodes decides about the shared ones too.
        Claim claim =
            container.claim(
                names().job(setup.name()),
                requested == null
                    ? null
                    : GpuNames.allocation(setup.source().toString(), requested, false, false),
                view);
        claims.add(claim.as(Claim.Standing.GUEST, setup.startedBy()));
        diagnoses.addAll(setup.grants().diagnoses(claim.job(), container, view.inventory()));
        if (requested == null) {
          problems.add(
              Problem.noAllocation(
                  claim.job(),
                  "it asks for GPUs only through NVIDIA_VISIBLE_DEVICES, which any image can set",
                  "Request its GPUs with --gpus or --device."));
        }
      } catch (IOException e) {
        Claim claim = container.claim(names().job(container.id().substring(0, 12)), null, view);
        claims.add(claim.as(Claim.Standing.GUEST, List.of()));
        problems.add(
            Problem.noAllocation(
                claim.job(), Errors.reason(e), "Check that the engine can inspect the container."));
      }
    }
    SchedulerFacts facts = names().facts(null);
    return claims.isEmpty() && !isRunning(view)
        ? Optional.empty()
        : Optional.of(new Survey(facts, claims, diagnoses, problems, false, List.of()));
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
