package gpuaudit.model.snapshot;

import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.io.IOException;
import java.io.InputStream;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;

/** The lists of names in well-known.properties, which says what each is for. */
public enum WellKnown {
  LOGINS,
  TIMERS,
  CONSOLES,
  SCHEDULER_DAEMONS,
  JOB_CGROUPS,
  EXPORTERS,
  MONITORS,
  SYSTEM_NAMESPACES,
  RESERVATION_NAMESPACES;

  private static final Map<WellKnown, List<String>> PATTERNS = load();

  private static Map<WellKnown, List<String>> load() {
    Properties lists = new Properties();
    // Asking the class would search the Java runtime first.
    try (InputStream file =
        Objects.requireNonNull(
            WellKnown.class.getModule().getResourceAsStream("/well-known.properties"))) {
      lists.load(file);
    } catch (IOException e) {
      throw new IllegalStateException("the install is damaged", e);
    }
    Map<WellKnown, List<String>> patterns = new EnumMap<>(WellKnown.class);
    for (WellKnown list : values()) {
      patterns.put(
          list, Words.split(Objects.requireNonNull(lists.getProperty(Words.kebab(list))), ' '));
    }
    return patterns;
  }

  public boolean has(String name) {
    return Glob.any(Objects.requireNonNull(PATTERNS.get(this)), name);
  }
}
