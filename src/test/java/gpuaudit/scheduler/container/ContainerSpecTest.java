package gpuaudit.scheduler.container;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.Nodes;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.scheduler.Diagnoses;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ContainerSpecTest {
  private static final Inventory TWO = Nodes.inventory(0, 0, 1);
  private static final Job JOB = Job.of(new JobId("podman", "web"), "ana").under("podman");
  private static final List<SchedulerNames> SCHEDULERS =
      List.of(
          new SchedulerNames(
              "slurm", "Slurm", SchedulerNames.Role.SCHEDULER, null, "SLURM_JOB_ID", null));

  @TempDir Path root;

  private List<Diagnosis> diagnoses(JsonNode spec) {
    Host host = LiveHost.at(root);
    NodeView view =
        new NodeView(host, TWO, null, null, null, null, null, null, Set.of(), false, null);
    ContainerDiagnoser diagnoser =
        new ContainerDiagnoser(Platform.PODMAN, view, new Cdi(host), Mps.NONE);
    diagnoser.add(
        Claim.of(JOB, Claim.Phase.ACTIVE, true, List.of(), List.of()),
        new Container("", List.of(), false, null),
        ContainerSpec.ofSpec(spec));
    return diagnoser.finish(NodeAgent.NONE, () -> Runtimes.PLAIN).stream()
        .filter(it -> it instanceof Diagnosis.OfSymptom its && its.symptom() == Symptom.ANY_LEAK)
        .toList();
  }

  private static JsonNode spec(String rules, String variables) throws IOException {
    ObjectNode spec =
        (ObjectNode)
            Json.parse(
                "{\"linux\": {\"resources\": {\"devices\": ["
                    + Objects.toString(rules, "")
                    + "]}}}",
                "test");
    Words.split(Objects.toString(variables, ""), ' ')
        .forEach(spec.putObject("process").putArray("env")::add);
    return spec;
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          quiet: deny all | {"allow": false, "access": "rwm"} | |
          quiet: runc's mknod rule | {"allow": true, "type": "c", "access": "m"} | |
          quiet: terminals | {"allow": true, "type": "c", "major": 136, "access": "rwm"} | |
          quiet: block devices | {"allow": true, "type": "b", "major": 195} | |
          quiet: one GPU | {"allow": true, "type": "c", "major": 195, "minor": 0} | |
          quiet: a rule that is none | {"allow": true, "type": "x", "access": "?"} | |
          privileged | {"allow": true, "access": "rwm"} | | container-privileged; container-device-rule
          every minor | {"allow": true, "type": "c", "major": 195, "minor": -1, "access": "r"} | | container-device-rule
          the variable | | NVIDIA_VISIBLE_DEVICES=all | visible-devices-variable
          an old CUDA image | | CUDA_VERSION=9.0 | visible-devices-variable
          quiet: a new CUDA image | | CUDA_VERSION=12.4 NVIDIA_REQUIRE_CUDA=cuda>=12.4 |
          quiet: void | | CUDA_VERSION=9.0 NVIDIA_VISIBLE_DEVICES=void |
          quiet: the last value counts | | NVIDIA_VISIBLE_DEVICES=all NVIDIA_VISIBLE_DEVICES=none |
          quiet: a longer name | | NVIDIA_VISIBLE_DEVICES_OLD=all |
          """)
  void aSpecIsReadTheSameWholeAndAsAnExcerpt(
      String name, String rules, String variables, String expected) throws IOException {
    JsonNode spec = spec(rules, variables);
    List<Diagnosis> found = diagnoses(spec);

    assertThat(Diagnoses.brief(found, TWO))
        .isEqualTo(
            Diagnoses.listed(expected).stream()
                .map(cause -> "explanation " + cause + " 0 1")
                .toList());
    assertThat(found).allMatch(it -> it.jobs().equals(List.of(JOB.id())));
    assertThat(diagnoses(ContainerSpec.usedOfSpec(spec, SCHEDULERS, Mps.NONE))).isEqualTo(found);
  }

  @Test
  void anExcerptKeepsTheVariableThatNamesItsJobAndNoOther() throws IOException {
    ContainerSpec kept =
        ContainerSpec.ofSpec(
            ContainerSpec.usedOfSpec(
                spec("", "TOKEN=1 SLURM_JOB_ID=7 SLURM_JOB_ID_KEY=2"), SCHEDULERS, Mps.NONE));

    assertThat(kept.environment()).containsExactly("SLURM_JOB_ID=7");
    assertThat(kept.startedBy(SCHEDULERS)).containsExactly(new JobId("slurm", "7"));
  }
}
