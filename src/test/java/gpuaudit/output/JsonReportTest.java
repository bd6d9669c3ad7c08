package gpuaudit.output;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestPlace.opens;
import static gpuaudit.model.evidence.TestPlace.programs;
import static gpuaudit.model.evidence.TestPrograms.DENIES_GPU_0;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.audit.config.ConfigFile;
import gpuaudit.audit.rules.Unverified;
import gpuaudit.lab.ReportSchema;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JsonReportTest {

  private static final ObjectMapper JSON = new ObjectMapper();

  private static Report withNotes(Note... notes) {
    Report idle = gpus(1).report();
    return new Report(
        1,
        "0.1.0",
        idle.host(),
        idle.time(),
        0,
        Status.OK,
        "",
        List.of(),
        List.of(),
        List.of(notes),
        List.of(),
        idle.evidence());
  }

  private static ObjectNode tree(Object value) throws IOException {
    return (ObjectNode) JSON.readTree(JsonReport.render(value));
  }

  @Test
  void aReportWithEveryKindOfRecordFitsTheSchemaAndReadsBack() throws IOException {
    Settings settings =
        ConfigFile.parse(
            "c.yaml",
            "waivers:\n"
                + "- {rule: gpu-leak, gpus: \"11:00.0\", reason: r, expires: 2027-02-01}\n"
                + "- {rule: gpu-leak, cause: x, reason: r, expires: 2027-02-01}",
            "h",
            List.of("slurm", "kubernetes"));
    Report report =
        gpus(3)
            .problem(Cause.HOLDERS_UNKNOWN)
            .unavailable("excluded", true)
            .fault(Cause.SLURM_GRES_INCOMPLETE, "2")
            .job("ana", "0", opens("0", "1").under(programs(DENIES_GPU_0)))
            .outsider("bo", Origin.CRON, opens().holds("/dev/nvidia0"))
            .report(
                "h",
                settings,
                new TestCase(
                    "one", TestCase.Result.FAILED, Cause.NO_POLICY, "No.", List.of(id(1))));
    JsonReport.warmUp();

    assertThat(ReportSchema.checked(JsonReport.render(report))).isEqualTo(report);
  }

  @Test
  void onlyAFindingsJobIsWrittenWhenNull() throws IOException {
    ObjectNode finding = tree(Unverified.of(Problem.onNode(Cause.NO_GPU, "", "")));

    assertThat(finding.fieldNames())
        .toIterable()
        .containsExactly(
            "rule",
            "severity",
            "job",
            "pids",
            "gpus",
            "nodes",
            "cause",
            "message",
            "fix",
            "evidence",
            "exposes");
    assertThat(finding.get("job").isNull()).isTrue();
  }

  @Test
  void theTextIsAscii() {
    assertThat(JsonReport.render(List.of("é\u202e"))).isEqualTo("[ \"\\u00E9\\u202E\" ]\n");
  }

  @Test
  void notesAreStringsWithTheirKindsBeside() throws IOException {
    Report report =
        withNotes(Note.remark("The waiver is a word."), new Note(Note.Kind.IDLE_WAIVER, "Idle."));

    assertThat(tree(report).get("notes").toString())
        .isEqualTo("[\"The waiver is a word.\",\"Idle.\"]");
    assertThat(tree(report).get("noteKinds").toString()).isEqualTo("[\"remark\",\"idle-waiver\"]");
    assertThat(JsonReport.parse(JSON.writeValueAsBytes(tree(report))).notes())
        .isEqualTo(report.notes());
  }

  @Test
  void theNotesOfTheFirstReleaseGetTheirKinds() throws IOException {
    Report report =
        withNotes(
            Note.remark("Skipped."),
            new Note(Note.Kind.IDLE_WAIVER, "The waiver of gpu-leak expired."));
    JsonNode old = tree(report).without("noteKinds");

    assertThat(JsonReport.parse(JSON.writeValueAsBytes(old))).isEqualTo(report);
  }

  @Test
  void whatALaterReleaseAddsIsPassedOver() throws IOException {
    Report report = withNotes(Note.remark("New."));
    ObjectNode later = tree(report).put("weather", "fine");
    later.putArray("noteKinds").add("forecast");

    assertThat(JsonReport.parse(JSON.writeValueAsBytes(later))).isEqualTo(report);
  }

  @ParameterizedTest
  @CsvSource({
    "slurm,Slurm,true",
    "htcondor,HTCondor,true",
    "gridengine,Grid Engine,true",
    "pbs,OpenPBS,true",
    "kubernetes,Kubernetes,true",
    "docker,Docker,true",
    "podman,Podman,false",
    "declared,declared allocations,false"
  })
  void aSchedulerOfTheFirstReleaseGetsItsTitle(String name, String title, boolean seenWhenIdle)
      throws IOException {
    ObjectNode old = tree(gpus(1).report());
    ((ObjectNode) old.at("/evidence/schedulers/0"))
        .put("name", name)
        .remove(List.of("title", "seenWhenIdle"));

    assertThat(JsonReport.parse(JSON.writeValueAsBytes(old)).evidence().schedulers())
        .extracting(SchedulerFacts::title, SchedulerFacts::seenWhenIdle)
        .containsExactly(tuple(title, seenWhenIdle));
  }

  @Test
  void aReleasedFleetReportOpensWholeButNotAsANodes() throws IOException {
    String saved = Files.readString(Path.of("src/test/resources/schema-1-fleet.json"));

    assertThat(JsonReport.render(ReportSchema.checkedFleet(saved))).isEqualTo(saved);
    assertThatThrownBy(() -> JsonReport.parse(saved.getBytes(UTF_8)))
        .hasMessageContaining("fleet report");
  }
}
