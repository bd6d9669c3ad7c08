package gpuaudit.scheduler.pbs;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.JsonFiles;
import gpuaudit.model.Access;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.DeviceRule;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Gpu;
import gpuaudit.model.Inventory;
import gpuaudit.model.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Reads the cgroups hook's configuration for what it lets through. Pure. */
final class HookConfig {
  private static final String IMPORT =
      "Then import it with `qmgr -c \"import hook pbs_cgroups application/x-config default"
          + " FILE\"`.";

  private HookConfig() {}

  static Diagnosis missing(String file) {
    return Diagnosis.fault(
        Pbs.NAME,
        "pbs-devices-off",
        List.of(),
        "The cgroups hook is not enabled: there is no " + file + ".",
        "Run `qmgr -c \"set hook pbs_cgroups enabled=true\"`, and set cgroup.devices.enabled to"
            + " true in its configuration.");
  }

  static List<Diagnosis> diagnoses(String file, JsonNode config, Inventory inventory, String host) {
    JsonNode devices = config.path("cgroup").path("devices");
    List<String> only = JsonFiles.texts(config.path("run_only_on_hosts"));
    boolean excluded =
        Stream.of(config, devices)
                .anyMatch(part -> JsonFiles.texts(part.path("exclude_hosts")).contains(host))
            || (!only.isEmpty() && !only.contains(host));
    List<Diagnosis> found = new ArrayList<>();
    // The value may also be a condition on the host, which only the hook can evaluate.
    if (excluded || devices.path("enabled").asText("false").equals("false")) {
      found.add(
          Diagnosis.fault(
              Pbs.NAME,
              "pbs-devices-off",
              List.of(),
              "The cgroups hook does not confine devices on this node.",
              "Set cgroup.devices.enabled to true in a copy of "
                  + file
                  + ", and exclude this host nowhere in it. "
                  + IMPORT));
    }
    List<JsonNode> opening =
        JsonFiles.items(devices.path("allow"))
            .filter(
                entry -> inventory.gpus().stream().anyMatch(gpu -> opens(entry, gpu, inventory)))
            .toList();
    if (!opening.isEmpty()) {
      List<String> gpus =
          inventory.gpus().stream()
              .filter(gpu -> opening.stream().anyMatch(entry -> opens(entry, gpu, inventory)))
              .map(Gpu::id)
              .toList();
      found.add(
          Diagnosis.fault(
              Pbs.NAME,
              "pbs-allow-list-open",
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
