package gpuaudit.scheduler.kubernetes;

import static gpuaudit.scheduler.kubernetes.PodNode.UUID0;
import static gpuaudit.scheduler.kubernetes.PodNode.UUID1;
import static gpuaudit.scheduler.kubernetes.PodNode.row;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What the settings of the toolkit, CDI, systemd and the kubelet do to a node's pods. */
class PodSettingsTest {
  private static final String CAPS = "/dev/nvidia-caps/nvidia-cap";
  private static final String TOOLKIT = "/etc/nvidia-container-runtime/config.toml";
  private static final String OPERATORS =
      "/usr/local/nvidia/toolkit/.config/nvidia-container-runtime/config.toml";
  private static final String ACCEPT = "accept-nvidia-visible-devices-envvar-when-unprivileged";

  @TempDir Path root;
  @TempDir Path out;

  private static PodNode nvidiaByDefault(PodNode node, String program) {
    node.host.daemon(11, "containerd", "containerd");
    return node.with(
            "/etc/containerd/config.toml", "version = 2\nimports = [\"conf.d/*.toml\"] # SECRET\n")
        .with(
            "/etc/containerd/conf.d/99-nvidia.toml",
            """
            [plugins."io.containerd.grpc.v1.cri".containerd]
              default_runtime_name = "nvidia"
              runtimes.nvidia.options = {BinaryName = "%s", Root = "SECRET"}
            [plugins."io.containerd.grpc.v1.cri".registry.configs.hub.auth]
              password = "SECRET"
            """
                .formatted(program));
  }

  private static PodNode nvidiaByDefault(PodNode node) {
    return nvidiaByDefault(node, "/usr/bin/nvidia-container-runtime");
  }

  private static String spec(String... devices) {
    return "kind: nvidia.com/gpu\ndevices:\n"
        + Stream.of(devices)
            .map(device -> device.split(" ", 2))
            .map(
                it ->
                    "- {name: \"%s\", containerEdits: {deviceNodes: [%s]}}\n"
                        .formatted(it[0], it[1]))
            .collect(Collectors.joining());
  }

  static Stream<Arguments> warnings() {
    return Stream.of(
        row(
            "NVIDIA's runtime by default",
            "misconfigured visible-devices-variable",
            node ->
                nvidiaByDefault(node)
                    .with(TOOLKIT, "#" + ACCEPT + " = false\ndebug = \"SECRET\"\n")),
        row(
            "and it ignores the variable",
            "",
            node -> nvidiaByDefault(node).with(TOOLKIT, ACCEPT + " = false\r\n")),
        row(
            "and it is not the default",
            "",
            node -> nvidiaByDefault(node, "/usr/bin/runc").with(TOOLKIT, ACCEPT + " = true\n")),
        row(
            "and a pod shows it",
            "a=; gpu-leak visible-devices-variable a",
            node -> nvidiaByDefault(node).pod("t/a").sees("all").opens(0, 1)),
        row(
            "and the toolkit's file is damaged",
            "unverified config-not-understood",
            node -> nvidiaByDefault(node).with(TOOLKIT, "[SECRET\n")),
        row(
            "k3s, whose DNS pod shows the default",
            "misconfigured visible-devices-variable",
            node ->
                node.with(
                    PodNode.TASKS + "/" + node.pod("kube-system/coredns").id + "/options.json",
                    "{\"binary_name\":\"/usr/bin/nvidia-container-runtime\",\"root\":\"SECRET\"}")));
  }

