package gpuaudit.audit.attribute;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Basis;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The clients that {@code accept} starts as a user, and what a user can make look like them. */
class CanaryClientTest {
  @ParameterizedTest
  @CsvSource({
    "gpu-audit-run, java, 0, CANARY_CLIENT",
    "gpu-audit-run, gpu-audit-run, 0, OUTSIDE_JOB",
    "java, java, 0, OUTSIDE_JOB",
    "gpu-audit-run, java, 4001, OUTSIDE_JOB"
  })
  void onlyRootsOwnAuditExcusesItsChildren(String upper, String lower, long uid, Basis expected) {
    TestSnapshot node =
        new TestSnapshot()
            .child(1, 60, upper, 0, TestSnapshot.LOGIN)
            .child(60, 61, lower, uid, TestSnapshot.LOGIN)
            .child(61, 100, "srun", TestSnapshot.ANA, TestSnapshot.LOGIN);
    assertThat(node.evidence().processes())
        .filteredOn(group -> group.pids().contains(100))
        .map(group -> group.classification().basis())
        .containsExactly(expected);
  }
}
