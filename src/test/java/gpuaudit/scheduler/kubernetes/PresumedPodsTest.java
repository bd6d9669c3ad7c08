package gpuaudit.scheduler.kubernetes;

import static gpuaudit.scheduler.kubernetes.PodNode.row;

import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What excuses a pod is something that a tenant can't arrange, and the excuse has limits. */
class PresumedPodsTest {
  private static final String KUBELET = "/var/lib/kubelet/";

  private static PodNode.Pod agent(PodNode node, String name) {
    node.pod("t/train").booked(PodNode.UUID0).passed(0);
    return node.pod(name).sees("all").opens(0, 1);
  }

  /** The driver lists it with this type. */
  private static void onGpu0(PodNode node, PodNode.Pod pod, String type) {
    node.host
        .holds(pod.pid, "/dev/nvidia0", "/dev/nvidia-uvm")
        .prints(
            "nvidia-smi for processes",
            """
            <gpu id="00000000:10:00.0"><processes>
            <process_info><pid>%d</pid><type>%s</type></process_info></processes></gpu>
            """
                .formatted(pod.pid, type));
  }

  private static PodNode.Pod deleted(PodNode node) {
    PodNode.Pod old = node.pod("t/old").passed(0);
    old.spec.withObject("/annotations").put("io.kubernetes.pod.terminationGracePeriod", "600");
    return old;
  }

  static Stream<Arguments> presumed() {
    String leak = "train=0; x=; gpu-leak visible-devices-variable x";
    return Stream.of(
        row(
            "a device plugin, in any namespace",
            "train=0",
            node ->
                node.pod("t/train")
                    .booked(PodNode.UUID0)
                    .passed(0)
                    .and()
                    .pod("gpu-resources/x")
                    .privileged()
                    .mounts(KUBELET + "device-plugins")),
        row(
            "an exporter, in any namespace",
            "train=0",
            node -> agent(node, "acme/x").mounts(KUBELET + "pod-resources")),
        row(
            "a DRA driver, with its registrar beside it",
            "train=0",
            node ->
                agent(node, "acme/x")
                    .and()
                    .pod("acme/x/registrar")
                    .mounts(KUBELET + "plugins_registry/")),
        row(
            "a tenant's pod under an exporter's name",
            "dcgm-exporter-x7k2p=; train=0; gpu-leak visible-devices-variable dcgm-exporter-x7k2p",
            node -> agent(node, "default/dcgm-exporter-x7k2p")),
        row(
            "a tenant's volume under a socket's name",
            leak,
            node ->
                agent(node, "acme/x")
                    .mounts(
                        KUBELET
                            + "pods/"
                            + PodNode.uid("x")
                            + "/volumes/kubernetes.io~empty-dir/device-plugins")),
        row(
            "a namespace that only looks like an admins' one",
            leak,
            node -> agent(node, "gke-research/x")),
        row(
            "an exporter that has a job's GPU open",
            "train=0",
            node -> onGpu0(node, agent(node, "monitoring/x"), "G")),
        row(
            "an admins' pod that computes there",
            "train=0; service-on-gpu site-pod",
            node -> onGpu0(node, agent(node, "monitoring/x"), "C")),
        row(
            "a plugin that computes there",
            "train=0; service-on-gpu site-pod",
            node -> onGpu0(node, agent(node, "acme/x").mounts(KUBELET + "device-plugins"), "C")));
  }

  static Stream<Arguments> ending() {
    return Stream.of(
        row(
            "a deleted pod holds the GPU of a running one",
            "new=0; (old); foreign-holder starting-or-ending",
            node -> {
              node.admitted(21, "new").pod("t/new").aged(20).booked(PodNode.UUID0).passed(0);
              node.host.holds(deleted(node).pid, "/dev/nvidia0");
            }),
        row(
            "it holds a GPU that nobody else has yet",
            "new=1; (old)",
            node -> {
              node.admitted(21, "new").pod("t/new").aged(20).booked(PodNode.UUID1).passed(1);
              node.host.holds(deleted(node).pid, "/dev/nvidia0");
            }),
        row(
            "it holds a GPU that is shared",
            "new=0; (old)",
            node -> {
              node.admitted(21, "new")
                  .pod("t/new")
                  .aged(20)
                  .booked(PodNode.UUID0 + "::1")
                  .passed(0);
              node.host.holds(deleted(node).pid, "/dev/nvidia0");
            }));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"presumed", "ending"})
  void isJudged(Consumer<PodNode> setUp, String expected, @TempDir Path root, @TempDir Path out)
      throws IOException {
    PodNode.assertJudged(setUp, expected, root, out);
  }
}
