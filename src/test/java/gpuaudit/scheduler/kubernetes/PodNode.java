package gpuaudit.scheduler.kubernetes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.ByteString;
import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.command.capture.Saved;
import gpuaudit.host.Deadline;
import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.provider.Arguments;

/**
 * A made-up Kubernetes node with two GPUs. With no probe, each container's devices.list decides.
 */
final class PodNode {
  static final String UUID0 = "GPU-abc00000-1111-2222-3333-444455556666";
  static final String UUID1 = "GPU-abc00001-1111-2222-3333-444455556666";
  static final String TASKS = "/run/containerd/io.containerd.runtime.v2.task/k8s.io";
  static final String CHECKPOINT = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint";
  private static final ObjectMapper JSON = new ObjectMapper();

  final TestHost host;
  private final Path root;
  private final List<Pod> pods = new ArrayList<>();
  private final ArrayNode entries = JSON.createArrayNode();
  private final ArrayNode claims = JSON.createArrayNode();
  private final Map<String, Integer> ages = new HashMap<>();
  private final List<String> resources = new ArrayList<>();
  private String tasks = TASKS;
  private String kubeletRoot = "/var/lib/kubelet";

  /** A pod's container. */
  final class Pod {
    final String id = "%064x".formatted(pods.size() + 1);
    final ObjectNode spec = JSON.createObjectNode();
    final int pid = 100 + pods.size();
    private final String uid;
    private final String container;
    private final List<String> rules = new ArrayList<>(List.of("c 1:3 rw"));
    private String program = "python";
    private String cgroup;
    private int age = 600;
    private int parent = 1;

    private Pod(String name) {
      String[] parts = name.split("/");
      uid = uid(parts[1]);
      cgroup = "/kubepods/pod" + uid + "/" + id;
      container = parts.length > 2 ? parts[2] : "app";
      spec.putObject("annotations")
          .put("io.kubernetes.cri.sandbox-uid", uid)
          .put("io.kubernetes.cri.sandbox-namespace", parts[0])
          .put("io.kubernetes.cri.sandbox-name", parts[1])
          .put("io.kubernetes.cri.container-name", container);
      variable("TOKEN=SECRET")
          .mounts(kubeletRoot + "/pods/" + uid + "/etc-hosts")
          .mounts("/SECRET");
    }

    /** Its policy allows these nodes, each as MAJOR:MINOR or as a GPU's minor. */
    Pod opens(Object... nodes) {
      Stream.of(nodes).forEach(node -> rules.add("c " + numbers(node) + " rw"));
      return this;
    }

    /** Its runtime knows of them too. */
    Pod passed(Object... nodes) {
      for (Object node : nodes) {
        String[] numbers = numbers(node).split(":");
        spec.withArray("/linux/devices")
            .addObject()
            .put("type", "c")
            .put("major", Integer.parseInt(numbers[0]))
            .put("minor", Integer.parseInt(numbers[1]));
      }
      return opens(nodes);
    }

    Pod privileged() {
      spec.withArray("/linux/resources/devices").addObject().put("allow", true);
      return opens("195:*");
    }

    Pod variable(String assignment) {
      spec.withArray("/process/env").add(assignment);
      return this;
    }

    Pod sees(String devices) {
      return variable("NVIDIA_VISIBLE_DEVICES=" + devices);
    }

    Pod mounts(String source) {
      spec.withArray("/mounts").addObject().put("source", source);
      return this;
    }

    Pod booked(String id) {
      return booked("nvidia.com/gpu", id, "");
    }

    Pod booked(String resource, String id, String answer) {
      entries
          .addObject()
          .put("PodUID", uid)
          .put("ContainerName", container)
          .put("ResourceName", resource)
          .put("AllocResp", (answer + env("KEY", "SECRET")).getBytes(ISO_8859_1))
          .withArray("/DeviceIDs/numa")
          .add(id);
      return this;
    }

    Pod aged(int seconds) {
      age = seconds;
      return this;
    }

    Pod runs(String name) {
      program = name;
      return this;
    }

    Pod sandbox() {
      spec.withObject("/annotations").put("io.kubernetes.cri.container-type", "sandbox");
      return this;
    }

