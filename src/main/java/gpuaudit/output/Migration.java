package gpuaudit.output;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.model.evidence.Edit;
import gpuaudit.model.evidence.Note;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Fills in the optional fields that a saved report lacks, before it is bound to records. The texts
 * here are those that the first release wrote, so they never change.
 */
public final class Migration {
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
    List<JsonNode> edits = new ArrayList<>();
    for (JsonNode diagnosis : report.path("evidence").path("diagnoses")) {
      addSteps(diagnosis, List.of(diagnosis.path("edits")));
      edits.add(diagnosis.path("edits"));
    }
    report.path("findings").forEach(finding -> addSteps(finding, edits));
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
      return text.startsWith("The waiver")
          ? Note.Kind.IDLE_WAIVER
          : text.startsWith("Not tested: ") ? Note.Kind.NOT_TESTED : Note.Kind.REMARK;
    }
    return Stream.of(Note.Kind.values())
        .filter(kind -> kind.toString().equals(saved.asText()))
        .findFirst()
        .orElse(Note.Kind.REMARK);
  }

  /** 0.1.0 saved a fix only as text. This finds the edits in it, or else a job's or node's name. */
  public static void addSteps(JsonNode saved, List<JsonNode> candidates) {
    if (!(saved instanceof ObjectNode holder) || holder.has("steps")) {
      return;
    }
    String fix = holder.path("fix").asText();
    for (JsonNode edits : candidates) {
      String words = inWords(edits);
      int at =
          words.isEmpty()
              ? -1
              : fix.toLowerCase(Locale.ROOT).indexOf(words.toLowerCase(Locale.ROOT));
      if (at >= 0 && at + words.length() <= fix.length()) {
        step(holder, fix, at, at + words.length()).set("edits", edits);
        return;
      }
    }
    Matcher name = OWN_NAME.matcher(fix);
    if (name.find()) {
      step(holder, fix, name.start(1), name.end(1)).put("name", name.group(1));
    }
  }

  private static ObjectNode step(ObjectNode holder, String fix, int start, int end) {
    return holder
        .putArray("steps")
        .addObject()
        .put("words", fix.substring(0, start))
        .put("rest", fix.substring(end));
  }

  private static String inWords(JsonNode saved) {
    try {
      List<Edit> edits = new ArrayList<>();
      for (JsonNode edit : saved) {
        edits.add(JsonReport.bind(edit, Edit.class));
      }
      return Edit.inWords(edits);
    } catch (IOException | IllegalArgumentException damaged) {
      return "";
    }
  }
}
