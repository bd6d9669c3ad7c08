package gpuaudit.node.gpu;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The conventions of the kernel's own files. */
public final class Sysfs {
  private Sysfs() {}

  static String name(Path file) {
    return String.valueOf(file.getFileName());
  }

  /** The names in a directory, sorted. */
  public static List<String> names(Host host, Path dir) throws IOException {
    return host.list(dir).stream().map(Sysfs::name).toList();
  }

  /** The numbers of the entries named {@code prefix} and a number, in order. */
  public static List<Integer> numbered(Host host, Path dir, String prefix) throws IOException {
    return names(host, dir).stream()
        .filter(name -> name.startsWith(prefix) && isNumber(name.substring(prefix.length())))
        .map(name -> Integer.valueOf(name.substring(prefix.length())))
        .sorted()
        .toList();
  }

  /** Whether a card has powered down. It then runs nothing, and asking about it would wake it. */
  public static boolean isSuspended(Host host, String pci) {
    return host.ifReadable(PciBus.file(pci, "power/runtime_status"), Excerpt.WHOLE)
        .orElse("")
        .startsWith("suspend");
  }

  /** The "Name: value" lines of a file. Values may hold colons themselves. */
  static Map<String, String> fields(String text) {
    Map<String, String> fields = new HashMap<>();
    for (String line : Words.split(text, '\n')) {
      int colon = line.indexOf(':');
      if (colon > 0) {
        fields.put(line.substring(0, colon).strip(), line.substring(colon + 1).strip());
      }
    }
    return fields;
  }

  static Optional<Integer> number(Map<String, String> fields, String name) {
    return Optional.ofNullable(fields.get(name)).filter(Sysfs::isNumber).map(Integer::valueOf);
  }

  private static boolean isNumber(String text) {
    return Words.isNumber(text) && text.length() < 10;
  }
}
