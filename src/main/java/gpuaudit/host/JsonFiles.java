package gpuaudit.host;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Reads other programs' JSON as a tree. */
public final class JsonFiles {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private JsonFiles() {}

  public static JsonNode read(Path file) throws IOException {
    return parse(HostFiles.text(file), file.toString());
  }

  /** An object or an array. {@code source} names the text in an error. */
  public static JsonNode parse(String text, String source) throws IOException {
    try {
      JsonNode tree = MAPPER.readTree(text);
      if (!tree.isContainerNode()) {
        throw new IOException(source + ": it holds no JSON object");
      }
      return tree;
    } catch (JsonProcessingException e) {
      throw new IOException(source + ": not valid JSON", e);
    }
  }

  /** An array's items, or an object's values. Anything else, null included, has none. */
  public static Stream<JsonNode> items(JsonNode node) {
    return node.valueStream();
  }

  public static List<String> texts(JsonNode array) {
    return items(array).map(JsonNode::asText).toList();
  }
}
