package gpuaudit.report;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.core.util.Separators;
import gpuaudit.model.DeviceRule;
import gpuaudit.model.Finding;
import java.io.IOException;
import java.io.StringWriter;
import java.lang.reflect.Field;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes the model's records as JSON, a field for each component that is not null. It feeds
 * Jackson's generator itself, since setting up a mapper takes a fifth as long as a whole scan.
 */
final class JsonText {
  // JSON on a terminal is still text on a terminal.
  private static final JsonFactory FACTORY =
      new JsonFactoryBuilder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  private final Map<Class<?>, List<Field>> fields = new HashMap<>();
  private final JsonGenerator out;

  private JsonText(JsonGenerator out) {
    this.out = out;
  }

  static String of(Object value) {
    StringWriter text = new StringWriter();
    try (JsonGenerator out = FACTORY.createGenerator(text)) {
      out.setPrettyPrinter(
          new DefaultPrettyPrinter(
              Separators.createDefaultInstance()
                  .withObjectFieldValueSpacing(Separators.Spacing.AFTER)
                  .withArrayEmptySeparator("")
                  .withObjectEmptySeparator("")));
      new JsonText(out).write(value);
    } catch (IOException | ReflectiveOperationException e) {
      throw new IllegalStateException("a report could not be written as JSON", e);
    }
    return text.append('\n').toString();
  }

  private void write(@Nullable Object value) throws IOException, ReflectiveOperationException {
    if (value instanceof Enum<?> || value instanceof DeviceRule) {
      out.writeString(value.toString());
    } else if (value instanceof Collection<?> items) {
      out.writeStartArray();
      for (Object item : items) {
        write(item);
      }
      out.writeEndArray();
    } else if (value instanceof Map<?, ?> map) {
      out.writeStartObject();
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        out.writeFieldName(entry.getKey().toString());
        write(entry.getValue());
      }
      out.writeEndObject();
    } else if (value instanceof Record) {
      out.writeStartObject();
      for (Field field : fieldsOf(value.getClass())) {
        Object inner = field.get(value);
        // Scripts may rely on each finding having a job, if only null.
        if (inner != null || (value instanceof Finding && field.getName().equals("job"))) {
          out.writeFieldName(field.getName());
          write(inner);
        }
      }
      out.writeEndObject();
    } else {
      out.writeObject(value); // text, a number or a boolean; it refuses anything else
    }
  }

  private List<Field> fieldsOf(Class<?> type) throws NoSuchFieldException {
    List<Field> known = fields.get(type);
    if (known == null) {
      known = new ArrayList<>();
      for (RecordComponent component : type.getRecordComponents()) {
        Field field = type.getDeclaredField(component.getName());
        field.setAccessible(true);
        known.add(field);
      }
      fields.put(type, known);
    }
    return known;
  }
}
