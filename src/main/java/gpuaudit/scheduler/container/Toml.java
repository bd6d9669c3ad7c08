package gpuaudit.scheduler.container;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.toml.TomlMapper;
import gpuaudit.host.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;

/** Reads the TOML files of container runtimes and of NVIDIA's toolkit. */
public final class Toml {
  private static final TomlMapper MAPPER = new TomlMapper();

  private Toml() {}

  public static JsonNode parse(String text, Path file) throws IOException {
    try {
      return MAPPER.readTree(text);
    } catch (JsonProcessingException e) {
      throw new IOException(file + ": not valid TOML: " + e.getOriginalMessage(), e);
    }
  }

  /** For an excerpt: only these keys, in whatever tables they are. */
  public static String only(String text, Set<String> keys) {
    try {
      ObjectNode kept = pruned(MAPPER.readTree(text), keys);
      return kept.isEmpty() ? "" : MAPPER.writeValueAsString(kept);
    } catch (JsonProcessingException e) {
      return "nvidia: not TOML";
    }
  }

  private static ObjectNode pruned(JsonNode table, Set<String> keys) {
    ObjectNode kept = Json.only(table);
    table.forEachEntry(
        (key, value) -> {
          JsonNode used = keys.contains(key) ? value : pruned(value, keys);
          if (keys.contains(key) || !used.isEmpty()) {
            kept.set(key, used);
          }
        });
    return kept;
  }
}
