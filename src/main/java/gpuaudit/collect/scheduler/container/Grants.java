package gpuaudit.collect.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.evidence.Access;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.DeviceRule;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.evidence.Inventory;
import gpuaudit.evidence.Job;
import gpuaudit.evidence.JobId;
import gpuaudit.host.Json;
import gpuaudit.snapshot.SchedulerNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * How a container was set up, as far as that can open GPUs beyond its allocation. Pure.
 *
 * @param wildcards device rules that fit whole classes of device
 * @param environment NAME=VALUE, as the engine recorded it
 */
record Grants(boolean privileged, List<DeviceRule> wildcards, List<String> environment) {
  private static final String VISIBLE = "NVIDIA_VISIBLE_DEVICES";

  /** From an OCI runtime's config.json. */
  static Grants ofSpec(JsonNode spec) {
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
    return new Grants(
        rules.contains(DeviceRule.parse("a *:* rwm")), rules, Json.texts(spec.at("/process/env")));
  }

  /** Leaves out what is no rule, which the kernel would not have taken either. */
  static List<DeviceRule> parse(Stream<String> lines) {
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
  Optional<String> visibleDevices() {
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
  List<JobId> startedBy(List<SchedulerNames> schedulers) {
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
  static ObjectNode usedOfSpec(JsonNode spec, List<SchedulerNames> schedulers) {
    ObjectNode kept = Json.only(spec);
    kept.putObject("process").set("env", usedVariables(spec.at("/process/env"), schedulers));
    ObjectNode linux = kept.putObject("linux");
    linux.set(
        "devices",
        Json.array(
            Json.items(spec.at("/linux/devices"))
                .map(device -> Json.only(device, "type", "major", "minor"))));
    linux.set("resources", Json.only(spec.at("/linux/resources"), "devices"));
    return kept;
  }

  /** The few variables that choose GPUs or name a job. */
  static JsonNode usedVariables(JsonNode environment, List<SchedulerNames> schedulers) {
    List<String> used =
        Stream.concat(
                Stream.of(VISIBLE, "NVIDIA_REQUIRE_CUDA", "CUDA_VERSION"),
                schedulers.stream()
                    .flatMap(scheduler -> Stream.ofNullable(scheduler.jobVariable())))
            .toList();
    return Json.array(
        Json.items(environment)
            .filter(
                entry -> used.stream().anyMatch(name -> entry.asText().startsWith(name + "="))));
  }

  List<Diagnosis> diagnoses(Job job, Container container, Inventory inventory) {
    List<Diagnosis> found = new ArrayList<>();
    if (privileged) {
      found.add(
          about(
              job,
              Diagnosis.Symptom.ANY_LEAK,
              Cause.CONTAINER_PRIVILEGED,
              List.of(),
              "It is privileged, which opens every device.",
              "Run it unprivileged, and request only the devices that it needs."));
    }
    for (DeviceRule rule : wildcards) {
      List<GpuId> gpus =
          inventory.gpus().stream()
              .filter(
                  gpu ->
                      gpu.nodes().stream()
                          .flatMap(path -> inventory.node(path).stream())
                          .anyMatch(
                              node ->
                                  Access.OPENS.stream()
                                      .anyMatch(
                                          way ->
                                              DeviceRule.deciding(
                                                      List.of(rule),
                                                      'c',
                                                      node.major(),
                                                      node.minor(),
                                                      way)
                                                  .isPresent())))
              .map(Gpu::id)
              .toList();
      if (!gpus.isEmpty()) {
        found.add(
            about(
                job,
                Diagnosis.Symptom.ANY_LEAK,
                Cause.CONTAINER_DEVICE_RULE,
                gpus,
                "It has the device rule \""
                    + rule.pattern()
                    + "\", and can make any node that the rule fits.",
                "Drop --device-cgroup-rule '"
                    + rule.pattern()
                    + "', and request the GPUs with --gpus or --device."));
      }
    }
    visibleDevices()
        .ifPresent(
            value ->
                found.add(
                    about(
                        job,
                        Diagnosis.Symptom.ANY_LEAK,
                        Cause.VISIBLE_DEVICES_VARIABLE,
                        List.of(),
                        "NVIDIA's runtime grants what "
                            + VISIBLE
                            + " names, and the image or the pod has set it.",
                        "Set accept-nvidia-visible-devices-envvar-when-unprivileged = false in"
                            + " /etc/nvidia-container-runtime/config.toml, and move the device"
                            + " plugin to DEVICE_LIST_STRATEGY=volume-mounts or to CDI.")));
    if (container.bySystemd()) {
      found.add(
          about(
              job,
              Diagnosis.Symptom.LOCKED_OUT,
              Cause.LOST_ON_DAEMON_RELOAD,
              List.of(),
              "systemd owns its cgroup, and `systemctl daemon-reload` drops the devices that a hook"
                  + " added.",
              "Restart the container. To keep it from recurring, pass GPUs through CDI, and run"
                  + " `nvidia-ctk system create-dev-char-symlinks --create-all`."));
    }
    return found;
  }

  private static Diagnosis about(
      Job job,
      Diagnosis.Symptom symptom,
      Cause cause,
      List<GpuId> gpus,
      String message,
      String fix) {
    return new Diagnosis(
        job.scheduler(),
        Diagnosis.Kind.EXPLANATION,
        symptom,
        cause,
        gpus,
        List.of(job.id()),
        message,
        fix);
  }
}
