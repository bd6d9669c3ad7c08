package gpuaudit.output;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.model.evidence.Note;
import gpuaudit.text.Words;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Fills in the optional fields that a saved report lacks, before it is bound to records. The texts
 * here are those that the first release wrote, so they never change.
 */
final class Migration {
  private static final Map<String, String> TITLES =
      Map.of(
          "declared",
          "declared allocations",
          "htcondor",
          "HTCondor",
          "gridengine",
          "Grid Engine",
          "pbs",
          "OpenPBS");
  private static final Set<String> SEEN_ONLY_WITH_A_JOB = Set.of("declared", "podman");
  private static final Pattern OWN_NAME = Pattern.compile("(?:show job |NodeName=)([^\\s`]+)");

  private Migration() {}

  /** Changes the tree in place. What is damaged stays as it is, for binding to refuse. */
  static JsonNode ofNode(JsonNode report) {
    if (report.path("evidence") instanceof ObjectNode evidence) {
      evidence.putIfAbsent("processes", evidence.arrayNode());
    }
    for (JsonNode each : report.path("evidence").path("jobs")) {
      if (each instanceof ObjectNode job) {
        job.putIfAbsent("aliases", job.arrayNode());
      }
    }
    for (JsonNode each : report.path("evidence").path("diagnoses")) {
      if (each instanceof ObjectNode diagnosis) {
        diagnosis.putIfAbsent("edits", diagnosis.arrayNode());
      }
    }
    for (JsonNode each : report.path("evidence").path("schedulers")) {
      if (each instanceof ObjectNode scheduler) {
        String name = scheduler.path("name").asText();
        scheduler.putIfAbsent(
            "title", scheduler.textNode(TITLES.getOrDefault(name, Words.capital(name))));
        scheduler.putIfAbsent(
            "seenWhenIdle", scheduler.booleanNode(!SEEN_ONLY_WITH_A_JOB.contains(name)));
      }
    }
    if (report.path("notes") instanceof ArrayNode notes) {
      for (int i = 0; i < notes.size(); i++) {
        JsonNode text = notes.get(i);
        Note.Kind kind = kindOf(text.asText(), report.path("noteKinds").path(i));
        notes.set(i, notes.objectNode().put("kind", kind.toString()).set("text", text));
      }
    }
    return report;
  }

  /** A kind that only a later release has is a remark here. */
  private static Note.Kind kindOf(String text, JsonNode saved) {
    if (saved.isMissingNode()) {
      return text.startsWith("The waiver") ? Note.Kind.IDLE_WAIVER : Note.Kind.REMARK;
    }
    return Stream.of(Note.Kind.values())
        .filter(kind -> kind.toString().equals(saved.asText()))
        .findFirst()
        .orElse(Note.Kind.REMARK);
  }

  static JsonNode ofFleet(JsonNode fleet) {
    for (JsonNode node : fleet.path("nodes")) {
      for (JsonNode each : node.path("causes")) {
        Matcher name = OWN_NAME.matcher(each.path("fix").asText());
        if (each instanceof ObjectNode cause && !cause.has("ownNames") && name.find()) {
          cause.putArray("ownNames").add(name.group(1));
        }
      }
    }
    return fleet;
  }
}
