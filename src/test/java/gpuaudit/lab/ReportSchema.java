package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.command.fleet.merge.SavedFleets;
import gpuaudit.model.report.Report;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.function.Function;

/** Checks reports against their schemas, made strict so that no field goes undescribed. */
public final class ReportSchema {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Schema NODE = strict("reports/schema.json");
  private static final Schema FLEET = strict("reports/fleet-schema.json");

  private ReportSchema() {}

  private static Schema strict(String file) {
    try {
      JsonNode schema = JSON.readTree(Path.of(file).toFile());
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

  public static FleetReport checkedFleet(String json) throws IOException {
    assertThat(FLEET.validate(JSON.readTree(json))).isEmpty();
    return SavedFleets.parseEither(json.getBytes(UTF_8), node -> null, Function.identity());
  }

  public static Report checked(String json) {
    try {
      assertThat(NODE.validate(JSON.readTree(json))).isEmpty();
      return JsonReport.parse(json.getBytes(UTF_8));
    } catch (IOException e) {
      throw new AssertionError(json, e);
    }
  }
}
