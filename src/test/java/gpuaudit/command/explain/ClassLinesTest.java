package gpuaudit.command.explain;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.Expect;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.output.Style;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClassLinesTest {
  private static String explained(TestNode node) {
    return Expect.flat(
        ExplainText.render(
            new Explainer(node.report(), List.of(node.gpu("0")), false, true)
                .explain("process 100", 100, place -> true),
            Style.PLAIN));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SERVICE_ACCOUNT      |               | users: [op]
          SERVICE_ACCOUNT      | munge.service | units: [munge.service]
          EXEMPT_USER          | 1005          | users: [op]
          EXEMPT_GROUP         | hpc           | groups: [hpc]
          EXEMPT_CGROUP        | /a.slice      | cgroups: [/a.slice]
          RESTARTING_CONTAINER | dashboard     | containers: [dashboard]
          SYSTEM_POD           | ns/pod/main   | pods: [ns/pod]
          """)
  void aSiteProcessIsToldWhyAndWhatExemptsIt(Basis basis, String subject, String line) {
    assertThat(explained(gpus(1).site("op", basis, subject, opens("0"))))
        .contains(
            "Process 100 of user op is in the class site: it " + basis.story(),
            "exempt: {" + line + "}",
            "GPU 0: not given, CAN OPEN");
  }

  @Test
  void aPersonGetsTheLineOfItsFinding() {
    Classification person =
        new Classification(
            ProcessClass.PERSON,
            Basis.OUTSIDE_JOB,
            null,
            null,
            Origin.CRON,
            "exempt: {users: [bo]}",
            null);
    assertThat(explained(gpus(1).outsider("bo", Origin.CRON, opens()).classed(person)))
        .contains(
            "class person: it is outside every job", "started by cron", "exempt: {users: [bo]}");
  }

  @Test
  void aJobWhoseGpuIsHeldHearsThatFirst() {
    TestNode node =
        gpus(1)
            .job("ana", "0", opens("0"))
            .classed(Classification.inJob(Basis.IN_JOB, id(1)))
            .outsider("bo", Origin.CRON, opens().holds("/dev/nvidia0"));
    assertThat(explained(node))
        .startsWith("Job 1 (ana) on gpu01 In use without an allocation Process 101")
        .contains("No exemption covers a batch job", "Verdict CRITICAL: isolated. The summary.");
  }
}
