package gpuaudit.host;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Reads other programs' JSON as a tree. */
public final class Json {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private Json() {}

  public static JsonNode read(Host host, Path file, Excerpt excerpt) throws IOException {
    return parse(host.text(file, excerpt), file.toString());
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

  public static List<String> texts(JsonNode array) {
    return array.valueStream().map(JsonNode::asText).toList();
  }

  /** An object with only these of another's fields, for an {@link Excerpt}. */
  public static ObjectNode only(JsonNode object, String... fields) {
    ObjectNode kept = MAPPER.createObjectNode();
    Stream.of(fields).filter(object::has).forEach(field -> kept.set(field, object.get(field)));
    return kept;
  }

  public static ArrayNode array(Stream<? extends JsonNode> items) {
    return MAPPER.createArrayNode().addAll(items.toList());
  }

  /** Replaces the name in one field of an object, if it has that field. */
  public static ObjectNode rename(ObjectNode object, String field, UnaryOperator<String> alias) {
    return object.has(field) ? object.put(field, alias.apply(object.get(field).asText())) : object;
  }
}
