package gpuaudit.scheduler.htcondor;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.JsonFiles;
import gpuaudit.model.Words;
import java.io.IOException;
import java.util.List;

/**
 * What the startd says of one slot.
 *
 * @param name without its "@host"
 * @param job empty if it runs none
 * @param described each of its GPUs has a property ad, by which the starter knows what not to hide
 */
record SlotAd(
    String name,
    String machine,
    String job,
    String state,
    String activity,
    List<String> gpus,
    boolean described,
    String version) {
  static List<SlotAd> parse(String json) throws IOException {
    return JsonFiles.items(JsonFiles.parse(json, "condor_status"))
        .filter(ad -> ad.has("State"))
        .map(SlotAd::of)
        .toList();
  }

  private static SlotAd of(JsonNode ad) {
    List<String> gpus = Words.split(ad.path("AssignedGPUs").asText("").replace(' ', ','), ',');
    return new SlotAd(
        ad.path("Name").asText().replaceFirst("@.*", ""),
        ad.path("Machine").asText(),
        ad.path("JobId").asText(""),
        ad.path("State").asText(),
        ad.path("Activity").asText(),
        gpus,
        gpus.stream()
            .allMatch(
                gpu -> ad.path("GPUs_" + gpu.replace('-', '_')).toString().contains("DeviceUuid")),
        ad.path("CondorVersion").asText().replaceFirst("^\\D*([\\d.]+).*", "$1"));
  }

  boolean isActive() {
    return !job.isEmpty() && activity.matches("Busy|Suspended|Retiring");
  }

  /** Old releases say CUDA0 for the first GPU. */
  static String gpuName(String assigned) {
    return assigned.replaceFirst("^(CUDA|OCL)(?=\\d+$)", "");
  }
}
