package gpuaudit.output;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.util.HashSet;
import java.util.Set;

/**
 * Tells a report from other JSON without building a tree, which takes many times the text's size.
 */
final class Envelope {
  /** Every report has all of these. One that has lost a few is damaged, but still ours. */
  private static final Set<String> FIELDS = Set.of("version", "time", "status", "summary");

  private Envelope() {}

  /** Refuses what is not a report of a schema that this release reads. */
  static void check(byte[] json, JsonFactory factory) throws IOException {
    Integer schema = null;
    Set<String> found = new HashSet<>();
    try (JsonParser parser = factory.createParser(json)) {
      JsonToken first = parser.nextToken();
      if (first == null) {
        throw new IOException("it is empty");
      }
      while (first == JsonToken.START_OBJECT && parser.nextToken() == JsonToken.FIELD_NAME) {
        String name = parser.currentName();
        JsonToken value = parser.nextToken();
        if (name.equals("schema") && value == JsonToken.VALUE_NUMBER_INT) {
          schema = parser.getIntValue();
        } else if (FIELDS.contains(name)) {
          found.add(name);
        }
        parser.skipChildren();
      }
    }
    if (schema != null && schema != Report.SCHEMA) {
      throw new IOException(
          "it has schema " + schema + ", and this release reads only up to " + Report.SCHEMA);
    }
    if (schema == null || found.size() < 2) {
      throw new IOException("it is not a gpu-audit report");
    }
  }
}
