package gpuaudit;

import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import java.util.ArrayList;
import java.util.List;

/** Small inventories for tests that need no kernel. */
public final class Nodes {
  private Nodes() {}

  /** A card for each minor, in bus order, each split into {@code instances} if that is above 0. */
  public static Inventory inventory(int instances, int... minors) {
    List<Gpu> gpus = new ArrayList<>();
    for (int index = 0; index < minors.length; index++) {
      String pci = "0000:%02x:00.0".formatted(0x10 + index);
      String uuid = "GPU-abc0000%d-1111".formatted(index);
      String node = "/dev/nvidia" + minors[index];
      if (instances == 0) {
        gpus.add(
            new Gpu(
                GpuId.ofCard(pci),
                pci,
                index,
                "NVIDIA",
                "NVIDIA A100",
                uuid,
                minors[index],
                null,
                null,
                List.of(node),
                List.of(),
                List.of()));
      }
      for (int gi = 7; gi < 7 + instances; gi++) {
        int cap = 3 + 135 * minors[index] + 9 * gi;
        List<String> nodes =
            List.of(
                node,
                "/dev/nvidia-caps/nvidia-cap" + cap,
                "/dev/nvidia-caps/nvidia-cap" + (cap + 1));
        gpus.add(
            new Gpu(
                GpuId.ofInstance(pci, gi, 0),
                pci,
                index,
                "NVIDIA",
                "NVIDIA A100",
                uuid,
                minors[index],
                new Gpu.Mig(gi, 0, null),
                null,
                nodes,
                List.of(),
                List.of()));
      }
    }
    List<DeviceNode> nodes =
        gpus.stream()
            .flatMap(gpu -> gpu.nodes().stream())
            .distinct()
            .map(
                path ->
                    new DeviceNode(
                        path,
                        path.contains("cap") ? 508 : 195,
                        Integer.parseInt(path.replaceAll(".*\\D", "")),
                        path.contains("cap") ? DeviceNode.Role.MIG : DeviceNode.Role.GPU,
                        new FileMode(0666, 0, 0),
                        null,
                        false,
                        true))
            .toList();
    return new Inventory(null, gpus, nodes, List.of());
  }
}
