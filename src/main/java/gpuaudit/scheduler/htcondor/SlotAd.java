package gpuaudit.scheduler.htcondor;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Json;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What the startd says of one slot.
 *
 * @param name without its "@host"
 * @param job empty if it runs none
 * @param since when it began its activity, in seconds since the epoch; 0 if it does not say
 * @param count how many GPUs it has; more than {@code gpus} if the site gives them no ids
 * @param described each of its GPUs has a property ad, by which the starter knows what not to hide
 */
public record SlotAd(
    String name,
    String machine,
    String job,
    String state,
    String activity,
    long since,
    List<String> gpus,
    int count,
    boolean described,
    String version) {
  /** No slot has more, and a garbled count must not fill the memory. */
  private static final int MOST_GPUS = 1024;

  /** What a bundle keeps of the ads, which also have the jobs' owners and the pool's addresses. */
  static final Excerpt EXCERPT =
      Excerpt.ofJson(
          (ads, aliases) ->
              Json.array(
                  ads.valueStream().filter(ad -> ad.has("State")).map(ad -> used(ad, aliases))));

  private static JsonNode used(JsonNode ad, Aliases aliases) {
    ObjectNode kept =
        Json.only(
            ad,
            "Name",
            "Machine",
            "JobId",
            "State",
            "Activity",
            "EnteredCurrentActivity",
            "CondorVersion");
    Stream.of("AssignedGPUs", "GPUs")
        .filter(name -> !attribute(ad, name).isMissingNode())
        .forEach(name -> kept.set(name, attribute(ad, name)));
    ad.properties().stream()
        .filter(
            field ->
                field.getKey().regionMatches(true, 0, "GPUs_", 0, 5)
                    && field.getValue().toString().contains("DeviceUuid"))
        .forEach(field -> kept.put(field.getKey(), "DeviceUuid"));
    Json.rename(kept, "Name", name -> name.replaceFirst("@.*", ""));
    return Json.rename(kept, "Machine", machine -> aliases.of(Aliases.Kind.HOST, machine));
  }

  public static List<SlotAd> parse(String json) throws IOException {
    return Json.parse(json, "condor_status")
        .valueStream()
        .filter(ad -> ad.has("State"))
        .map(SlotAd::of)
        .toList();
  }

  private static SlotAd of(JsonNode ad) {
    JsonNode assigned = attribute(ad, "AssignedGPUs");
    List<String> gpus =
        assigned.isArray()
            ? Json.texts(assigned)
            : Words.split(assigned.asText("").replace(' ', ','), ',');
    Predicate<String> described =
        gpu -> attribute(ad, "GPUs_" + gpu.replace('-', '_')).toString().contains("DeviceUuid");
    return new SlotAd(
        ad.path("Name").asText().replaceFirst("@.*", ""),
        ad.path("Machine").asText(),
        ad.path("JobId").asText(""),
        ad.path("State").asText(),
        ad.path("Activity").asText(),
        ad.path("EnteredCurrentActivity").asLong(),
        gpus,
        Math.max(gpus.size(), Math.min(attribute(ad, "GPUs").asInt(), MOST_GPUS)),
        gpus.stream().allMatch(described),
        ad.path("CondorVersion").asText().replaceFirst("^\\D*([\\d.]+).*", "$1"));
  }

  /** A resource is spelled as in the site's configuration, and to HTCondor case means nothing. */
  private static JsonNode attribute(JsonNode ad, String name) {
    return ad.has(name)
        ? ad.path(name)
        : ad.propertyStream()
            .filter(field -> field.getKey().equalsIgnoreCase(name))
            .map(Map.Entry::getValue)
            .findFirst()
            .orElse(MissingNode.getInstance());
  }

  /** Whether what a starter runs here is known to have this slot's GPUs. */
  boolean hasWork() {
    return job.isEmpty() ? state.equals("Backfill") : isActive() || isBetweenJobs();
  }

  boolean isBetweenJobs() {
    return activity.matches("Idle|Vacating|Killing|Cleaning");
  }

  boolean isActive() {
    return !job.isEmpty() && activity.matches("Busy|Suspended|Retiring");
  }

  /** Old releases say CUDA0 for the first GPU. */
  public static String gpuName(String assigned) {
    return assigned.replaceFirst("^(CUDA|OCL)(?=\\d+$)", "");
  }
}
