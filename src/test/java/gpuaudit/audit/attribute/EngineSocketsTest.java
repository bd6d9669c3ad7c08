package gpuaudit.audit.attribute;

import static gpuaudit.audit.attribute.TestSnapshot.ANA;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.snapshot.SchedulerState;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.FieldSource;

class EngineSocketsTest {

  static final List<Arguments> SOCKETS =
      List.of(
          Arguments.of("open to all", new TestSnapshot(), new FileMode(0666, 0, 0), true),
          Arguments.of(
              "open to all where nothing schedules",
              new TestSnapshot().unscheduled(),
              new FileMode(0666, 0, 0),
              false),
          Arguments.of(
              "open to a job owner's group",
              new TestSnapshot().job(),
              new FileMode(0660, 0, ANA),
              true),
          Arguments.of(
              "the same owner is staff",
              new TestSnapshot().job().exempt("users", "4001"),
              new FileMode(0660, 0, ANA),
              false),
          Arguments.of(
              "open to a group that no job has",
              new TestSnapshot().job(),
              new FileMode(0660, 0, 999),
              false));

  @ParameterizedTest(name = "{0}")
  @FieldSource("SOCKETS")
  void anEnginesSocketIsAFaultIfJobOwnersCanWriteIt(
      String name, TestSnapshot node, FileMode mode, boolean fault) {
    node.socket = new SchedulerState.Socket("/run/docker.sock", mode);

    assertThat(node.evidence().diagnoses())
        .map(Diagnosis::cause)
        .isEqualTo(fault ? List.of(Cause.ENGINE_SOCKET_OPEN) : List.of());
  }
}
