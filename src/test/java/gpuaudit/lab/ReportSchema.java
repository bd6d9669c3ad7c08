package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import gpuaudit.model.Report;
import gpuaudit.report.JsonReport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** Checks reports against reports/schema.json, made strict so that no field goes undescribed. */
public final class ReportSchema {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Schema STRICT = strict();

  private ReportSchema() {}

  private static Schema strict() {
    try {
      JsonNode schema = JSON.readTree(Path.of("reports/schema.json").toFile());
      close(schema);
      return SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
          .getSchema(schema);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void close(JsonNode node) {
    node.forEach(ReportSchema::close);
    if (node.has("required")) {
      ((ObjectNode) node).put("additionalProperties", false);
    }
  }

  public static Report checked(String json) {
    try {
      assertThat(STRICT.validate(JSON.readTree(json))).isEmpty();
      return JsonReport.parse(json.getBytes(UTF_8));
    } catch (IOException e) {
      throw new AssertionError(json, e);
    }
  }
}