    /** The runtime is still creating it. */
    Pod underRunc() {
      parent = pid + 1000;
      host.process(parent, 1, "runc", 0, "/");
      return this;
    }

    /** Its scope's unit has these lines. */
    Pod underSystemd(String lines) {
      String scope = "cri-containerd-" + id + ".scope";
      cgroup = "/kubepods.slice/" + scope;
      host.file("/run/systemd/transient/" + scope, "[Scope]\nDescription=SECRET\n" + lines);
      return this;
    }

    PodNode and() {
      return PodNode.this;
    }

    private void write() {
      host.process(pid, parent, program, TestHost.ALICE, cgroup)
          .file(
              "/sys/fs/cgroup/devices" + cgroup + "/devices.list", String.join("\n", rules) + "\n");
      aged(tasks + "/" + id + "/config.json", spec.toString(), age);
    }

    private void aged(String file, String text, int seconds) {
      host.file(file, text);
      ages.put(file, seconds);
    }
  }

  PodNode(Path root, String... kubeletFlags) {
    this.root = root;
    host = new TestHost(root);
    if (!List.of(kubeletFlags).contains("embedded")) {
      host.daemon(10, "kubelet", kubeletFlags);
    }
    host.file("/proc/devices", "Character devices:\n195 nvidia\n508 nvidia-caps\n510 nvidia-uvm\n")
        .device("/dev/nvidiactl", 195, 255)
        .device("/dev/nvidia-uvm", 510, 0);
    for (int minor = 0; minor < 2; minor++) {
      host.file(
              "/proc/driver/nvidia/gpus/0000:1" + minor + ":00.0/information",
              "Model: A100\nGPU UUID: %s\nDevice Minor: %d\n"
                  .formatted(minor == 0 ? UUID0 : UUID1, minor))
          .device("/dev/nvidia" + minor, 195, minor);
    }
    ages.put(CHECKPOINT, 900);
  }

  static String uid(String pod) {
    return UUID.nameUUIDFromBytes(pod.getBytes(UTF_8)).toString();
  }

  private static String numbers(Object node) {
    return node instanceof Integer minor ? "195:" + minor : node.toString();
  }

  static String env(String name, String value) {
    return field(1, field(1, name) + field(2, value));
  }

  static String visible(String devices) {
    return env("NVIDIA_VISIBLE_DEVICES", devices);
  }

  static String nodes(String... paths) {
    return Stream.of(paths)
        .map(path -> field(3, field(2, path) + field(3, "rw")))
        .collect(Collectors.joining());
  }

  /** NAMESPACE/POD, or NAMESPACE/POD/CONTAINER. */
  Pod pod(String name) {
    Pod pod = new Pod(name);
    pods.add(pod);
    return pod;
  }

  /**
   * Splits GPU 1 into instance 1, with the capabilities 508:11 and 508:12, and 2, with 21 and 22.
   */
  PodNode mig() {
    for (int gi = 1; gi <= 2; gi++) {
      for (int ci = 0; ci <= 1; ci++) {
        int minor = gi * 10 + 1 + ci;
        host.file(
                "/proc/driver/nvidia/capabilities/gpu1/mig/gi"
                    + gi
                    + (ci == 0 ? "" : "/ci0")
                    + "/access",
                "DeviceFileMinor: " + minor + "\nDeviceFileMode: 292\nDeviceFileModify: 1\n")
            .device("/dev/nvidia-caps/nvidia-cap" + minor, 508, minor);
      }
    }
    return this;
  }

  /** A DRA claim of these pods, whose one device the driver has given this CDI name. */
  PodNode claim(String driver, String cdiName, String... pods) {
    ObjectNode claim = claims.addObject().put("ClaimName", "SECRET").put("Namespace", "SECRET");
    Stream.of(pods).forEach(pod -> claim.withObject("/PodUIDs").putObject(uid(pod)));
    claim
        .putObject("DriverState")
        .putObject(driver)
        .putArray("Devices")
        .addObject()
        .put("PoolName", "SECRET")
        .put("DeviceName", "dev-7")
        .putArray("CDIDeviceIDs")
        .add(cdiName);
    return this;
  }

