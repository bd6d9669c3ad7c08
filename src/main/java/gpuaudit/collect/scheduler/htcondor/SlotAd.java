package gpuaudit.collect.scheduler.htcondor;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.text.Words;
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
  /** What a bundle keeps of the ads, which also have the jobs' owners and the pool's addresses. */
  static final Excerpt EXCERPT =
      Excerpt.ofJson(
          (ads, aliases) ->
              Json.array(
                  Json.items(ads).filter(ad -> ad.has("State")).map(ad -> used(ad, aliases))));

  private static JsonNode used(JsonNode ad, Aliases aliases) {
    ObjectNode kept =
        Json.only(
            ad, "Name", "Machine", "JobId", "State", "Activity", "AssignedGPUs", "CondorVersion");
    ad.properties().stream()
        .filter(
            field ->
                field.getKey().startsWith("GPUs_")
                    && field.getValue().toString().contains("DeviceUuid"))
        .forEach(field -> kept.put(field.getKey(), "DeviceUuid"));
    Json.rename(kept, "Name", name -> name.replaceFirst("@.*", ""));
    return Json.rename(kept, "Machine", machine -> aliases.of(Aliases.Kind.HOST, machine));
  }

  static List<SlotAd> parse(String json) throws IOException {
    return Json.items(Json.parse(json, "condor_status"))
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
