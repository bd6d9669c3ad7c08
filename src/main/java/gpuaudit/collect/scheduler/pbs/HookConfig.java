package gpuaudit.collect.scheduler.pbs;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import gpuaudit.evidence.Access;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.DeviceRule;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.evidence.Inventory;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Reads the cgroups hook's configuration for what it lets through. Pure. */
final class HookConfig {
  private static final String IMPORT =
      "Then import it with `qmgr -c \"import hook pbs_cgroups application/x-config default"
          + " FILE\"`.";

  /** What a bundle keeps of the file. */
  static final Excerpt EXCERPT =
      Excerpt.ofJson(
          (config, aliases) -> {
            ObjectNode kept =
                withHosts(Json.only(config, "run_only_on_hosts", "exclude_hosts"), aliases);
            kept.putObject("cgroup")
                .set(
                    "devices",
                    withHosts(
                        Json.only(
                            config.at("/cgroup/devices"), "enabled", "allow", "exclude_hosts"),
                        aliases));
            return kept;
          });

  private HookConfig() {}

  private static ObjectNode withHosts(ObjectNode part, Aliases aliases) {
    Stream.of("run_only_on_hosts", "exclude_hosts")
        .filter(part::has)
        .forEach(
            field ->
                part.set(
                    field,
                    Json.array(
                        Json.texts(part.get(field)).stream()
                            .map(host -> TextNode.valueOf(aliases.of(Aliases.Kind.HOST, host))))));
    return part;
  }

  static Diagnosis missing(String file) {
    return Diagnosis.fault(
        Pbs.NAME,
        Cause.PBS_DEVICES_OFF,
        List.of(),
        "The cgroups hook is not enabled: there is no " + file + ".",
        "Run `qmgr -c \"set hook pbs_cgroups enabled=true\"`, and set cgroup.devices.enabled to"
            + " true in its configuration.");
  }

  static List<Diagnosis> diagnoses(String file, JsonNode config, Inventory inventory, String host) {
    JsonNode devices = config.path("cgroup").path("devices");
    List<String> only = Json.texts(config.path("run_only_on_hosts"));
    boolean excluded =
        Stream.of(config, devices)
                .anyMatch(part -> Json.texts(part.path("exclude_hosts")).contains(host))
            || (!only.isEmpty() && !only.contains(host));
    List<Diagnosis> found = new ArrayList<>();
    // The value may also be a condition on the host, which only the hook can evaluate.
    if (excluded || devices.path("enabled").asText("false").equals("false")) {
      found.add(
          Diagnosis.fault(
              Pbs.NAME,
              Cause.PBS_DEVICES_OFF,
              List.of(),
              "The cgroups hook does not confine devices on this node.",
              "Set cgroup.devices.enabled to true in a copy of "
                  + file
                  + ", and exclude this host nowhere in it. "
                  + IMPORT));
    }
    List<JsonNode> opening =
        Json.items(devices.path("allow"))
            .filter(
                entry -> inventory.gpus().stream().anyMatch(gpu -> opens(entry, gpu, inventory)))
            .toList();
    if (!opening.isEmpty()) {
      List<GpuId> gpus =
          inventory.gpus().stream()
              .filter(gpu -> opening.stream().anyMatch(entry -> opens(entry, gpu, inventory)))
              .map(Gpu::id)
              .toList();
      found.add(
          Diagnosis.fault(
              Pbs.NAME,
              Cause.PBS_ALLOW_LIST_OPEN,
              gpus,
              "The hook's allow list has "
                  + Words.list(opening)
                  + ", which opens GPUs to every job.",
              "Take "
                  + Words.list(opening)
                  + " out of cgroup.devices.allow in a copy of "
                  + file
                  + ", and list the devices that jobs need, such as \"c 1:* rw\", \"c 5:* rw\", \"c"
                  + " 136:* rw\" and [\"nvidia-uvm\",\"rwm\"]. "
                  + IMPORT));
    }
    found.add(
        Diagnosis.notApplied(
            Pbs.NAME,
            "The hook is set to confine devices, yet nothing denies this job a GPU.",
            "Requeue the job if it is older than the hook's configuration. Otherwise look for the"
                + " hook's errors in the MoM's log."));
    return found;
  }

  /**
   * An entry is a line of devices.allow, or [name under /dev, access], with "*" for every minor.
   */
  private static boolean opens(JsonNode entry, Gpu gpu, Inventory inventory) {
    String line =
        entry.isArray()
            ? inventory
                .node("/dev/" + entry.path(0).asText())
                .map(
                    node ->
                        "c "
                            + node.major()
                            + ":"
                            + (entry.path(2).asText().equals("*") ? "*" : node.minor())
                            + " "
                            + entry.path(1).asText())
                .orElse("")
            : entry.asText().strip();
    DeviceNode node = inventory.node(gpu.ownNode()).orElseThrow();
    try {
      List<DeviceRule> rule = List.of(DeviceRule.parse(line.equals("a") ? "a *:* rwm" : line));
      return Access.OPENS.stream()
          .anyMatch(
              way -> DeviceRule.deciding(rule, 'c', node.major(), node.minor(), way).isPresent());
    } catch (IllegalArgumentException aboutAnotherDevice) {
      return false;
    }
  }
}
