package gpuaudit.node.gpu;

import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The conventions of the kernel's own files. */
final class Sysfs {
  private Sysfs() {}

  static String name(Path file) {
    return String.valueOf(file.getFileName());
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
}
