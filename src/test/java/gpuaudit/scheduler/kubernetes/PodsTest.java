package gpuaudit.scheduler.kubernetes;

import static gpuaudit.scheduler.kubernetes.PodNode.UUID0;
import static gpuaudit.scheduler.kubernetes.PodNode.UUID1;
import static gpuaudit.scheduler.kubernetes.PodNode.nodes;
import static gpuaudit.scheduler.kubernetes.PodNode.row;
import static gpuaudit.scheduler.kubernetes.PodNode.visible;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.TestHost;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Whole scans of made-up Kubernetes nodes. Each is captured too: its bundle must give the same
 * findings, plain and redacted, and hold nothing that the scan does not use.
 */
class PodsTest {
  static final String DRIVER = "gpu.nvidia.com";
  static final String CLAIM = "k8s.gpu.nvidia.com/claim=";
  private static final String CLAIM_SPEC =
      """
      cdiVersion: 0.6.0
      kind: k8s.gpu.nvidia.com/claim
      devices:
      - {name: a, containerEdits: {deviceNodes: [{path: /dev/nvidia0}], env: [KEY=SECRET]}}
      - {name: b, containerEdits: {deviceNodes: [{path: /dev/nvidia0}]}}
      - name: c
        containerEdits:
          deviceNodes: [{path: /dev/nvidia1, hostPath: /run/nvidia/driver/dev/nvidia1}]
      - {name: nic, containerEdits: {deviceNodes: [{path: /dev/SECRET}]}}
      """;
  private static final String CAPS = "/dev/nvidia-caps/nvidia-cap";

  @TempDir Path root;
  @TempDir Path out;

  static Stream<Arguments> theSites() {
    return Stream.of(
        row(
            "a stock node",
            "",
            node -> {
              Stream.of(
                      "calico-system/calico-node-x",
                      "longhorn-system/longhorn-manager-x",
                      "nvidia-network-operator/mofed-x",
                      "nvidia-dra-driver-gpu/kubelet-plugin-x",
                      "openshift-ovn-kubernetes/ovnkube-node-x",
                      "gpu-audit/gpu-audit-x")
                  .forEach(name -> node.pod(name).privileged());
              node.pod("nvidia-device-plugin/plugin-x").sees("all").opens(0, 1);
              node.pod("monitoring/dcgm-exporter-x").sees("all").opens(0, 1);
            }),
        row(
            "a GPU pod in kube-system",
            "job=0; gpu-leak no-policy job",
            node -> node.pod("kube-system/job").booked(UUID0).sees(UUID0).opens(0, 1)),
        row(
            "a tenant's privileged pod, whatever its name",
            "dcgm-exporter=; gpu-leak container-privileged dcgm-exporter",
            node -> node.pod("team/dcgm-exporter").privileged()));
  }

  static Stream<Arguments> plugins() {
    return Stream.of(
        row(
            "GKE's time sharing",
            "a=0; b=0",
            node -> {
              node.pod("t/a")
                  .booked("nvidia.com/gpu", "nvidia0/vgpu0", nodes("/dev/nvidia0"))
                  .passed(0);
              node.pod("t/b")
                  .booked("nvidia.com/gpu", "nvidia0/vgpu1", nodes("/dev/nvidia0"))
                  .passed(0);
            }),
        row(
            "GKE's shared instance",
            "a=1/2/0; b=1/2/0",
            node -> {
              node.mig().pod("t/a").booked("nvidia1/gi2/vgpu0").passed(1, "508:21", "508:22");
              node.pod("t/b").booked("nvidia1/gi2/vgpu1").passed(1, "508:21", "508:22");
            }),
        row(
            "a time-sliced instance, passed from the driver's container",
            "a=1/1/0; b=1/1/0",
            node -> {
              String driver = "/run/nvidia/driver";
              String answer =
                  visible("MIG-aaaa0001")
                      + nodes(driver + "/dev/nvidia1", driver + CAPS + 11, driver + CAPS + 12);
              node.mig()
                  .pod("t/a")
                  .booked("nvidia.com/gpu", "MIG-aaaa0001::0", answer)
                  .passed(1, "508:11", "508:12");
              node.pod("t/b")
                  .booked("nvidia.com/gpu", "MIG-aaaa0001::1", answer)
                  .passed(1, "508:11", "508:12");
            }),
        row(
            "a time-sliced instance that nothing names",
            "a=1/1/0; b=1/1/0; unverified allocation-in-doubt a; unverified allocation-in-doubt b",
            node -> {
              node.mig().pod("t/a").booked("MIG-aaaa0001::0").opens(1, "508:11", "508:12");
              node.pod("t/b").booked("MIG-aaaa0001::1").opens(1, "508:11", "508:12");
            }));
  }

