package gpuaudit.output;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.JsonSerializer;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import gpuaudit.model.Records;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.report.Report;
import gpuaudit.text.Io;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes and reads the JSON that reports/schema.json describes. */
public final class JsonReport {
  /** A node with thousands of places makes a report of some tens of megabytes. */
  public static final int SIZE_LIMIT = 256 << 20;

  public static final String TOO_LARGE = "it is too large to read in the memory that there is";

  /** A class of its own, so that {@link #warmUp} can build it while the scan runs. */
  private static final class Writing {
    static final ObjectWriter WRITER =
        JsonMapper.builder()
            // JSON on a terminal is still text on a terminal.
            .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
            .enable(SerializationFeature.WRITE_ENUMS_USING_TO_STRING)
            .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
            // No field holds a subtype, so each list's serializer can be built ahead.
            .enable(MapperFeature.USE_STATIC_TYPING)
            // These only help with reading, and would slow the start.
            .disable(
                MapperFeature.USE_GETTERS_AS_SETTERS,
                MapperFeature.INFER_PROPERTY_MUTATORS,
                MapperFeature.INFER_CREATOR_FROM_CONSTRUCTOR_PROPERTIES,
                MapperFeature.ALLOW_FINAL_FIELDS_AS_MUTATORS)
            // A record's fields are its JSON. Its other methods are not.
            .visibility(PropertyAccessor.ALL, JsonAutoDetect.Visibility.NONE)
            .visibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
            .addModule(
                asText(
                    JobId.class,
                    GpuId.class,
                    Cause.class,
                    Errno.class,
                    DeviceRule.class,
                    Note.class,
                    Instant.class,
                    LocalDate.class))
            .defaultPropertyInclusion(
                JsonInclude.Value.construct(
                    JsonInclude.Include.NON_NULL, JsonInclude.Include.ALWAYS))
            .build()
            .writer(
                new DefaultPrettyPrinter(
                    Separators.createDefaultInstance()
                        .withObjectFieldValueSpacing(Separators.Spacing.AFTER)
                        .withArrayEmptySeparator("")
                        .withObjectEmptySeparator("")));
  }

  /** A class of its own, so that a run which only writes JSON never builds it. */
  private static final class Reading {
    static final ObjectMapper MAPPER =
        JsonMapper.builder()
            .enable(
                DeserializationFeature.READ_ENUMS_USING_TO_STRING,
                DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            // A later release may add fields without changing the schema's number.
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .disable(MapperFeature.USE_GETTERS_AS_SETTERS)
            .addModule(new JavaTimeModule())
            .build();
  }

  private JsonReport() {}

  /** The same as their @JsonValue, without a reflective call for each of tens of thousands. */
  private static SimpleModule asText(Class<?>... types) {
    SimpleModule module = new SimpleModule();
    Stream.of(types).forEach(type -> module.addSerializer(type, ToStringSerializer.instance));
    return module;
  }

  /** Any of the model's records, or a map or list of them. */
  public static String render(Object value) {
    // It is all ASCII, and as bytes it takes half the memory.
    ByteArrayOutputStream json = new ByteArrayOutputStream();
    try {
      Writing.WRITER.writeValue(json, value);
      json.write('\n');
      return json.toString(US_ASCII);
    } catch (IOException e) {
      throw new IllegalStateException("a report could not be written as JSON", e);
    }
  }

  /** The same text, bit by bit. A large node's would take more memory than its scan. */
  public static void print(Record value, PrintWriter out) {
    try {
      Writing.WRITER.writeValue(out, value);
      out.write('\n');
      out.flush();
    } catch (IOException e) {
      throw new IllegalStateException("a report could not be written as JSON", e);
    }
  }

  /** Builds the mapper and a report's serializers, so that a later {@link #render} is quick. */
  public static void warmUp() {
    warmUp(Report.class, new HashSet<>());
  }

  /** The same for a later {@link #parseRecord}. */
  public static void warmUpReading(Class<? extends Record> type) {
    Reading.MAPPER.readerFor(type);
  }

  /**
   * Jackson builds the serializer of a list's items only at the first item, so ask for each type.
   */
  private static void warmUp(Type type, Set<Type> seen) {
    if (type instanceof ParameterizedType generic) {
      for (Type argument : generic.getActualTypeArguments()) {
        warmUp(argument, seen);
      }
    } else if (type instanceof Class<?> plain && seen.add(plain)) {
      Writing.WRITER.forType(plain); // finds the serializer now, and the mapper keeps it
      if (plain.isRecord()) {
        List.of(plain.getRecordComponents()).forEach(field -> warmUp(field.getGenericType(), seen));
      }
    }
  }

  /** An error's message says what is wrong with the text; the caller knows where it came from. */
  public static Report parse(byte[] json) throws IOException {
    JsonNode tree = tree(json);
    if (isOfFleet(tree)) {
      throw new IOException("it is a fleet report, not one node's");
    }
    return ofNode(tree);
  }

  /** Of a node's report or a fleet's, in a schema that this release reads. */
  public static JsonNode tree(byte[] json) throws IOException {
    return reading(
        () -> {
          Envelope.check(json, Reading.MAPPER.getFactory());
          return Reading.MAPPER.readTree(json);
        });
  }

  public static boolean isOfFleet(JsonNode tree) {
    return tree.has("nodes");
  }

  public static Report ofNode(JsonNode tree) throws IOException {
    return bind(Migration.ofNode(tree), Report.class);
  }

  public static <T extends Record> T bind(JsonNode tree, Class<T> type) throws IOException {
    T value = reading(() -> Reading.MAPPER.treeToValue(tree, type));
    Records.requireWhole(value, "the report");
    return value;
  }

  /** Reads a record that {@link #render} wrote. */
  public static <T extends Record> T parseRecord(byte[] json, Class<T> type) throws IOException {
    T value = reading(() -> Reading.MAPPER.readValue(json, type));
    Records.requireWhole(value, "its content");
    return value;
  }

  private static <T> T reading(Io.Call<T> step) throws IOException {
    try {
      return step.run();
    } catch (JsonProcessingException e) {
      if (e.getCause() instanceof DateTimeException) {
        throw new IOException("its time is not in ISO 8601", e);
      }
      JsonLocation at = e.getLocation();
      throw new IOException(
          "it is damaged or cut short"
              + (at == null || at.getLineNr() < 1 ? "" : " at line " + at.getLineNr()),
          e);
    } catch (OutOfMemoryError e) { // all that was built for this one file is garbage again
      throw new IOException(TOO_LARGE, e);
    }
  }

  /** For a field that is "" in JSON where it has no value. */
  public static final class AsEmptyText extends JsonSerializer<Object> {
    @Override
    public void serialize(@Nullable Object none, JsonGenerator json, SerializerProvider provider)
        throws IOException {
      json.writeString("");
    }
  }
}
