package gpuaudit.host.bundle;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import gpuaudit.host.Json;
import gpuaudit.model.Records;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The files of a bundle as text: a manifest, and for each pass a sorted line for each answer. */
final class BundleJson {
  /** In one line. The longest is the list of pids. Without a limit, a line could fill the heap. */
  private static final int TOKEN_LIMIT = 1_000_000;

  private static final ObjectMapper MAPPER =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder().maxTokenCount(TOKEN_LIMIT).build())
                  .build())
          .addModule(new JavaTimeModule())
          .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .enable(SerializationFeature.WRITE_ENUMS_USING_TO_STRING)
          .enable(
              DeserializationFeature.READ_ENUMS_USING_TO_STRING,
              DeserializationFeature.FAIL_ON_TRAILING_TOKENS,
              DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .disable(MapperFeature.AUTO_DETECT_IS_GETTERS)
          .defaultPropertyInclusion(
              JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, JsonInclude.Include.ALWAYS))
          .build();

  private BundleJson() {}

  static String manifest(Bundle.Manifest manifest, UnaryOperator<String> edit) {
    ObjectNode tree = MAPPER.valueToTree(manifest);
    tree.set("settings", edited(tree.path("settings"), edit));
    return tree.toPrettyString() + "\n";
  }

  static Set<String> lines(Transcript transcript, UnaryOperator<String> edit) {
    Set<String> lines = new LinkedHashSet<>();
    transcript.answers().forEach((question, answer) -> lines.add(line(question, answer, edit)));
    return lines;
  }

  private static String line(
      Question<?> question, Transcript.Recorded answer, UnaryOperator<String> edit) {
    ObjectNode line = MAPPER.createObjectNode();
    line.put("ask", question.topic().name()).put("of", edit.apply(question.subject()));
    if (answer.failure() != null) {
      line.put(answer.hung() ? "hung" : "failed", edit.apply(answer.failure()));
    } else {
      line.set("is", edited(MAPPER.valueToTree(answer.value()), edit));
    }
    try {
      return MAPPER.writeValueAsString(line) + "\n";
    } catch (JsonProcessingException e) {
      throw new IllegalStateException("an answer could not be written as JSON", e);
    }
  }

  /** Every text in an answer that an edit would be given. */
  static List<String> strings(@Nullable Object value) {
    List<String> strings = new ArrayList<>();
    edited(
        MAPPER.valueToTree(value),
        text -> {
          strings.add(text);
          return text;
        });
    return strings;
  }

  private static JsonNode edited(JsonNode node, UnaryOperator<String> edit) {
    if (node instanceof ObjectNode object) {
      object.properties().forEach(field -> field.setValue(edited(field.getValue(), edit)));
    }
    return node.isTextual()
        ? TextNode.valueOf(edit.apply(node.asText()))
        : node.isArray() ? Json.array(node.valueStream().map(item -> edited(item, edit))) : node;
  }

  static Bundle.Manifest parseManifest(String text) throws IOException {
    try {
      JsonNode tree = MAPPER.readTree(text);
      if (!tree.path("format").isInt() || tree.path("format").intValue() < 1) {
        throw new IOException(
            "it is not a gpu-audit bundle: " + Bundle.MANIFEST + " gives no format");
      }
      if (tree.path("format").intValue() != Bundle.FORMAT) {
        throw new IOException(
            String.format(
                "it has format %s, and this release reads only up to %s; replay it with a newer"
                    + " release",
                tree.path("format"), Bundle.FORMAT));
      }
      return bind(tree, Bundle.Manifest.class);
    } catch (JsonProcessingException e) {
      throw new IOException("it is damaged: " + Bundle.MANIFEST + " can't be read", e);
    }
  }

  static Transcript parseLines(String text, String file) throws IOException {
    Transcript transcript = new Transcript();
    int number = 0;
    for (Iterator<String> lines = text.lines().iterator(); lines.hasNext(); ) {
      String line = lines.next();
      number++;
      try {
        if (!line.isBlank()) {
          add(MAPPER.readTree(line), transcript);
        }
      } catch (IOException e) {
        // Jackson's own messages are long, and name our classes.
        String why =
            e instanceof JsonProcessingException
                ? ""
                : ": " + Errors.reason(e).replace("it is damaged: ", "");
        throw new IOException("it is damaged at line " + number + " of " + file + why, e);
      }
    }
    return transcript;
  }

  private static void add(JsonNode line, Transcript transcript) throws IOException {
    if (!line.path("ask").isTextual()
        || !line.path("of").isTextual()
        || Stream.of("is", "failed", "hung").filter(line::has).count() != 1) {
      throw new IOException("it is no answer");
    }
    // A later release may ask more without changing the format's number.
    Topic<?> topic = Topic.named(line.path("ask").asText()).orElse(null);
    if (topic != null) {
      transcript.add(topic.about(line.path("of").asText()), answer(line, topic));
    }
  }

  private static Transcript.Recorded answer(JsonNode line, Topic<?> topic) throws IOException {
    if (line.has("is")) {
      return Transcript.Recorded.of(
          line.path("is").isNull() ? null : bind(line.path("is"), topic.type()));
    }
    return line.has("hung")
        ? Transcript.Recorded.hung(line.path("hung").asText())
        : Transcript.Recorded.failed(line.path("failed").asText());
  }

  private static <T> T bind(JsonNode tree, Class<T> type) throws IOException {
    T value = MAPPER.treeToValue(tree, type);
    Records.requireWhole(value, type.getSimpleName());
    return value;
  }
}
