package gpuaudit.text;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Two things that the JDK's lists take many words to do. Both keep the order of the items. */
public final class Lists {
  private Lists() {}

  @SafeVarargs
  public static <T> List<T> concat(Collection<? extends T>... parts) {
    List<T> all = new ArrayList<>();
    for (Collection<? extends T> part : parts) {
      all.addAll(part);
    }
    return Collections.unmodifiableList(all);
  }

  /** The items that have each key. A key may be null. */
  public static <T, K extends @Nullable Object> Map<K, List<T>> grouped(
      Collection<T> items, Function<? super T, K> key) {
    Map<K, List<T>> groups = new LinkedHashMap<>();
    for (T item : items) {
      groups.computeIfAbsent(key.apply(item), first -> new ArrayList<>()).add(item);
    }
    return groups;
  }
}
