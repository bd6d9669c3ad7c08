package gpuaudit.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.PassedNode;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What a container was started with, as far as that can open GPUs. Pure.
 *
 * @param sysAdmin it has CAP_SYS_ADMIN, for which NVIDIA's runtime takes it to be privileged
 * @param wildcards device rules that fit whole classes of device
 * @param environment NAME=VALUE, as the engine recorded it
 * @param nodes those that it was passed on purpose, and not for being privileged
 * @param mounts the host's paths that it has mounted
 * @param mountRequests the GPUs that it asks NVIDIA's runtime for, by mounts of /dev/null
 * @param hooked a hook of NVIDIA's ran, and may have added nodes behind the runtime's back
 */
public record ContainerSpec(
    boolean privileged,
    boolean sysAdmin,
    List<DeviceRule> wildcards,
    List<String> environment,
    List<PassedNode> nodes,
    List<String> mounts,
    List<String> mountRequests,
    boolean hooked) {
  public static final String BY_MOUNT = "/var/run/nvidia-container-devices/";
  private static final String SYS_ADMIN = "CAP_SYS_ADMIN";

  /** KAI and Run:ai set one of these in a pod that has a fraction of a GPU. */
  private static final List<String> FRACTION = List.of("GPU_PORTION", "RUNAI_NUM_OF_GPUS");

  public static final String VISIBLE = "NVIDIA_VISIBLE_DEVICES";

  private static final String CAPABILITIES = "NVIDIA_DRIVER_CAPABILITIES";

  /** From an OCI runtime's config.json. */
  public static ContainerSpec ofSpec(JsonNode spec) {
    List<JsonNode> allowed =
        spec.at("/linux/resources/devices")
            .valueStream()
            .filter(rule -> rule.path("allow").asBoolean())
            .toList();
    List<DeviceRule> rules =
        parse(allowed.stream().filter(rule -> !hasMinor(rule)).map(ContainerSpec::wildcard));
    boolean privileged = rules.contains(DeviceRule.parse("a *:* rwm"));
    // A privileged container has every node of the host, but a rule only for one that it requested.
    JsonNode nodes =
        privileged
            ? Json.array(allowed.stream().filter(ContainerSpec::hasMinor))
            : spec.at("/linux/devices");
    return new ContainerSpec(
        privileged,
        isSysAdmin(spec),
        rules,
        Json.texts(spec.at("/process/env")),
        PassedNode.listed(nodes),
        spec.path("mounts").valueStream().map(mount -> mount.path("source").asText()).toList(),
        spec.path("mounts")
            .valueStream()
            .filter(ContainerSpec::isRequest)
            .map(mount -> mount.path("destination").asText().substring(BY_MOUNT.length()))
            .toList(),
        isHooked(spec));
  }

  private static boolean hasMinor(JsonNode rule) {
    return rule.path("minor").asLong(-1) >= 0;
  }

  private static String wildcard(JsonNode rule) {
    String major = rule.path("major").asLong(-1) < 0 ? "*" : rule.path("major").asText();
    return rule.path("type").asText("a") + " " + major + ":* " + rule.path("access").asText("rwm");
  }

  private static boolean isSysAdmin(JsonNode spec) {
    return Json.texts(spec.at("/process/capabilities/bounding")).contains(SYS_ADMIN);
  }

  private static boolean isRequest(JsonNode mount) {
    return mount.path("source").asText().equals("/dev/null")
        && mount.path("destination").asText().startsWith(BY_MOUNT);
  }

  private static boolean isHooked(JsonNode spec) {
    return spec.path("hooks").findValuesAsText("path").stream()
        .anyMatch(path -> path.contains("nvidia"));
  }

  /** Leaves out what is no rule, which the kernel would not have taken either. */
  public static List<DeviceRule> parse(Stream<String> lines) {
    return lines
        .filter(line -> line.matches("[abc] (\\*|\\d{1,9}):(\\*|\\d{1,9}) [rwm]{1,3}"))
        .map(DeviceRule::parse)
        .toList();
  }

  private List<String> values(String name) {
    return environment.stream()
        .filter(entry -> entry.startsWith(name + "="))
        .map(entry -> entry.substring(name.length() + 1))
        .toList();
  }

  public Optional<String> variable(String name) {
    return values(name).stream().reduce((first, last) -> last);
  }

  /**
   * Whether a CDI spec of NVIDIA's was applied. It appends "void", and passes every node itself.
   */
  private boolean isInjected() {
    return !nodes.isEmpty() && variable(VISIBLE).filter("void"::equals).isPresent();
  }

  public boolean isFraction() {
    return FRACTION.stream().anyMatch(name -> variable(name).isPresent());
  }

  /** The variable as NVIDIA's runtime would have read it. Any image or pod can set it. */
  public Optional<String> visibleDevices() {
    List<String> values = values(VISIBLE);
    if (values.isEmpty()) { // Images from before CUDA 9.2 get every GPU without asking.
      return variable("CUDA_VERSION")
          .filter(any -> variable("NVIDIA_REQUIRE_CUDA").isEmpty())
          .map(any -> "all");
    }
    return Optional.of(values.get(Math.max(0, values.size() - (isInjected() ? 2 : 1))))
        .filter(value -> !value.matches("|void|none|/.*"));
  }

  /**
   * The GPUs that its variable asks for. Where the runtime has recorded what it passed, and that is
   * less, the variable was not what it went by: a pod with one GPU through CDI also reads "all".
   */
  public List<Gpu> askedByVariable(JobId job, NodeView view) {
    Inventory inventory = view.inventory();
    List<Gpu> asked = named(Words.split(visibleDevices().orElse(""), ','), job, view);
    if (!isInjected()) {
      return asked;
    }
    return asked.stream().allMatch(gpu -> PassedNode.includes(nodes, gpu.cardNode(), inventory))
        ? asked.stream().filter(passed(inventory)::contains).toList()
        : List.of();
  }

  public List<Gpu> askedByMounts(JobId job, NodeView view) {
    return named(
        mountRequests.stream().map(name -> name.replaceFirst("^cdi/.*/", "")).toList(), job, view);
  }

  /** A name that fits nothing, such as an instance's "0:1", is taken for all that it could mean. */
  private static List<Gpu> named(List<String> names, JobId job, NodeView view) {
    List<Gpu> any = view.inventory().gpusWhere(Gpu::isNvidia);
    return names.stream()
        .map(ContainerSpec::plain)
        .map(
            name -> isGpuName(name) ? GpuNames.named(name.replaceFirst(":.*", ""), job, view) : any)
        .flatMap(found -> (found.isEmpty() ? any : found).stream())
        .distinct()
        .toList();
  }

  /** Without the kind that a CDI name starts with. */
  public static String plain(String name) {
    return name.substring(name.indexOf('=') + 1);
  }

  /**
   * The batch jobs that its variables say it was started by. Only root can start it, or set them.
   */
  public List<JobId> startedBy(List<SchedulerNames> schedulers) {
    return schedulers.stream()
        .flatMap(
            scheduler ->
                Optional.ofNullable(scheduler.jobVariable())
                    .flatMap(this::variable)
                    .map(scheduler::job)
                    .stream())
        .toList();
  }

  /** What a bundle keeps of an OCI runtime's config.json, besides its annotations. */
  public static ObjectNode usedOfSpec(JsonNode spec, List<SchedulerNames> schedulers, Mps mps) {
    ObjectNode kept = Json.only(spec);
    kept.putObject("process").set("env", usedVariables(spec.at("/process/env"), schedulers));
    if (isSysAdmin(spec)) {
      kept.withArray("/process/capabilities/bounding").add(SYS_ADMIN);
    }
    if (isHooked(spec)) {
      kept.withArray("/hooks/prestart").addObject().put("path", "nvidia");
    }
    ObjectNode linux = kept.putObject("linux");
    linux.set("devices", PassedNode.used(spec.at("/linux/devices")));
    ArrayNode mounts = kept.putArray("mounts");
    for (JsonNode mount : spec.path("mounts")) {
      if (isRequest(mount)) {
        mounts.add(Json.only(mount, "source", "destination"));
      } else if (mps.exposedBy(mount.path("source").asText()).isPresent()) {
        mounts.add(Json.only(mount, "source"));
      }
    }
    linux.set("resources", Json.only(spec.at("/linux/resources"), "devices"));
    return kept;
  }

  /** The few variables that choose GPUs or name a job. */
  public static JsonNode usedVariables(JsonNode environment, List<SchedulerNames> schedulers) {
    List<String> used = new ArrayList<>(FRACTION);
    used.addAll(List.of(VISIBLE, CAPABILITIES, "NVIDIA_REQUIRE_CUDA", "CUDA_VERSION"));
    schedulers.forEach(each -> Optional.ofNullable(each.jobVariable()).ifPresent(used::add));
    return Json.array(
        environment
            .valueStream()
            .filter(
                entry -> used.stream().anyMatch(name -> entry.asText().startsWith(name + "="))));
  }

  /** The GPUs that its runtime knows of. */
  public List<Gpu> passed(Inventory inventory) {
    return PassedNode.gpus(nodes, inventory).stream().flatMap(List::stream).toList();
  }

  /** An index or a UUID, as opposed to "all", a CDI name or a directory. */
  public static boolean isGpuName(String name) {
    return name.matches("\\d+(:\\d+)?|(GPU|MIG)-[\\w/-]+");
  }

  /** The GPUs that the variable singles out; none unless each of its names is known. */
  public List<Gpu> namedByVariable(JobId job, NodeView view) {
    List<List<Gpu>> named =
        Words.split(visibleDevices().orElse(""), ',').stream()
            .map(ContainerSpec::plain)
            .map(name -> isGpuName(name) ? GpuNames.named(name, job, view) : List.<Gpu>of())
            .toList();
    return named.contains(List.<Gpu>of())
        ? List.of()
        : named.stream().flatMap(List::stream).distinct().toList();
  }

  /** One that is passed a shared node is meant to compute, unless its image says otherwise. */
  public boolean needsSharedNodes(Inventory inventory) {
    return variable(CAPABILITIES).filter(list -> !list.matches("|.*(compute|all).*")).isEmpty()
        && inventory.nodes().stream()
            .filter(node -> node.role() == DeviceNode.Role.SHARED)
            .anyMatch(node -> nodes.stream().anyMatch(passed -> passed.means(node)));
  }

  /** The GPUs with a node that the rule lets it open. */
  static List<Gpu> openedBy(DeviceRule rule, Inventory inventory) {
    Predicate<DeviceNode> fits =
        node ->
            Access.OPENS.stream()
                .anyMatch(
                    way ->
                        DeviceRule.deciding(List.of(rule), 'c', node.major(), node.minor(), way)
                            .isPresent());
    return inventory.gpusWhere(
        gpu -> gpu.nodes().stream().flatMap(path -> inventory.node(path).stream()).anyMatch(fits));
  }

  /** Whether it asks for GPUs itself, whatever it is given. */
  public boolean helpsItself() {
    return privileged || visibleDevices().isPresent() || !mountRequests.isEmpty();
  }
}
