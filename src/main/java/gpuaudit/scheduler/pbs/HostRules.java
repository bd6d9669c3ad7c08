package gpuaudit.scheduler.pbs;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.host.Json;
import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Whether a section of the cgroups hook's configuration applies to this node, by the steps of
 * pbs_cgroups.PY. Pure.
 *
 * @param host the MoM's name for itself
 * @param vntype empty if the node has none
 */
record HostRules(String host, String vntype) {
  private static final List<String> HOST_LISTS =
      List.of("exclude_hosts", "include_hosts", "run_only_on_hosts");
  private static final Pattern CONDITION =
      Pattern.compile("(?is)\\s*(host|vntype)( not)? in\\s*:(.*)");

  /** The key that switches the section off here, if one does. */
  Optional<String> disabledBy(JsonNode section, boolean byDefault) {
    JsonNode value = section.path("enabled");
    Matcher condition = CONDITION.matcher(value.asText());
    boolean isBoolean = value.isMissingNode() || value.isBoolean() || condition.matches();
    boolean on;
    if (isBoolean) {
      on = value.isTextual() ? holds(condition) : value.asBoolean(byDefault);
    } else {
      // To Python the text "false" is true. Beside a list, the hook takes any such value for false.
      on =
          Stream.of("exclude_vntypes", "exclude_hosts", "include_hosts")
                  .allMatch(key -> section.path(key).isEmpty())
              && (byDefault || (value.isTextual() ? !value.asText().isEmpty() : value.asBoolean()));
    }
    String key = on ? null : "enabled";
    if (on && any(Json.texts(section.path("exclude_vntypes")), typeName())) {
      key = "exclude_vntypes";
    } else if (on && hasHost(section, "exclude_hosts")) {
      key = "exclude_hosts";
    }
    if (hasHost(section, "include_hosts")) {
      key = null;
    }
    return key == null
            && !section.path("run_only_on_hosts").isEmpty()
            && !hasHost(section, "run_only_on_hosts")
        ? Optional.of("run_only_on_hosts")
        : Optional.ofNullable(key);
  }

  /**
   * What a bundle keeps of a section's rules: of each list of hosts, only whether it has this one.
   */
  ObjectNode used(JsonNode section) {
    ObjectNode kept = Json.only(section, "enabled", "exclude_vntypes");
    for (String key : HOST_LISTS) {
      if (!section.path(key).isEmpty()) {
        kept.putArray(key).add(hasHost(section, key) ? "*" : "-");
      }
    }
    Matcher condition = CONDITION.matcher(section.path("enabled").asText());
    return condition.matches() ? kept.put("enabled", holds(condition)) : kept;
  }

  private boolean holds(Matcher condition) {
    return any(
            Words.split(condition.group(3), ',').stream().map(String::strip).toList(),
            condition.group(1).equalsIgnoreCase("host") ? host : typeName())
        == (condition.group(2) == null);
  }

  private String typeName() {
    return vntype.isEmpty() ? "__UNKNOWN__" : vntype;
  }

  private boolean hasHost(JsonNode section, String key) {
    return any(Json.texts(section.path(key)), host);
  }

  private static boolean any(List<String> patterns, String name) {
    return patterns.stream().anyMatch(pattern -> Glob.fnmatch(pattern, name));
  }
}
