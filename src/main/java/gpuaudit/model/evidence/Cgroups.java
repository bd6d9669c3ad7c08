package gpuaudit.model.evidence;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a process is in the two hierarchies that decide device access. A path is null if its
 * hierarchy decides nothing here. Bytes outside printable ASCII, and '%', are percent-encoded.
 */
public record Cgroups(@Nullable String v1, @Nullable String v2) {
  public @Nullable String in(int version) {
    return version == 1 ? v1 : v2;
  }

  /** Whether {@code path} is {@code top} or lies below it. */
  public static boolean within(@Nullable String path, String top) {
    return path != null
        && (top.equals("/")
            || (path.startsWith(top)
                && (path.length() == top.length() || path.charAt(top.length()) == '/')));
  }

  /** "/", "/a" and "/a/b" for "/a/b". */
  public static List<String> levels(String path) {
    List<String> levels =
        new ArrayList<>(within(path, "/..") || path.equals("/") ? List.of() : List.of("/"));
    for (int slash = path.indexOf('/', 1); slash > 0; slash = path.indexOf('/', slash + 1)) {
      levels.add(path.substring(0, slash));
    }
    levels.add(path);
    return levels;
  }

  /** The more telling of the two paths. */
  @Override
  public String toString() {
    return v1 != null && (v2 == null || v1.length() > v2.length()) ? v1 : v2 == null ? "/" : v2;
  }
}
