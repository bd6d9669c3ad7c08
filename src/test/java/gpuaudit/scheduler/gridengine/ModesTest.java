package gpuaudit.scheduler.gridengine;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.scheduler.Diagnoses;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ModesTest {
  private static final long JOB_GROUP = 20007;
  private static final FileMode CLOSED = new FileMode(0660, 0, 0);
  private static final FileMode GIVEN = new FileMode(0660, 0, JOB_GROUP);

  private static Modes modes(FileMode first, FileMode second, boolean driverResets) {
    FileMode resetTo = driverResets ? TestNode.OPEN : null;
    return new Modes(
        TestNode.gpus(2)
            .mode("/dev/nvidia0", first, resetTo)
            .mode("/dev/nvidia1", second, resetTo)
            .evidence()
            .inventory(),
        Set.of(JOB_GROUP),
        Marking.GROUPS);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          nothing isolates | false | false | fault gridengine-no-isolation
          a prolog, and an open node | true | false | explanation gridengine-prolog; fault gridengine-nodes-open 1
          the driver has opened it | true | true | explanation gridengine-prolog; explanation gridengine-nodes-open 1
          """)
  void oneOfTwoNodesIsOpen(String name, boolean prolog, boolean driverResets, String expected) {
    Modes modes = modes(GIVEN, TestNode.OPEN, driverResets);

    assertThat(Diagnoses.brief(modes.diagnoses(prolog), modes.inventory()))
        .isEqualTo(Diagnoses.listed(expected));
    assertThat(modes.diagnoses(prolog))
        .allMatch(
            each ->
                each.fix().toString().contains("NVreg") == each.fix().toString().contains("mknod"));
  }

  @ParameterizedTest
  @CsvSource({"0660,0", "0666,1"})
  void noIsolationIsAFindingOnlyWhereANodeIsOpen(String mode, int findings) {
    FileMode second = new FileMode(Integer.parseInt(mode, 8), 0, 0);
    TestNode node =
        TestNode.gpus(2).mode("/dev/nvidia0", CLOSED, null).mode("/dev/nvidia1", second, null);
    modes(CLOSED, second, false).diagnoses(false).forEach(node::diagnosis);

    assertThat(node.report().findings())
        .hasSize(findings)
        .allMatch(it -> it.gpus().equals(List.of(node.gpu("1").id())));
  }

  @Test
  void aJobHasTheGpusOfItsGroup() {
    Modes modes = modes(TestNode.OPEN, GIVEN, false);

    assertThat(modes.allocation(Set.of(JOB_GROUP)).orElseThrow().gpus())
        .containsExactly(modes.inventory().gpus().get(1).id());
    assertThat(modes.allocation(Set.of(20008L)).orElseThrow().count()).isZero();
  }

  @Test
  void whereGroupsGiveOutNothingOnlyClosedNodesMeanAnEmptyAllocation() {
    assertThat(modes(CLOSED, TestNode.OPEN, false).allocation(Set.of(JOB_GROUP))).isEmpty();
    assertThat(modes(CLOSED, CLOSED, false).allocation(Set.of(JOB_GROUP)).orElseThrow().count())
        .isZero();
  }
}