  static Stream<Arguments> forecasts() {
    String first = "0 {path: /dev/nvidia0}";
    String instance =
        "1:%d {path: /dev/nvidia1}, {path: "
            + CAPS
            + "%<d1, major: 508, minor: %<d1}, {path: "
            + CAPS
            + "%<d2}";
    String stale = "misconfigured cdi-spec-stale";
    String file = "/etc/cdi/nvidia.yaml";
    return Stream.of(
        row(
            "a spec that fits",
            "",
            node ->
                node.mig().with(file, spec(first, instance.formatted(1), instance.formatted(2)))),
        row(
            "a spec that lacks an instance",
            stale,
            node -> node.mig().with(file, spec(first, instance.formatted(1)))),
        row(
            "a spec with an instance that has gone",
            stale,
            node ->
                node.mig()
                    .with(
                        file,
                        spec(
                            first,
                            instance.formatted(1),
                            instance.formatted(2),
                            instance.formatted(3)))),
        row(
            "a spec with an old major",
            stale,
            node ->
                node.with(
                    file,
                    spec(first, "1 {path: /dev/nvidia1}, {path: /dev/nvidia-uvm, major: 509}"))),
        row(
            "a spec from before the minors changed",
            stale,
            node -> node.with(file, spec(first, UUID0 + " {path: /dev/nvidia1}"))),
        row(
            "a unit that lacks the hook's GPU",
            "a=0; misconfigured lost-on-daemon-reload",
            node ->
                node.pod("t/a")
                    .booked(UUID0)
                    .opens(0)
                    .underSystemd("DevicePolicy=strict\nDeviceAllow=/dev/char/1:3 rwm\n")),
        row(
            "a unit that lists it",
            "a=0",
            node ->
                node.pod("t/a")
                    .booked(UUID0)
                    .passed(0)
                    .underSystemd("DeviceAllow=\nDeviceAllow=/dev/char/195:0 rw\n")),
        row(
            "the host's MPS pipes",
            "a=; b=; side-door mps-pipes-open a",
            node ->
                node.with("/tmp/nvidia-mps/control", "")
                    .pod("t/a")
                    .mounts("/tmp")
                    .and()
                    .pod("t/b")
                    .mounts("/tmp/nvidia")),
        row(
            "pipes that the plugin mounts",
            "a=0",
            node ->
                node.with("/tmp/nvidia-mps/control", "")
                    .pod("t/a")
                    .booked(UUID0 + "::1")
                    .passed(0)
                    .mounts("/tmp/nvidia-mps")));
  }

  static Stream<Arguments> lockOuts() {
    String strict = "DevicePolicy=strict\nDeviceAllow=char-* m\n";
    return Stream.of(
        row(
            "after a reload",
            "a=0; locked-out lost-on-daemon-reload a",
            node -> node.pod("t/a").booked(UUID0).underSystemd(strict)),
        row(
            "a unit that lists the GPU is not to blame",
            "a=0; locked-out policy-denies a",
            node ->
                node.pod("t/a")
                    .booked(UUID0)
                    .underSystemd(strict + "DeviceAllow=char-nvidia* rw\n")),
        row(
            "no-cgroups",
            "a=0; locked-out toolkit-no-cgroups a",
            node ->
                node.with(TOOLKIT, "[nvidia-container-cli]\nno-cgroups = true\n")
                    .pod("t/a")
                    .booked(UUID0)
                    .underSystemd(strict)),
        row(
            "no-cgroups, where the plugin passes the nodes",
            "a=0",
            node ->
                node.with(TOOLKIT, "[nvidia-container-cli]\nno-cgroups = true\n")
                    .pod("t/a")
                    .booked(UUID0)
                    .passed(0)),
        row(
            "the static CPU manager",
            "a=0; locked-out cpu-manager-static a",
            node ->
                node.with(
                        "/var/lib/kubelet/cpu_manager_state",
                        "{\"policyName\":\"static\",\"entries\":\"SECRET\"}")
                    .pod("t/a")
                    .booked(UUID0)),
        row(
            "two resources, of which one was injected",
            "a=1/1/0,1/2/0; locked-out not-injected a",
            node -> {
              String old = "MIG-" + UUID1;
              node.mig()
                  .pod("t/a")
                  .booked("nvidia.com/mig-1g.5gb", old + "/1/0", "")
                  .booked("nvidia.com/mig-2g.10gb", old + "/2/0", "")
                  .sees(old + "/2/0")
                  .opens(1, "508:21", "508:22")
                  .underSystemd(strict);
            }));
  }

