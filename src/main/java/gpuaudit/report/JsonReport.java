package gpuaudit.report;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import gpuaudit.model.FleetReport;
import gpuaudit.model.Report;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Writes and reads the JSON that reports/schema.json describes. */
public final class JsonReport {
  /** A node with thousands of places makes a report of some tens of megabytes. */
  public static final int SIZE_LIMIT = 256 << 20;

  /** A class of its own, so that a run which only writes JSON never builds it. */
  private static final class Reading {
    static final ObjectMapper MAPPER =
        JsonMapper.builder()
            .enable(
                DeserializationFeature.READ_ENUMS_USING_TO_STRING,
                DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            // A later release may add fields without changing the schema's number.
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();
  }

  /** Looking these up is slow, and a fleet has millions of records. */
  private static final ClassValue<List<RecordComponent>> FIELDS =
      new ClassValue<>() {
        @Override
        protected List<RecordComponent> computeValue(Class<?> type) {
          return List.of(type.getRecordComponents());
        }
      };

  private JsonReport() {}

  /** Any of the model's records, or a map or list of them. */
  public static String render(Object value) {
    return JsonText.of(value);
  }

  /** An error's message says what is wrong with the text; the caller knows where it came from. */
  public static Report parse(byte[] json) throws IOException {
    return parseEither(json, Optional::of, fleet -> Optional.<Report>empty())
        .orElseThrow(() -> new IOException("it is a fleet report, not one node's"));
  }

  /** Reads a node's report or a fleet's, and passes it to the function for its kind. */
  public static <T> T parseEither(
      byte[] json, Function<Report, T> ifNode, Function<FleetReport, T> ifFleet)
      throws IOException {
    try {
      JsonNode tree = Reading.MAPPER.readTree(json);
      if (!tree.path("schema").isInt()) {
        throw new IOException(
            tree.isMissingNode() ? "it is empty" : "it is not a gpu-audit report");
      }
      if (tree.path("schema").intValue() != Report.SCHEMA) {
        throw new IOException(
            "it has schema "
                + tree.path("schema")
                + ", and this release reads only up to "
                + Report.SCHEMA);
      }
      return tree.has("nodes")
          ? ifFleet.apply(bind(tree, FleetReport.class))
          : ifNode.apply(bind(tree, Report.class));
    } catch (JsonProcessingException e) {
      JsonLocation at = e.getLocation();
      throw new IOException(
          "it is damaged or cut short"
              + (at == null || at.getLineNr() < 1 ? "" : " at line " + at.getLineNr()),
          e);
    } catch (DateTimeParseException e) {
      throw new IOException("its time is not in ISO 8601", e);
    }
  }

  private static <T> T bind(JsonNode tree, Class<T> type) throws IOException {
    T value = Reading.MAPPER.treeToValue(tree, type);
    requireWhole(value, "the report");
    Instant.parse(tree.path("time").asText());
    return value;
  }

  /** Jackson leaves a missing field null, which only a field marked so may be. */
  private static void requireWhole(@Nullable Object value, String name) throws IOException {
    if (value == null) {
      throw new IOException("it is damaged: \"" + name + "\" is missing");
    }
    if (value instanceof List<?> list) {
      for (Object item : list) {
        requireWhole(item, name);
      }
    } else if (value instanceof Map<?, ?> map) {
      requireWhole(new ArrayList<>(map.values()), name);
    } else if (value instanceof Record) {
      for (RecordComponent field : FIELDS.get(value.getClass())) {
        Object inner = valueOf(field, value);
        if (inner != null || !field.getAnnotatedType().isAnnotationPresent(Nullable.class)) {
          requireWhole(inner, field.getName());
        }
      }
    }
  }

  private static @Nullable Object valueOf(RecordComponent field, Object record) {
    try {
      return field.getAccessor().invoke(record);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("the model's records must be public", e);
    }
  }
}
