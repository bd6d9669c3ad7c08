package gpuaudit.scheduler.container;

import gpuaudit.host.HostFiles;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import gpuaudit.model.Problem;
import gpuaudit.model.SchedulerFacts;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.GpuIds;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.Survey;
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
      List<String> startedBy) {}

  abstract String name();

  /** Whether the engine is here although it runs no container. */
  abstract boolean isRunning(Scene scene);

  /** Nothing if the container is another engine's. */
  abstract Optional<Setup> setup(String id, Scene scene) throws IOException;

  @Override
  public final Optional<Survey> survey(Scene scene) {
    List<Claim> claims = new ArrayList<>();
    List<Diagnosis> diagnoses = new ArrayList<>();
    List<Problem> problems = new ArrayList<>();
    for (Running container : Running.find(scene)) {
      try {
        Setup setup = container.byPod() ? null : setup(container.id(), scene).orElse(null);
        if (setup == null) {
          continue;
        }
        List<List<Gpu>> requested = setup.requested();
        // Whoever asks for single nodes decides about the shared ones too.
        Claim claim =
            container.claim(
                name() + ":" + setup.name(),
                requested == null
                    ? null
                    : GpuIds.allocation(setup.source().toString(), requested, false, false),
                scene);
        claims.add(claim.as(Claim.Standing.GUEST, setup.startedBy()));
        diagnoses.addAll(setup.grants().diagnoses(claim.job(), container, scene.inventory()));
        if (requested == null) {
          problems.add(
              Problem.noAllocation(
                  claim.job(),
                  "it asks for GPUs only through NVIDIA_VISIBLE_DEVICES, which any image can set",
                  "Request its GPUs with --gpus or --device."));
        }
      } catch (IOException e) {
        Claim claim = container.claim(name() + ":" + container.id().substring(0, 12), null, scene);
        claims.add(claim.as(Claim.Standing.GUEST, List.of()));
        problems.add(
            Problem.noAllocation(
                claim.job(),
                HostFiles.reason(e),
                "Check that the engine can inspect the container."));
      }
    }
    SchedulerFacts facts = new SchedulerFacts(name(), null);
    return claims.isEmpty() && !isRunning(scene)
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