  static Stream<Arguments> requests() {
    return Stream.of(
        row(
            "the toolkit ignores the plugin's variable",
            "a=0; locked-out not-injected a",
            node ->
                nvidiaByDefault(node)
                    .with(TOOLKIT, ACCEPT + " = false\n")
                    .pod("t/a")
                    .booked(UUID0)
                    .sees(UUID0)),
        row(
            "it has begun to since the pod was served",
            "a=0",
            node ->
                nvidiaByDefault(node)
                    .with(TOOLKIT, ACCEPT + " = false\n")
                    .pod("t/a")
                    .booked(UUID0)
                    .sees(UUID0)
                    .passed(0)),
        row(
            "refused nvidia-uvm",
            "a=0; locked-out policy-denies a",
            node -> node.pod("t/a").booked(UUID0).passed(0, 255)),
        row(
            "with nvidia-uvm",
            "a=0",
            node -> node.pod("t/a").booked(UUID0).passed(0, 255, "510:0")),
        row(
            "without it, only to run nvidia-smi",
            "a=0",
            node ->
                node.pod("t/a")
                    .booked(UUID0)
                    .passed(0, 255)
                    .variable("NVIDIA_DRIVER_CAPABILITIES=utility")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"warnings", "forecasts", "lockOuts", "requests"})
  void aNodeIsJudgedAndItsBundleKeepsNoSecret(Consumer<PodNode> setUp, String expected)
      throws IOException {
    PodNode.assertJudged(setUp, expected, root, out);
  }

  @Test
  void fixesAreInThePlatformsWords() throws IOException {
    PodNode node =
        nvidiaByDefault(new PodNode(root), "/usr/local/nvidia/toolkit/nvidia-container-runtime");
    node.with(OPERATORS, ACCEPT + " = true\n").with(TOOLKIT, ACCEPT + " = false\n");
    node.pod("t/a").booked(UUID0).passed(0).and().pod("t/b").booked(UUID0).passed(0);

    assertThat(node.scan().findings())
        .map(finding -> finding.fix().toString())
        .noneMatch(fix -> fix.contains("shards"))
        .anyMatch(fix -> fix.contains("sharing.timeSlicing"))
        .anyMatch(fix -> fix.contains("Helm values, add to toolkit.env ACCEPT_NVIDIA"));
  }

  @ParameterizedTest
  @CsvSource({
    "k8s.gpu.nvidia.com/claim, nvidia.com/gpu, true",
    "k8s.gpu.nvidia.com/claim, example.com/nic, false",
    "k8s.device-plugin.nvidia.com/gpu, nvidia.com/gpu, false"
  })
  void closingTheVariableMovesAPluginThatNeedsItToMounts(
      String kind, String resource, boolean moved) throws IOException {
    PodNode node = nvidiaByDefault(new PodNode(root)).offers(resource);
    node.with(
        "/var/run/cdi/a.yaml", spec("0 {path: /dev/nvidia0}").replace("nvidia.com/gpu", kind));

    assertThat(node.scan().findings())
        .singleElement()
        .matches(finding -> finding.fix().toString().contains("deviceListStrategy") == moved);
  }

  @ParameterizedTest
  @CsvSource({"t/train, true", "t/gpu-canary-7-1, false"})
  void aCanaryIsNotOfferedForExemption(String pod, boolean offered) throws IOException {
    assertThat(
            nvidiaByDefault(new PodNode(root))
                .pod(pod)
                .sees("all")
                .opens(0, 1)
                .and()
                .scan()
                .findings())
        .singleElement()
        .matches(finding -> finding.fix().toString().contains("exempt:") == offered);
  }
}
