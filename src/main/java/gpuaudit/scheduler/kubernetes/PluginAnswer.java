package gpuaudit.scheduler.kubernetes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.cdi.PassedNode;
import gpuaudit.scheduler.container.Grants;
import gpuaudit.text.Words;
import java.util.Base64;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.stream.Stream;

/**
 * What a device plugin told the kubelet to give a container: its ContainerAllocateResponse.
 *
 * @param names GPUs that NVIDIA's runtime is to add, by variable or by mount
 * @param cdi CDI devices, each as KIND=NAME
 */
record PluginAnswer(List<String> nodes, List<String> names, List<String> cdi) {
  private static final int ENVS = 1;
  private static final int MOUNTS = 2;
  private static final int DEVICES = 3;
  private static final int ANNOTATIONS = 4;
  private static final int CDI_DEVICES = 5;
  private static final String BY_MOUNT = "/var/run/nvidia-container-devices/";

  /** An answer that is no Base64 names nothing. */
  static PluginAnswer parse(String base64) {
    String message;
    try {
      message = new String(Base64.getDecoder().decode(base64), ISO_8859_1);
    } catch (IllegalArgumentException e) {
      message = "";
    }
    List<String> requests =
        Stream.concat(
                listed(message, ENVS, Grants.VISIBLE::equals),
                Protobuf.values(message, MOUNTS).stream()
                    .map(mount -> Protobuf.value(mount, 1))
                    .filter(path -> path.startsWith(BY_MOUNT))
                    .map(path -> path.substring(BY_MOUNT.length())))
            .toList();
    return new PluginAnswer(
        PassedNode.PATH.matcher(message).results().map(MatchResult::group).distinct().toList(),
        requests.stream().filter(Grants::isGpuName).distinct().toList(),
        Stream.of(
                requests.stream(),
                listed(message, ANNOTATIONS, key -> key.startsWith("cdi.k8s.io/")),
                Protobuf.values(message, CDI_DEVICES).stream()
                    .map(device -> Protobuf.value(device, 1)))
            .flatMap(Function.identity())
            .filter(Cdi::isName)
            .distinct()
            .toList());
  }

  /** The comma-separated values of some keys of a map. */
  private static Stream<String> listed(String message, int map, Predicate<String> key) {
    return Protobuf.values(message, map).stream()
        .filter(entry -> key.test(Protobuf.value(entry, 1)))
        .flatMap(entry -> Words.split(Protobuf.value(entry, 2), ',').stream());
  }

  /** What a bundle keeps. The whole answer has other variables and mounts too. */
  String encoded() {
    StringBuilder message = new StringBuilder();
    names.forEach(
        name ->
            message.append(
                Protobuf.field(ENVS, Protobuf.field(1, Grants.VISIBLE) + Protobuf.field(2, name))));
    nodes.forEach(path -> message.append(Protobuf.field(DEVICES, Protobuf.field(1, path))));
    cdi.forEach(name -> message.append(Protobuf.field(CDI_DEVICES, Protobuf.field(1, name))));
    return Base64.getEncoder().encodeToString(message.toString().getBytes(ISO_8859_1));
  }

  /** The GPUs that it gives, by the most exact of its parts that names any. */
  List<List<Gpu>> gpus(Function<String, List<Gpu>> named, Cdi specs, Inventory inventory) {
    List<List<Gpu>> byNode =
        PassedNode.gpus(
            Stream.concat(
                    nodes.stream().map(PassedNode::at),
                    cdi.stream().flatMap(name -> specs.nodes(name).orElse(List.of()).stream()))
                .toList(),
            inventory);
    // A plugin may pass only the card's node, and leave an instance's own to the runtime.
    List<List<Gpu>> byName = names.stream().map(named).toList();
    boolean wholeSplitCard =
        nodes.stream().noneMatch(path -> path.contains("nvidia-cap"))
            && cdi.isEmpty()
            && byNode.stream().anyMatch(card -> card.get(0).mig() != null);
    return byNode.isEmpty() || (wholeSplitCard && !names.isEmpty()) ? byName : byNode;
  }
}