  static Stream<Arguments> answers() {
    return Stream.of(
        row(
            "HAMi, whose ids name another card",
            "a=1; b=1",
            node -> {
              node.pod("t/a")
                  .booked("nvidia.com/gpu", UUID0 + "-3", visible(UUID1))
                  .sees(UUID1)
                  .opens(1);
              node.pod("t/b")
                  .booked("nvidia.com/gpu", UUID1 + "-0", visible(UUID1))
                  .booked("volcano.sh/vgpu-memory", UUID0 + "-512", "")
                  .sees(UUID1)
                  .opens(1);
            }),
        row(
            "HAMi, and the card of the id is open too",
            "a=1; gpu-leak no-policy a",
            node ->
                node.pod("t/a")
                    .booked("nvidia.com/gpu", UUID0 + "-3", visible(UUID1))
                    .sees(UUID1)
                    .opens(0, 1)),
        row(
            "an answer by mount",
            "a=1",
            node ->
                node.pod("t/a")
                    .booked(
                        "example.com/card",
                        "slot",
                        PodNode.field(
                            2, PodNode.field(1, "/var/run/nvidia-container-devices/" + UUID1)))
                    .opens(1)),
        row(
            "an answer by CDI name",
            "a=1",
            node ->
                node.with("/var/run/cdi/x.yaml", CLAIM_SPEC)
                    .pod("t/a")
                    .booked(
                        "example.com/card", "slot", PodNode.field(5, PodNode.field(1, CLAIM + "c")))
                    .passed(1)),
        row(
            "one UUID booked twice",
            "a=0; b=0; shared-gpu double-allocation a; shared-gpu double-allocation b",
            node -> {
              node.pod("t/a").booked(UUID0).passed(0);
              node.pod("t/b").booked(UUID0).passed(0);
            }));
  }

  static PodNode dra(PodNode node) {
    return node.with("/var/run/cdi/claims.yaml", CLAIM_SPEC);
  }

  static Stream<Arguments> claims() {
    return Stream.of(
        row(
            "a claim",
            "a=1",
            node -> dra(node).claim(DRIVER, CLAIM + "c", "a").pod("t/a").passed(1)),
        row(
            "a claim for a NIC",
            "a=",
            node -> dra(node).claim("net.example.com", CLAIM + "nic", "a").pod("t/a")),
        row(
            "a claim for a NIC, and a GPU is open",
            "a=; gpu-leak partial-policy a",
            node -> dra(node).claim("net.example.com", CLAIM + "nic", "a").pod("t/a").opens(0)),
        row(
            "a privileged pod with a claim",
            "a=1; gpu-leak container-privileged a",
            node -> dra(node).claim(DRIVER, CLAIM + "c", "a").pod("t/a").privileged()),
        row(
            "two pods with one claim",
            "a=0; b=0",
            node ->
                dra(node)
                    .claim(DRIVER, CLAIM + "a", "a", "b")
                    .pod("t/a")
                    .passed(0)
                    .and()
                    .pod("t/b")
                    .passed(0)),
        row(
            "two claims on one card",
            "a=0; b=0; shared-gpu double-allocation a; shared-gpu double-allocation b",
            node ->
                dra(node)
                    .claim(DRIVER, CLAIM + "a", "a")
                    .claim(DRIVER, CLAIM + "b", "b")
                    .admitted(5, "a", "b")
                    .pod("t/a")
                    .passed(0)
                    .and()
                    .pod("t/b")
                    .aged(4)
                    .passed(0)),
        row(
            "a claim and a replica on one card",
            "a=0; b=0; shared-gpu double-allocation a; shared-gpu double-allocation b",
            node ->
                dra(node)
                    .claim(DRIVER, CLAIM + "a", "a")
                    .pod("t/a")
                    .passed(0)
                    .and()
                    .pod("t/b")
                    .booked(UUID0 + "::0")
                    .passed(0)));
  }

