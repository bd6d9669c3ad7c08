package gpuaudit.scheduler.kubernetes;

import static gpuaudit.scheduler.kubernetes.PodNode.row;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Sharing that the platform means, each beside the leak that looks like it. */
class MeantSharingTest {
  private static final String FRACTION = "GPU_PORTION=0.5";
  private static final String DOMAIN = "compute-domain.nvidia.com";
  private static final String EVERY_GPU =
      """
      cdiVersion: 0.6.0
      kind: k8s.example.com/claim
      devices:
      - {name: all, containerEdits: {deviceNodes: [{path: /dev/nvidia0}, {path: /dev/nvidia1}]}}
      """;

  @TempDir Path root;
  @TempDir Path out;

  private static PodNode reserved(PodNode node, String namespace) {
    return node.pod(namespace + "/reservation").booked(PodNode.UUID0).passed(0).and();
  }

  private static PodNode withDaemon(PodNode node, String driver) {
    node.pod("t/a").booked(PodNode.UUID0).passed(0).and().pod("t/imex").passed(0, 1);
    return node.with("/var/run/cdi/claim.yaml", EVERY_GPU)
        .claim(driver, "k8s.example.com/claim=all", "imex");
  }

  private static void limited(PodNode node, int percent) {
    for (String pod : List.of("t/a", "t/b")) {
      node.pod(pod)
          .booked(
              "nvidia.com/gpu",
              PodNode.UUID0 + "-" + pod.charAt(2) % 10,
              PodNode.visible(PodNode.UUID0)
                  + PodNode.env("CUDA_DEVICE_SM_LIMIT", String.valueOf(percent)))
          .passed(0);
    }
  }

  static Stream<Arguments> pods() {
    return Stream.of(
        row(
            "a sidecar with its pod's GPU",
            "a/net=; a=0",
            node -> node.pod("t/a").booked(PodNode.UUID0).passed(0).and().pod("t/a/net").passed(0)),
        row(
            "a sidecar with another's too",
            "a/net=; a=0; gpu-leak passed-not-granted a/net",
            node ->
                node.admitted(800, "a")
                    .pod("t/a")
                    .booked(PodNode.UUID0)
                    .passed(0)
                    .and()
                    .pod("t/a/net")
                    .passed(0, 1)),
        row(
            "fractions of a reserved card",
            "a=0; b=0; reservation=0",
            node ->
                Stream.of("t/a", "t/b")
                    .forEach(
                        pod ->
                            (pod.endsWith("a") ? reserved(node, "kai-resource-reservation") : node)
                                .pod(pod)
                                .sees(PodNode.UUID0)
                                .variable(FRACTION)
                                .passed(0))),
        row(
            "a copy of their variables, for another card",
            "a=; b=1; reservation=0; gpu-leak visible-devices-variable a",
            node ->
                reserved(node, "kai-resource-reservation")
                    .admitted(800, "a", "b", "reservation")
                    .pod("t/a")
                    .sees(PodNode.UUID1)
                    .variable(FRACTION)
                    .passed(1)
                    .and()
                    .pod("t/b")
                    .booked(PodNode.UUID1)
                    .passed(1)),
        row(
            "a reservation that a tenant has named so",
            "a=; reservation=0; gpu-leak visible-devices-variable a",
            node ->
                reserved(node, "t")
                    .admitted(800, "a", "reservation")
                    .pod("t/a")
                    .sees(PodNode.UUID0)
                    .variable(FRACTION)
                    .passed(0)),
        row("a ComputeDomain's daemon", "a=0; imex=", node -> withDaemon(node, DOMAIN)),
        row(
            "the same claim of another driver",
            "a=0; imex=0,1; shared-gpu double-allocation a; shared-gpu double-allocation imex",
            node -> withDaemon(node, "gpu.example.com")),
        row("halves of a card", "a=0; b=0", node -> limited(node, 50)),
        row(
            "a whole card twice",
            "a=0; b=0; shared-gpu double-allocation a; shared-gpu double-allocation b",
            node -> limited(node, 100)));
  }

  static Stream<Arguments> podsOfNvidiasStack() {
    return Stream.of(
        row(
            "one GPU through CDI, in a CUDA image",
            "a=0",
            node -> node.pod("t/a").booked(PodNode.UUID0).sees("all").sees("void").passed(0)),
        row(
            "a CUDA image with no request, as pods come and go",
            "a=; gpu-leak visible-devices-variable a",
            node -> node.checkpointAged(1).pod("t/a").sees("all").sees("void").passed(0, 1)),
        row(
            "a split card that is offered whole",
            "a=1/1/0,1/2/0; locked-out no-mig-instance a",
            node ->
                node.mig()
                    .pod("t/a")
                    .booked(PodNode.UUID1)
                    .sees(PodNode.UUID1)
                    .sees("void")
                    .passed(1)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"pods", "podsOfNvidiasStack"})
  void aNodeIsJudgedAndItsBundleKeepsNoSecret(Consumer<PodNode> setUp, String expected)
      throws IOException {
    PodNode.assertJudged(setUp, expected, root, out);
  }
}
