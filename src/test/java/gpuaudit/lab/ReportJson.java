package gpuaudit.lab;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.output.Style;
import gpuaudit.output.TextReport;
import java.io.IOException;
import java.util.List;

/**
 * The JSON reports as a site's script reads them. These records are not the program's own, so a
 * change to the JSON fails a test even if the program's writer and reader change together.
 */
public final class ReportJson {
  private static final ObjectMapper JSON =
      JsonMapper.builder()
          .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
          .enable(DeserializationFeature.READ_ENUMS_USING_TO_STRING)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .build();

  private ReportJson() {}

  /** Reads one node's report, which must match its schema. */
  public static Report read(String json) {
    String text = TextReport.render(ReportSchema.checked(json), Style.PLAIN);
    try {
      return JSON.treeToValue(((ObjectNode) JSON.readTree(json)).put("text", text), Report.class);
    } catch (IOException e) {
      throw new AssertionError(json, e);
    }
  }

  /** Reads a fleet's report, which must match its schema. */
  public static FleetReport readFleet(String json) throws IOException {
    ReportSchema.checkedFleet(json);
    return JSON.readValue(json, FleetReport.class);
  }

  /** {@code text} is not in the JSON. It is the text report, for failure messages. */
  public record Report(
      Host host,
      long millis,
      Status status,
      String summary,
      List<JobResult> jobs,
      List<Finding> findings,
      List<String> notes,
      List<TestCase> cases,
      Evidence evidence,
      String text) {}

  public record Host(String name) {}

  public record JobResult(
      String id,
      Verdict verdict,
      String user,
      String name,
      List<String> given,
      List<String> reaches) {
    public enum Verdict {
      ISOLATED,
      LEAKING,
      UNVERIFIED
    }
  }

  public record Finding(
      String user,
      Rule rule,
      String severity,
      String job,
      List<Integer> pids,
      List<String> gpus,
      List<String> nodes,
      String cause,
      String message,
      String fix,
      List<String> evidence,
      List<String> exposes,
      Waiver waiver) {}

  public record Waiver(String reason) {}

  public record TestCase(String name, String result, String cause, String message) {}

  public record Evidence(
      Inventory inventory,
      List<Job> jobs,
      List<String> passing,
      List<Observation> observations,
      List<Program> programs,
      List<Holder> holders,
      List<ProcessGroup> processes) {}

  public record ProcessGroup(Classification classification, List<Integer> pids) {}

  public record Classification(String kind) {}

  public record Job(String id, String shownAs) {}

  public record Inventory(List<Gpu> gpus) {}

  public record Gpu(String id, List<String> nodes) {
    /** The node that no other GPU or MIG instance has. */
    public String ownNode() {
      return nodes.get(nodes.size() - 1);
    }
  }

  public record Observation(Place place, Probe probe) {}

  public record Place(String job, String step, Cgroups cgroups, List<Integer> pids) {
    /** The place's cgroup in the v2 hierarchy. */
    public String where() {
      return cgroups.v2();
    }
  }

  public record Cgroups(String v2) {}

  public record Probe(Outcome outcome, List<Attempt> attempts) {
    public enum Outcome {
      INSIDE,
      BESIDE,
      SKIPPED,
      LOST
    }

    public record Attempt(
        String call, String read, String write, String readWrite, List<String> nodes) {
      /** "open: EPERM" if reading, writing and both got the same answer. */
      public String outcome() {
        return read.equals(write) && read.equals(readWrite) ? call + ": " + read : toString();
      }
    }
  }

  public record Program(String code, List<DeviceRule> rules) {}

  public record DeviceRule(String line) {
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public DeviceRule {}

    @Override
    public String toString() {
      return line;
    }
  }

  public record Holder(String job) {}

  public record FleetReport(
      Status status,
      String summary,
      List<Cause> causes,
      List<Oddity> oddities,
      List<NodeSummary> nodes) {
    public record Cause(String rule, String cause, String hosts) {}

    public record Oddity(String fact, String hosts, String value, String usual, int peers) {}
  }

  public record NodeSummary(Status status, String summary) {}
}