  static Stream<Arguments> claimsOfPods() {
    return Stream.of(
        row(
            "a sidecar that does not use the claim",
            "a/log=; a=1",
            node ->
                dra(node)
                    .claim(DRIVER, CLAIM + "c", "a")
                    .pod("t/a")
                    .passed(1)
                    .and()
                    .pod("t/a/log")),
        row(
            "a claim that only an init container used",
            "a=",
            node -> dra(node).claim(DRIVER, CLAIM + "c", "a").pod("t/a")),
        row(
            "a claim whose spec has gone",
            "a=1; unverified allocation-in-doubt a",
            node -> node.claim(DRIVER, CLAIM + "c", "a").pod("t/a").passed(1)),
        row(
            "a state of an unknown layout",
            "a=; b=; unverified allocation-unknown a",
            node ->
                node.with(
                        "/var/lib/kubelet/dra_manager_state",
                        "{\"v9\": [\"SECRET\", \"" + PodNode.uid("a") + "\"]}")
                    .pod("t/a")
                    .passed(1)
                    .and()
                    .pod("t/b")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"theSites", "plugins", "answers", "claims", "claimsOfPods"})
  void aNodeIsJudgedAndItsBundleKeepsNoSecret(Consumer<PodNode> setUp, String expected)
      throws IOException {
    PodNode.assertJudged(setUp, expected, root, out);
  }

  @Test
  void theSitesPodsAreListed() throws IOException {
    Report report = new PodNode(root).pod("calico-system/calico-node-x").privileged().and().scan();

    assertThat(report.notes()).singleElement().asString().contains("calico-system/calico-node-x");
  }

  @Test
  void theCheckpointDoesNotMoveWithTheKubeletsRoot() throws IOException {
    PodNode node =
        new PodNode(root, "kubelet", "--root-dir", "/data").elsewhere(PodNode.TASKS, "/data");
    node.with("/data/pods/x", "").pod("t/a").booked(UUID0).passed(0);
    dra(node).claim(DRIVER, CLAIM + "c", "b").pod("t/b").passed(1);

    assertThat(PodNode.brief(node.scan())).isEqualTo("a=0; b=1");
  }

  @Test
  void aShimShowsWhereBundlesAreAndAPodWhereAnEmbeddedKubeletIs() throws IOException {
    PodNode node =
        new PodNode(root, "embedded").elsewhere("/run/k0s/tasks/k8s.io", "/var/snap/kubelet");
    dra(node).claim(DRIVER, CLAIM + "c", "a").pod("t/a").passed(1);
    node.host
        .daemon(10, "kubelite")
        .daemon(11, "containerd-shim")
        .link("/proc/11/cwd", "/run/k0s/tasks/k8s.io/sandbox");

    assertThat(PodNode.brief(node.scan())).isEqualTo("a=1");
  }

  @Test
  void conmonShowsWhereItsContainersBundleIs() throws IOException {
    PodNode node = new PodNode(root).elsewhere("/crio", "/var/lib/kubelet");
    PodNode.Pod pod = node.pod("t/a").booked(UUID0).passed(0);
    TestHost host = node.build().daemon(11, "conmon", "conmon", "-b", "/crio/" + pod.id);
    assertThat(PodNode.brief(PodNode.scan(host, Scope.NODE))).contains("unverified");

    host.file("/proc/100/stat", "100 (python) S 11" + " 0".repeat(17) + " 100 0 0\n");

    assertThat(PodNode.brief(PodNode.scan(host, Scope.NODE))).isEqualTo("a=0");
  }

  @ParameterizedTest
  @CsvSource({"t/a, a/log=; a=", "a, a/log=; a=", "kubernetes:t/a, a/log=; a=", "t/a/log, a/log="})
  void aPodCanBeNamedWithoutItsContainer(String typed, String expected) throws IOException {
    TestHost host =
        new PodNode(root).pod("t/a").and().pod("t/a/log").and().pod("t/ab").and().build();

    assertThat(PodNode.brief(PodNode.scan(host, new Scope(Scope.Kind.JOB, typed))))
        .isEqualTo(expected);
  }

  @Test
  void aPodThatIsNotJudgedIsNotSaidToBeMissing() throws IOException {
    TestHost host = new PodNode(root).pod("kube-system/cni").privileged().and().build();

    assertThat(PodNode.scan(host, new Scope(Scope.Kind.JOB, "kube-system/cni")).findings())
        .singleElement()
        .satisfies(
            finding -> assertThat(finding.message()).contains("is running, but is not judged"))
        .satisfies(finding -> assertThat(finding.fix().toString()).contains("explain pid:100"));
  }
}
