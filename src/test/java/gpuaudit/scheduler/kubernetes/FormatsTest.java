package gpuaudit.scheduler.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.Nodes;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.container.Container;
import gpuaudit.scheduler.engine.Engine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The engines' paths and files in forms that the lab does not produce. */
class FormatsTest {
  private static final String ID = "0123456789abcdef".repeat(4);

  private static NodeView view() {
    return new NodeView(
        LiveHost.local(),
        Nodes.inventory(0, 1, 0, 2),
        null,
        null,
        null,
        null,
        null,
        new AnswerCache(Instant.EPOCH),
        Set.of(),
        false,
        null);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/system.slice/docker-ID.scope",
        "/machine.slice/libpod-ID.scope/container",
        "/a/libpod-payload-ID",
        "/kubepods/burstable/pod1/crio-ID",
        "/ID",
        "/kubepods.slice/kubepods-pod0a_1b.slice/cri-containerd-ID.scope",
        "/system.slice/containerd.service/kubepods-pod0a.slice:cri-containerd:ID"
      })
  void everyEnginesCgroupNamesItsContainer(String path) {
    Matcher match = Container.CGROUP.matcher(path.replace("ID", ID));
    assertThat(match.matches() ? match.group("id") : null).isEqualTo(ID);
    assertThat("/machine.slice/libpod-conmon-" + ID + ".scope").doesNotMatch(Container.CGROUP);
  }

  @Test
  void anOldCheckpointAndAPluginsOwnIdsAreRead(@TempDir Path root) throws IOException {
    String answer =
        Base64.getEncoder().encodeToString("\n\u001a\n\f/dev/nvidia2\u0012".getBytes(UTF_8));
    Files.writeString(
        Files.createDirectories(root.resolve("var/lib/kubelet/device-plugins"))
            .resolve("kubelet_internal_checkpoint"),
        """
        {"Data": {"PodDeviceEntries": [
          {"PodUID": "a", "ContainerName": "app", "ResourceName": "nvidia.com/gpu", "DeviceIDs": ["GPU-abc00001-1111"]},
          {"PodUID": "a", "ContainerName": "app", "ResourceName": "rdma/hca", "DeviceIDs": ["0"]},
          {"PodUID": "b", "ContainerName": "app", "ResourceName": "example.com/card", "DeviceIDs": {"0": ["slot-c"]}, "AllocResp": "%s"}
        ]}, "Checksum": 1}\
        """
            .formatted(answer));
    Checkpoint checkpoint = Checkpoint.read(LiveHost.at(root), Path.of("/data"));
    Function<String, List<Booking>> of =
        name ->
            checkpoint.bookings(
                name.split("/")[0], name.split("/")[1], null, new Cdi(LiveHost.at(root)), view());

    assertThat(of.apply("a/app"))
        .flatMap(Booking::gpus)
        .map(Gpu::pci)
        .containsExactly("0000:11:00.0");
    assertThat(of.apply("b/app"))
        .flatMap(Booking::gpus)
        .map(Gpu::pci)
        .containsExactly("0000:12:00.0");
    assertThat(of.apply("a/sidecar")).isEmpty();
    assertThatThrownBy(() -> Checkpoint.read(LiveHost.at(root.resolve("var")), Path.of("/data")))
        .hasMessageContaining("not the kubelet's directory");
  }

  @ParameterizedTest
  @CsvSource({
    "nvcr.io/nvidia/k8s/dcgm-exporter:3.3.5-ubuntu22.04, true",
    "localhost:5000/dcgm-exporter@sha256:0a1b, true",
    "team/onnx-exporter, false",
    "dcgm-exporter/train, false"
  })
  void anExporterIsKnownByItsImage(String image, boolean known) {
    assertThat(Engine.isExporter(image)).isEqualTo(known);
    assertThat(Engine.isExporter(Engine.usedOfImage(image))).isEqualTo(known);
  }
}
