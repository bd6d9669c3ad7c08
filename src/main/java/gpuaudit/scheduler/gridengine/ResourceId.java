package gpuaudit.scheduler.gridengine;

import gpuaudit.text.Words;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One id of an RSMAP, as a task holds it. */
record ResourceId(String map, String label) {
  static ResourceId parse(String text) {
    int equals = text.indexOf('=');
    return new ResourceId(text.substring(0, Math.max(0, equals)), text.substring(equals + 1));
  }

  /** Ids are free labels. One that names no GPU is taken to end in a minor. */
  String gpuName() {
    return isExact() ? label : "/dev/nvidia" + label.replaceFirst(".*?(\\d*)$", "$1");
  }

  boolean isExact() {
    return label.matches("(?i)(GPU|MIG)-.*|/dev/.*|.*:.*");
  }

  /** Whether a host's complex_values list the id more than once, which is how a GPU is shared. */
  boolean isRepeatedIn(String values) {
    return Pattern.compile("(?:^|[,\\s])" + Pattern.quote(map) + "=\\d+\\s*\\(([^)]*)\\)")
            .matcher(values.replaceAll("\\[[^\\]]*\\]", ""))
            .results()
            .flatMap(found -> Words.split(found.group(1).replaceAll("\\s", " "), ' ').stream())
            .filter(this::isNamedBy)
            .count()
        > 1;
  }

  /** Numbers may be given as a range, such as 0-3. */
  private boolean isNamedBy(String id) {
    List<String> ends = Words.split(id, '-');
    return id.equals(label)
        || (ends.size() == 2
            && Stream.of(ends.get(0), ends.get(1), label).allMatch(Words::isNumber)
            && Long.parseLong(ends.get(0)) <= Long.parseLong(label)
            && Long.parseLong(label) <= Long.parseLong(ends.get(1)));
  }

  @Override
  public String toString() {
    return map + "=" + label;
  }
}
