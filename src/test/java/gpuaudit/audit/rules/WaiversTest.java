package gpuaudit.audit.rules;

import static gpuaudit.model.evidence.TestNode.id;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.audit.config.ConfigFile;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import java.io.IOException;
import java.time.LocalDate;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class WaiversTest {

  private static final LocalDate TODAY = LocalDate.of(2027, 1, 12);
  private static final Finding LEAK =
      Finding.of(Rule.GPU_LEAK, Cause.NO_POLICY)
          .job(id(42))
          .user("ana")
          .gpuIds(List.of(GpuId.parse("0000:10:00.0/7/0"), GpuId.parse("0000:11:00.0")))
          .saying("Why.", "Fix.");
  private static final Finding FAULT =
      Finding.of(Rule.MISCONFIGURED, Cause.PBS_DEVICES_OFF).saying("Why.", "Fix.");

  private static Waivers apply(String config, Finding... findings) throws IOException {
    return Waivers.apply(
        List.of(findings),
        ConfigFile.parse("c.yaml", config, "gpu01", List.of("slurm", "kubernetes")),
        TODAY);
  }

  private static String waiver(String fields, String expires) {
    return "waivers: {" + fields + ", reason: moving, expires: " + expires + "}";
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          its cause                | rule: gpu-leak, cause: NO_POLICY            | true
          another cause            | rule: gpu-leak, cause: partial-policy       | false
          another rule             | rule: shared-gpu, cause: no-policy          | false
          its user                 | rule: gpu-leak, user: ana                   | true
          its user, another job    | rule: gpu-leak, user: ana, job: 43          | false
          another user             | rule: gpu-leak, user: bo                    | false
          its job's own id         | rule: gpu-leak, job: 42                     | true
          its scheduler's jobs     | rule: gpu-leak, job: "slurm:*"              | true
          a part of its job's id   | rule: gpu-leak, job: 4                      | false
          a dot is no wildcard     | rule: gpu-leak, job: "4."                   | false
          both its cards           | rule: gpu-leak, gpus: "10:00.0,11:00.0"     | true
          one of its cards         | rule: gpu-leak, gpus: "11:00.0"             | false
          a sibling instance       | rule: gpu-leak, gpus: "10:00.0/8/0,11:00.0" | false
          a job, where it has none | rule: misconfigured, job: "*"               | false
          a GPU, where it has none | rule: misconfigured, gpus: "10:00.0"        | false
          """)
  void aWaiverCoversOnlyWhatItNames(String name, String fields, boolean covers) throws IOException {
    Waivers result = apply(waiver(fields, "2027-01-12"), LEAK, FAULT);

    assertThat(result.status()).isEqualTo(covers ? Status.WARNING : Status.CRITICAL);
    assertThat(result.findings())
        .filteredOn(finding -> finding.waiver() != null)
        .hasSize(covers ? 1 : 0);
    assertThat(result.notes()).hasSize(covers ? 0 : 1);
  }

  static Stream<Arguments> idle() {
    return Stream.of(
        arguments("no-policy", "2027-01-11", "expired on 2027-01-11."),
        arguments("partial-policy", "2027-01-12", "is unused: it matches no finding."),
        arguments(
            "no-polcy",
            "2027-01-12",
            "is unused: it matches no finding. The rule has no cause \"no-polcy\"; did you mean"
                + " \"no-policy\"?"),
        arguments(
            "container",
            "2027-01-11",
            "expired on 2027-01-11. The rule has no cause \"container\"; did you mean"
                + " \"no-policy\"?"));
  }

  @ParameterizedTest
  @MethodSource("idle")
  void anIdleWaiverLeavesTheFindingAndANote(String cause, String expires, String note)
      throws IOException {
    Waivers result = apply(waiver("rule: gpu-leak, cause: " + cause, expires), LEAK);

    assertThat(result.status()).isEqualTo(Status.CRITICAL);
    assertThat(result.notes())
        .containsExactly(
            new Note(Note.Kind.IDLE_WAIVER, "The waiver of gpu-leak in c.yaml:1 " + note));
  }

  @Test
  void findingsAreSortedByTheirNewSeverityWithTheWaivedLast() throws IOException {
    assertThat(apply("", FAULT, LEAK).findings()).containsExactly(LEAK, FAULT);
    assertThat(apply("severity: {gpu-leak: info}", LEAK, FAULT).findings())
        .map(Finding::severity)
        .containsExactly(Severity.WARNING, Severity.INFO);
    assertThat(apply(waiver("rule: gpu-leak, user: ana", "2027-01-12"), LEAK, FAULT).findings())
        .map(Finding::rule)
        .containsExactly(Rule.MISCONFIGURED, Rule.GPU_LEAK);
  }

  @Test
  void raisingARuleLeavesItsPossibilitiesAsInfo() throws IOException {
    Finding possible = FAULT.ranked(Severity.INFO, null);
    assertThat(apply("severity: {misconfigured: critical}", FAULT, possible).findings())
        .map(Finding::severity)
        .containsExactly(Severity.CRITICAL, Severity.INFO);
  }

  @ParameterizedTest(name = "{0}: {1}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          rule: gpu-leak, gpus: "11:00.0"              | slurm-gres-incomplete | true
          rule: gpu-leak, cause: slurm-gres-incomplete | slurm-gres-incomplete | true
          rule: gpu-leak, job: "*"                     | slurm-gres-incomplete | true
          rule: gpu-leak, gpus: "10:00.0"              | slurm-gres-incomplete | false
          rule: gpu-leak, cause: no-policy             | slurm-gres-incomplete | false
          rule: gpu-leak, job: 42                      | slurm-gres-incomplete | false
          rule: gpu-leak, user: ana                    | slurm-gres-incomplete | false
          rule: foreign-holder, gpus: "11:00.0"        | slurm-gres-incomplete | false
          rule: gpu-leak, hosts: gpu01                 | engine-socket-open    | false
          rule: gpu-leak, cause: engine-socket-open    | engine-socket-open    | true
          """)
  void aWaiverOfEveryJobsLeakCoversItsCauseOnAnIdleNode(String fields, String cause, boolean covers)
      throws IOException {
    Finding fault =
        Finding.of(Rule.MISCONFIGURED, new Cause(cause))
            .gpuIds(List.of(GpuId.parse("0000:11:00.0")))
            .saying("Why.", "Fix.");
    Waivers result = apply(waiver(fields, "2027-01-12"), fault);
    assertThat(result.status()).isEqualTo(covers ? Status.OK : Status.WARNING);
    assertThat(result.notes()).hasSize(covers ? 0 : 1);
  }
}
