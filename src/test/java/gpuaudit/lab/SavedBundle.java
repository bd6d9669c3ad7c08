package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.replay.Fixture;
import gpuaudit.replay.Replay;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** A bundle that was captured on a lab node, and brought out of it. */
final class SavedBundle {
  private final byte[] zip;
  private final Map<String, String> files = new TreeMap<>();

  SavedBundle(Node node, String path) throws IOException {
    zip = Base64.getMimeDecoder().decode(node.sh("base64 " + path));
    try (ZipInputStream in = new ZipInputStream(new ByteArrayInputStream(zip))) {
      for (ZipEntry entry = in.getNextEntry(); entry != null; entry = in.getNextEntry()) {
        files.put(entry.getName(), new String(in.readAllBytes(), UTF_8));
      }
    }
    assertThat(files).containsOnlyKeys(Fixture.BUNDLE_FILES);
  }

  /** Replays it outside the lab, where nothing of the node is left to lean on. */
  Report replay() throws IOException {
    Path file = Files.write(Files.createTempFile("bundle", ".zip"), zip);
    try {
      return new Replay(file).scan();
    } finally {
      Files.delete(file);
    }
  }

  void unpack(Path directory) throws IOException {
    Files.createDirectories(directory);
    for (Map.Entry<String, String> file : files.entrySet()) {
      Files.writeString(directory.resolve(file.getKey()), file.getValue());
    }
  }

  /** Every key and string in it, with JSON's escapes undone so that none hides a name. */
  String text() throws IOException {
    StringBuilder text = new StringBuilder();
    for (String json : files.values()) {
      new ObjectMapper()
          .readerFor(JsonNode.class)
          .<JsonNode>readValues(json)
          .forEachRemaining(node -> appendStrings(node, text));
    }
    return text.toString();
  }

  private static void appendStrings(JsonNode node, StringBuilder text) {
    if (node.isTextual()) {
      text.append(node.asText()).append('\n');
    }
    node.fieldNames().forEachRemaining(key -> text.append(key).append('\n'));
    node.forEach(inner -> appendStrings(inner, text));
  }
}
