package gpuaudit.scheduler.pbs;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;

/** Reads the cgroups hook's configuration for what it lets through. Pure. */
final class HookConfig {
  private static final String IMPORT =
      "Then import it with `qmgr -c \"import hook pbs_cgroups application/x-config default"
          + " FILE\"`.";

  private static final String ENABLE = "Run `qmgr -c \"set hook pbs_cgroups enabled=true\"`";

  private HookConfig() {}

  /** What a bundle keeps of the file. */
  static Excerpt excerpt(HostRules rules) {
    return Excerpt.ofJson(
        (config, aliases) -> {
          ObjectNode kept = rules.used(config);
          JsonNode devices = config.at("/cgroup/devices");
          kept.putObject("cgroup")
              .set("devices", rules.used(devices).setAll(Json.only(devices, "allow")));
          return kept;
        });
  }

  static Diagnosis missing(String file) {
    return Diagnosis.of(Pbs.NAME, Cause.PBS_DEVICES_OFF)
        .saying(
            "The cgroups hook is not enabled: there is no " + file + ".",
            ENABLE + ", and set cgroup.devices.enabled to true in its configuration.")
        .fault();
  }

  static Diagnosis disabled(String file) {
    return Diagnosis.of(Pbs.NAME, Cause.PBS_DEVICES_OFF)
        .saying("The cgroups hook is not enabled: " + file + " has enabled=false.", ENABLE + ".")
        .fault();
  }

  /** Without the hook a running job has no cgroup, and looks like what a job has left behind. */
  static Diagnosis untracked() {
    return Diagnosis.advice(
        Pbs.NAME,
        Cause.LEFT_OVER,
        "They may be a running job's, which has no cgroup without the cgroups hook. Check with"
            + " `qstat -r` before you end them, and enable the hook on this node.");
  }

  private static Diagnosis off(String file, String section, String key) {
    return Diagnosis.of(Pbs.NAME, Cause.PBS_DEVICES_OFF)
        .saying(
            "The cgroups hook does not confine devices on this node, because of "
                + section
                + key
                + ".",
            switch (key) {
                  case "enabled" -> "Set " + section + key + " to true";
                  case "run_only_on_hosts" -> "Add this host to " + section + key;
                  default -> "Take what matches this node out of " + section + key;
                }
                + " in a copy of "
                + file
                + ". "
                + IMPORT)
        .fault();
  }

  static List<Diagnosis> diagnoses(
      String file, JsonNode config, Inventory inventory, HostRules rules) {
    JsonNode devices = config.at("/cgroup/devices");
    List<Diagnosis> found = new ArrayList<>();
    rules
        .disabledBy(config, true)
        .ifPresent(key -> found.addAll(List.of(off(file, "", key), untracked())));
    rules.disabledBy(devices, false).ifPresent(key -> found.add(off(file, "cgroup.devices.", key)));
    List<JsonNode> opening =
        devices
            .path("allow")
            .valueStream()
            .filter(
                entry -> inventory.gpus().stream().anyMatch(gpu -> opens(entry, gpu, inventory)))
            .toList();
    if (!opening.isEmpty()) {
      List<GpuId> gpus =
          Gpu.ids(
              inventory.gpusWhere(
                  gpu -> opening.stream().anyMatch(entry -> opens(entry, gpu, inventory))));
      found.add(
          Diagnosis.of(Pbs.NAME, Cause.PBS_ALLOW_LIST_OPEN)
              .gpus(gpus)
              .saying(
                  "The hook's allow list has "
                      + Words.list(opening)
                      + ", which opens GPUs to every job.",
                  String.format(
                      "Take %s out of cgroup.devices.allow in a copy of %s, and list the devices"
                          + " that jobs need, such as \"c 1:* rw\", \"c 5:* rw\", \"c 136:* rw\""
                          + " and [\"nvidia-uvm\",\"rwm\"]. %s",
                      Words.list(opening), file, IMPORT))
              .fault());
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
    String line = entry.asText().strip();
    if (entry.isArray()) {
      DeviceNode named = inventory.node("/dev/" + entry.path(0).asText()).orElse(null);
      if (named == null) {
        return false;
      }
      String minor = entry.path(2).asText().equals("*") ? "*" : String.valueOf(named.minor());
      line = "c " + named.major() + ":" + minor + " " + entry.path(1).asText();
    }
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
