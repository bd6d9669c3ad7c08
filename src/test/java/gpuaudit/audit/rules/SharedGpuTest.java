package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class SharedGpuTest {

  static Stream<RuleCase> cases() {
    return Stream.of(
        finds(
            "two jobs were given one GPU",
            twice(),
            "shared-gpu double-allocation slurm:1 [0]",
            "shared-gpu double-allocation slurm:2 [0]"),
        finds(
            "a whole GPU beside a shard of it",
            twice().sharing(),
            "shared-gpu double-allocation slurm:1 [0]",
            "shared-gpu double-allocation slurm:2 [0]"),
        quiet(
            "both have shards",
            gpus(2).job("ana", "0", opens("0")).sharing().job("bo", "0", opens("0")).sharing()),
        quiet("a job runs in the pod that has its GPU", besideAPod("/kubepods/pod1/c/job_2")),
        finds(
            "a job runs in another pod",
            besideAPod("/kubepods/pod12/c/job_2"),
            "shared-gpu double-allocation slurm:1 [0]",
            "shared-gpu double-allocation slurm:2 [0]"),
        finds(
            "nothing allocates, and two users reach one GPU",
            unallocated("bo", "0"),
            "shared-gpu no-policy slurm:1 [0]",
            "shared-gpu no-policy slurm:2 [0]"),
        finds(
            "the same, with a fault that explains it",
            unallocated("bo", "0").fault(Cause.GRIDENGINE_NO_ISOLATION),
            "shared-gpu gridengine-no-isolation slurm:1 [0]",
            "shared-gpu gridengine-no-isolation slurm:2 [0]"),
        finds(
            "one user's jobs prove no sharing",
            unallocated("ana", "0"),
            "unverified nothing-allocates slurm:1 []",
            "unverified nothing-allocates slurm:2 []"),
        finds(
            "jobs on different GPUs prove no sharing",
            unallocated("bo", "1"),
            "unverified nothing-allocates slurm:1 []",
            "unverified nothing-allocates slurm:2 []"));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestNode twice() {
    return gpus(2).job("ana", "0", opens("0")).job("bo", "0", opens("0"));
  }

  private static TestNode besideAPod(String cgroup) {
    return gpus(2)
        .job("ana", "0", opens("0").in("/kubepods/pod1/c"))
        .ofKubernetes()
        .job("bo", "0", opens("0").in(cgroup));
  }

  private static TestNode unallocated(String secondUser, String secondGpu) {
    return gpus(2)
        .job("ana", null, opens("0"))
        .problem(Cause.NOTHING_ALLOCATES)
        .job(secondUser, null, opens(secondGpu))
        .problem(Cause.NOTHING_ALLOCATES);
  }

  @Test
  void itNamesTheRivalAndBothSources() {
    Finding first = twice().report().findings().get(0);

    assertThat(first.message())
        .isEqualTo("Job 1 (ana) was given GPU 0, and so was job 2 (bo), with no sharing set up.");
    assertThat(first.evidence())
        .map(String::valueOf)
        .containsExactly("allocation of slurm:1: scontrol", "allocation of slurm:2: scontrol");
  }
}
