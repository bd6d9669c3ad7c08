package gpuaudit.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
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
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * How a container was set up, as far as that can open GPUs beyond its allocation. Pure.
 *
 * @param wildcards device rules that fit whole classes of device
 * @param environment NAME=VALUE, as the engine recorded it
 * @param nodes those that it was passed on purpose, and not for being privileged
 * @param mounts the host's paths that it has mounted
 */
public record Grants(
    boolean privileged,
    List<DeviceRule> wildcards,
    List<String> environment,
    List<PassedNode> nodes,
    List<String> mounts) {
  public static final String VISIBLE = "NVIDIA_VISIBLE_DEVICES";

  private static final String CAPABILITIES = "NVIDIA_DRIVER_CAPABILITIES";

  /** From an OCI runtime's config.json. */
  public static Grants ofSpec(JsonNode spec) {
    List<JsonNode> allowed =
        Json.items(spec.at("/linux/resources/devices"))
            .filter(rule -> rule.path("allow").asBoolean())
            .toList();
    Function<JsonNode, String> number = value -> value.asLong(-1) < 0 ? "*" : value.asText();
    List<DeviceRule> rules =
        parse(
            allowed.stream()
                .filter(rule -> rule.path("minor").asLong(-1) < 0)
                .map(
                    rule ->
                        rule.path("type").asText("a")
                            + " "
                            + number.apply(rule.path("major"))
                            + ":* "
                            + rule.path("access").asText("rwm")));
    boolean privileged = rules.contains(DeviceRule.parse("a *:* rwm"));
    // A privileged container has every node of the host, but a rule only for one that it requested.
    JsonNode nodes =
        privileged
            ? Json.array(allowed.stream().filter(rule -> rule.path("minor").asLong(-1) >= 0))
            : spec.at("/linux/devices");
    return new Grants(
        privileged,
        rules,
        Json.texts(spec.at("/process/env")),
        PassedNode.listed(nodes),
        Json.items(spec.path("mounts")).map(mount -> mount.path("source").asText()).toList());
  }

  /** Leaves out what is no rule, which the kernel would not have taken either. */
  public static List<DeviceRule> parse(Stream<String> lines) {
    return lines
        .filter(line -> line.matches("[abc] (\\*|\\d{1,9}):(\\*|\\d{1,9}) [rwm]{1,3}"))
        .map(DeviceRule::parse)
        .toList();
  }

  Optional<String> variable(String name) {
    return environment.stream()
        .filter(entry -> entry.startsWith(name + "="))
        .map(entry -> entry.substring(name.length() + 1))
        .reduce((first, last) -> last);
  }

  /**
   * NVIDIA's runtime grants whatever this names. It is never an allocation: any image can set it.
   */
  public Optional<String> visibleDevices() {
    return variable(VISIBLE)
        .filter(value -> !value.matches("|void|none"))
        .or(
            () ->
                variable(VISIBLE).isEmpty() && variable("NVIDIA_REQUIRE_CUDA").isEmpty()
                    ? variable("CUDA_VERSION").map(legacy -> "all")
                    : Optional.empty());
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
    ObjectNode linux = kept.putObject("linux");
    linux.set("devices", PassedNode.used(spec.at("/linux/devices")));
    kept.set(
        "mounts",
        Json.array(
            Json.items(spec.path("mounts"))
                .filter(mount -> mps.exposedBy(mount.path("source").asText()).isPresent())
                .map(mount -> Json.only(mount, "source"))));
    linux.set("resources", Json.only(spec.at("/linux/resources"), "devices"));
    return kept;
  }

  /** The few variables that choose GPUs or name a job. */
  public static JsonNode usedVariables(JsonNode environment, List<SchedulerNames> schedulers) {
    List<String> used =
        Stream.concat(
                Stream.of(VISIBLE, CAPABILITIES, "NVIDIA_REQUIRE_CUDA", "CUDA_VERSION"),
                schedulers.stream()
                    .flatMap(scheduler -> Stream.ofNullable(scheduler.jobVariable())))
            .toList();
    return Json.array(
        Json.items(environment)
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
    return inventory.gpus().stream()
        .filter(
            gpu ->
                gpu.nodes().stream().flatMap(path -> inventory.node(path).stream()).anyMatch(fits))
        .toList();
  }

  /** Whether it asks for GPUs itself, whatever it is given. */
  public boolean helpsItself() {
    return privileged || visibleDevices().isPresent();
  }
}