  /** The kubelet last admitted a pod this long ago, and then had these. */
  PodNode admitted(int secondsAgo, String... pods) {
    ObjectNode data = JSON.createObjectNode();
    Stream.of(pods)
        .forEach(pod -> data.withObject("/entries").putObject(uid(pod)).put("x", "SECRET"));
    String file = kubeletRoot + "/allocated_pods_state";
    host.file(file, JSON.createObjectNode().put("data", data.toString()).toString());
    ages.put(file, secondsAgo);
    ages.put(CHECKPOINT, secondsAgo + 1);
    return this;
  }

  PodNode checkpointAged(int seconds) {
    ages.put(CHECKPOINT, seconds);
    return this;
  }

  /** A device plugin has registered this resource. */
  PodNode offers(String resource) {
    resources.add(resource);
    return this;
  }

  PodNode with(String file, String text) {
    host.file(file, text);
    return this;
  }

  PodNode elsewhere(String tasksDirectory, String kubeletDirectory) {
    tasks = tasksDirectory;
    kubeletRoot = kubeletDirectory;
    return this;
  }

  TestHost build() throws IOException {
    pods.forEach(Pod::write);
    ObjectNode checkpoint = JSON.createObjectNode();
    checkpoint.putObject("Data").set("PodDeviceEntries", entries);
    resources.forEach(
        name -> checkpoint.withObject("/Data/RegisteredDevices").putArray(name).add("SECRET"));
    host.file(CHECKPOINT, checkpoint.toString());
    if (!claims.isEmpty()) {
      String data = JSON.createObjectNode().set("ClaimInfoStateList", claims).toString();
      host.file(
          kubeletRoot + "/dra_manager_state", JSON.createObjectNode().put("Data", data).toString());
    }
    for (Map.Entry<String, Integer> age : ages.entrySet()) {
      Files.setLastModifiedTime(
          Path.of(root + age.getKey()), FileTime.from(Instant.now().minusSeconds(age.getValue())));
    }
    return host;
  }

  Report scan() throws IOException {
    return scan(build(), Scope.NODE);
  }

  static Report scan(TestHost host, Scope scope) {
    return Scan.run(
            host.host(),
            new Scan.Request(scope, ProbeMode.NONE, Settings.DEFAULT, Scan.Detail.VERDICTS),
            Deadline.in(Duration.ofMinutes(1)))
        .report();
  }

  /** Each job as "POD=GPUS", each passing one as "(POD)", then each finding as "RULE CAUSE POD". */
  static String brief(Report report) {
    Function<JobId, String> name =
        id -> id.local().replaceFirst("^[^/]*/", "").replaceFirst("/app$", "");
    Function<Finding, String> finding =
        it -> it.rule() + " " + it.cause() + (it.job() == null ? "" : " " + name.apply(it.job()));
    return Stream.of(
            report.jobs().stream()
                .map(
                    job ->
                        name.apply(job.id())
                            + "="
                            + report.evidence().inventory().withIds(job.given()).stream()
                                .map(Gpu::label)
                                .collect(Collectors.joining(",")))
                .sorted(),
            report.evidence().passing().stream().map(id -> "(" + name.apply(id) + ")").sorted(),
            report.findings().stream().map(finding).sorted())
        .flatMap(Function.identity())
        .collect(Collectors.joining("; "));
  }

  static Arguments row(String name, String expected, Consumer<PodNode> setUp) {
    return Arguments.of(Named.of(name, setUp), expected);
  }

  static void assertJudged(Consumer<PodNode> setUp, String expected, Path root, Path out)
      throws IOException {
    PodNode node = new PodNode(root);
    setUp.accept(node);

    Saved saved = Saved.of(node.build(), true, out);

    assertThat(PodNode.brief(saved.capture().report())).isEqualTo(expected);
    saved.assertSameFindings();
    assertThat(saved.text())
        .doesNotContain("SECRET", "U0VDUkVU", "NFQ1JFV", "TRUNSRV"); // in Base64
  }

  /** A field of a plugin's answer, with a character for each byte. */
  static String field(int number, String value) {
    return PluginAnswer.field(number, ByteString.copyFrom(value, StandardCharsets.ISO_8859_1))
        .toString(StandardCharsets.ISO_8859_1);
  }
}
