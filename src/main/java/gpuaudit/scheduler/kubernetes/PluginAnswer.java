package gpuaudit.scheduler.kubernetes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnknownFieldSet;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.cdi.PassedNode;
import gpuaudit.scheduler.container.ContainerSpec;
import gpuaudit.text.Words;
import java.util.ArrayList;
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
 * @param wholeCard the pod has asked HAMi for all of the card's cores, which leaves nothing to
 *     share
 */
record PluginAnswer(List<String> nodes, List<String> names, List<String> cdi, boolean wholeCard) {
  private static final String SM_LIMIT = "CUDA_DEVICE_SM_LIMIT";
  private static final int ENVS = 1;
  private static final int MOUNTS = 2;
  private static final int DEVICES = 3;
  private static final int ANNOTATIONS = 4;
  private static final int CDI_DEVICES = 5;

  /** An answer that is no Base64 names nothing. */
  static PluginAnswer parse(String base64) {
    ByteString message;
    try {
      message = ByteString.copyFrom(Base64.getDecoder().decode(base64));
    } catch (IllegalArgumentException e) {
      message = ByteString.EMPTY;
    }
    List<String> requests =
        Stream.concat(
                listed(message, ENVS, ContainerSpec.VISIBLE::equals),
                values(message, MOUNTS).stream()
                    .map(mount -> text(mount, 1))
                    .filter(path -> path.startsWith(ContainerSpec.BY_MOUNT))
                    .map(path -> path.substring(ContainerSpec.BY_MOUNT.length())))
            .toList();
    return new PluginAnswer(
        PassedNode.PATH
            .matcher(message.toString(ISO_8859_1))
            .results()
            .map(MatchResult::group)
            .distinct()
            .toList(),
        requests.stream().filter(ContainerSpec::isGpuName).distinct().toList(),
        Stream.of(
                requests.stream(),
                listed(message, ANNOTATIONS, key -> key.startsWith("cdi.k8s.io/")),
                values(message, CDI_DEVICES).stream().map(device -> text(device, 1)))
            .flatMap(Function.identity())
            .filter(Cdi::isName)
            .distinct()
            .toList(),
        listed(message, ENVS, SM_LIMIT::equals).anyMatch("100"::equals));
  }

  /** The comma-separated values of some keys of a map. */
  private static Stream<String> listed(ByteString message, int map, Predicate<String> key) {
    return values(message, map).stream()
        .filter(entry -> key.test(text(entry, 1)))
        .flatMap(entry -> Words.split(text(entry, 2), ',').stream());
  }

  /** What a bundle keeps. The whole answer has other variables and mounts too. */
  String encoded() {
    List<ByteString> fields = new ArrayList<>();
    names.forEach(name -> fields.add(variable(ContainerSpec.VISIBLE, name)));
    if (wholeCard) {
      fields.add(variable(SM_LIMIT, "100"));
    }
    nodes.forEach(path -> fields.add(field(DEVICES, field(1, path))));
    cdi.forEach(name -> fields.add(field(CDI_DEVICES, field(1, name))));
    return Base64.getEncoder().encodeToString(ByteString.copyFrom(fields).toByteArray());
  }

  private static ByteString variable(String name, String value) {
    return field(ENVS, field(1, name).concat(field(2, value)));
  }

  /** Each value of a field. A damaged message has none. */
  private static List<ByteString> values(ByteString message, int number) {
    try {
      return UnknownFieldSet.parseFrom(message).getField(number).getLengthDelimitedList();
    } catch (InvalidProtocolBufferException damaged) {
      return List.of();
    }
  }

  /** Of a field that is not repeated, the last value counts. */
  private static String text(ByteString message, int number) {
    return values(message, number).stream()
        .reduce(ByteString.EMPTY, (earlier, later) -> later)
        .toStringUtf8();
  }

  static ByteString field(int number, String text) {
    return field(number, ByteString.copyFromUtf8(text));
  }

  static ByteString field(int number, ByteString value) {
    return UnknownFieldSet.newBuilder()
        .addField(number, UnknownFieldSet.Field.newBuilder().addLengthDelimited(value).build())
        .build()
        .toByteString();
  }

  /** The GPUs that it gives, by the most exact of its parts that names any. */
  List<List<Gpu>> gpus(Function<String, List<Gpu>> named, Cdi specs, Inventory inventory) {
    List<PassedNode> passed = new ArrayList<>(specs.nodesOfAll(cdi));
    nodes.forEach(path -> passed.add(PassedNode.at(path)));
    List<List<Gpu>> byNode = PassedNode.gpus(passed, inventory);
    // A plugin may pass only the card's node, and leave an instance's own to the runtime.
    List<List<Gpu>> byName = names.stream().map(named).toList();
    boolean wholeSplitCard =
        nodes.stream().noneMatch(path -> path.contains("nvidia-cap"))
            && cdi.isEmpty()
            && byNode.stream().anyMatch(card -> card.get(0).mig() != null);
    return byNode.isEmpty() || (wholeSplitCard && !names.isEmpty()) ? byName : byNode;
  }
}
