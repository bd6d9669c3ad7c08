package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.only;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.cap;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class GpuLeakTest {

  static Stream<RuleCase> cases() {
    return Stream.concat(
        Rule.GPU_LEAK.causes().stream().map(GpuLeakTest::explainedBy),
        Stream.of(
            quiet(
                "each job opens only its own GPU",
                gpus(2).job("ana", "0", opens("0")).job("bo", "1", opens("1"))),
            quiet("a job with no GPU opens none", gpus(2).job("ana", "", opens())),
            quiet(
                "an open policy, but the job was given every GPU",
                gpus(2).job("ana", "0 1", opens("0", "1"))),
            quiet(
                "the job holds the whole node",
                gpus(2).job("ana", "0", opens("0", "1")).exclusive()),
            quiet(
                "jobs on one card share the card's node",
                mig().job("ana", "0/7/0", opens("0/7/0")).job("bo", "0/8/0", opens("0/8/0"))),
            quiet(
                "one capability of another instance is not enough",
                mig().job("ana", "0/7/0", opens("0/7/0").gets(Errno.OK, cap(75)))),
            finds(
                "nothing is denied",
                gpus(3).job("ana", "0", opens("0", "1", "2")),
                "gpu-leak no-policy slurm:1 [1, 2]"),
            finds(
                "one GPU is left out of the policy",
                gpus(3).job("ana", "0", opens("0", "2")),
                "gpu-leak partial-policy slurm:1 [2]"),
            finds(
                "a job with no GPU opens one",
                gpus(2).job("ana", "", opens("1")),
                "gpu-leak partial-policy slurm:1 [1]"),
            finds(
                "only one step leaks",
                gpus(2).job("ana", "0", opens("0"), opens("0", "1").step(0)),
                "gpu-leak no-policy slurm:1 [1]"),
            finds(
                "another instance on the same card",
                mig().job("ana", "0/7/0", opens("0/7/0", "0/8/0")),
                "gpu-leak no-policy slurm:1 [0/8/0]"),
            finds(
                "exclusive, but another job runs",
                gpus(2).job("ana", "0", opens("0", "1")).exclusive().job("bo", "1", opens("1")),
                "gpu-leak no-policy slurm:1 [1]"),
            finds(
                "a diagnosis explains only its own GPUs",
                gpus(4)
                    .job("ana", "0", opens("0", "1", "2"))
                    .fault(Cause.SLURM_GRES_INCOMPLETE, "2"),
                "gpu-leak partial-policy slurm:1 [1]",
                "gpu-leak slurm-gres-incomplete slurm:1 [2]"),
            finds(
                "a missing policy does not explain a partial one",
                gpus(3)
                    .job("ana", "0", opens("0", "1"))
                    .diagnosis(Diagnosis.notApplied("slurm", "Why.", "Fix.")),
                "gpu-leak partial-policy slurm:1 [1]"),
            finds(
                "another scheduler's diagnosis explains nothing",
                leaking().diagnosis(Diagnosis.notApplied("pbs", "Why.", "Fix.")),
                "gpu-leak no-policy slurm:1 [1]")));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestNode leaking() {
    return gpus(2).job("ana", "0", opens("0", "1"));
  }

  private static RuleCase explainedBy(Cause cause) {
    return finds(
        "explained by " + cause,
        leaking().explanation(Symptom.ANY_LEAK, cause),
        "gpu-leak " + cause + " slurm:1 [1]");
  }

  @Test
  void itShowsTheProofAndWhoseWorkIsExposed() {
    Finding leak = only(leaking().job("bo", "1", opens("1")).fault(Cause.SLURM_TASK_CGROUP_OFF));

    assertThat(leak.message())
        .isEqualTo(
            "Job 1 (ana) was given GPU 0 but can also open GPU 1. This exposes job 2 (bo). Why"
                + " slurm-task-cgroup-off.");
    assertThat(leak.exposes()).containsExactly(id(2));
    assertThat(leak.pids()).containsExactly(100);
    assertThat(leak.evidence())
        .map(String::valueOf)
        .containsExactly(
            "place: step batch, uid 1000, in /job",
            "policy: devices.list reads \"a *:* rwm\", which shows no denials",
            "probe: on /dev/nvidia1, open() was allowed");
  }

  @Test
  void theNodesAtFaultLeaveOutTheSharedCard() {
    assertThat(only(mig().job("ana", "0/7/0", opens("0/7/0", "0/8/0"))).nodes())
        .containsExactly(cap(75), cap(76));
  }

  @Test
  void theFixHasEveryFaultButNoGuess() {
    Finding leak =
        only(hinted().fault(Cause.SLURM_TASK_CGROUP_OFF).fault(Cause.SLURM_CONSTRAIN_DEVICES_OFF));

    assertThat(leak.cause()).isEqualTo(Cause.SLURM_TASK_CGROUP_OFF);
    assertThat(leak.fix().toString())
        .isEqualTo("Fix slurm-task-cgroup-off. Fix slurm-constrain-devices-off.");
  }

  @Test
  void withoutAFaultAHintAddsToTheFixAndNamesNoCause() {
    Finding leak = only(hinted());

    assertThat(leak.cause()).isEqualTo(Cause.NO_POLICY);
    assertThat(leak.fix().toString())
        .startsWith("Have the scheduler")
        .endsWith(". Fix slurm-known-bug.");
  }

  @Test
  void aPlainCauseBringsNoKnownBug() {
    Finding leak = only(hinted().explanation(Symptom.NO_POLICY, Cause.JOB_PREDATES_CONFIG));

    assertThat(leak.fix().toString()).isEqualTo("Fix job-predates-config.");
  }

  private static TestNode hinted() {
    return leaking()
        .diagnosis(
            said -> said.as(it -> new Diagnosis.Hint(it, Symptom.ANY_LEAK, true)),
            Cause.SLURM_KNOWN_BUG);
  }
}
