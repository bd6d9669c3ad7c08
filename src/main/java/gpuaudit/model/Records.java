package gpuaudit.model;

import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks records that were read from JSON. */
public final class Records {
  /** Looking these up is slow, and a fleet has millions of records. */
  private static final ClassValue<List<Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          return Stream.of(type.getRecordComponents()).map(Field::new).toList();
        }
      };

  private record Field(RecordComponent component, boolean optional) {
    Field(RecordComponent component) {
      this(component, component.getAnnotatedType().isAnnotationPresent(Nullable.class));
    }
  }

  private Records() {}

  /** Jackson leaves a missing field null, which only a field marked so may be. */
  public static void requireWhole(@Nullable Object value, String name) throws IOException {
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
      for (Field field : FIELDS.get(value.getClass())) {
        Object inner = valueOf(field.component(), value);
        if (inner != null || !field.optional()) {
          requireWhole(inner, field.component().getName());
        }
      }
    }
  }

  private static @Nullable Object valueOf(RecordComponent field, Object record) {
    try {
      return field.getAccessor().invoke(record);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("records that are read from JSON must be public", e);
    }
  }
}
