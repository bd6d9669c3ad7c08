package gpuaudit.scheduler.slurm.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.GresSlot;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The releases that the lab does not run. The texts follow their format strings. */
class JobRecordTest {
  private static String record(String head, String nodes, String sharing) {
    return head
        + "\n"
        + "   UserId=vision(4001) GroupId=vision(4001)\n"
        + "   JobState=RUNNING Reason=None\n"
        + "   SubmitTime=MARK1 EligibleTime=MARK1\n"
        + "   StartTime=MARK2 EndTime=MARK9\n"
        + "   LastSchedEval=MARK2\n"
        + nodes
        + "\n   MinCPUsNode=1\n   "
        + sharing
        + " Contiguous=0\n   Command=/bin/train\n\n";
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "GRES_IDX=gpu(IDX:0-1)|0 1",
        "GRES_IDX=gpu:k80(IDX:3)|3",
        "GRES=gpu:a100:1(IDX:0),gpu:t4:2(IDX:2,3)|0 2 3",
        "GRES=gpu:nvidia_h100_nvl_3g.47gb:1(IDX:1),bandwidth(CNT:4)|1",
        "GRES=shard:2(0/4,2/4,0/4,0/4)|1",
        "GRES=mps:50(IDX:2)|2",
        "GRES=|"
      })
  void everyFormOfTheAllocationIsRead(String tail, String labels) {
    String text =
        record(
            "JobId=7 JobName=train",
            "     Nodes=gpu07 CPU_IDs=0 Mem=0 GRES=gpu:4(IDX:0-3)\n"
                + "     Nodes=gpu[01-02] CPU_IDs=0-15 Mem=64000 "
                + tail,
            "OverSubscribe=OK");
    Inventory inventory = Nodes.inventory(0, 0, 1, 2, 3);
    List<GresSlot> slots =
        inventory.gpus().stream()
            .map(gpu -> new GresSlot("", gpu.nodes(), List.of(gpu), null))
            .toList();
    Allocation allocation =
        new GresMap(slots, slots, false, null)
            .allocation(JobRecord.parse(text, "MARK", "7", "gpu02").get(0).gres(), false, false);
    assertThat(
            inventory.withIds(allocation.gpus()).stream()
                .map(Gpu::label)
                .collect(Collectors.joining(" ")))
        .isEqualTo(Objects.requireNonNullElse(labels, ""));
    assertThat(allocation.inferred()).isFalse();
    assertThat(allocation.shared().isEmpty()).isNotEqualTo(tail.matches(".*(shard|mps).*"));
  }

  @Test
  void aCountWithoutIndicesIsNotAnEmptyAllocation() {
    Allocation allocation =
        new GresMap(List.of(), List.of(), false, null).allocation("gpu:2(CNT:2)", false, false);
    assertThat(allocation.count()).isEqualTo(2);
    assertThat(allocation.inferred()).isTrue();
  }

  @Test
  void anotherNodesLineIsNoAllocation() {
    String text =
        record("JobId=7 JobName=x", "     Nodes=gpu07 CPU_IDs=0 Mem=0 GRES=", "OverSubscribe=OK");
    assertThat(JobRecord.parse(text, "MARK", "7", "gpu01").get(0).gres()).isNull();
  }

  @ParameterizedTest
  @CsvSource({
    "OverSubscribe=NO,true",
    "OverSubscribe=USER,false",
    "OverSubscribe=NO Exclusive=NO,false",
    "OverSubscribe=NO Exclusive=NODE,true"
  })
  void aSluidFindsItsJobAndExclusiveFollowsTheRelease(String sharing, boolean exclusive) {
    String text =
        record(
            "JobId=4312 ArrayJobId=4300 ArrayTaskId=7 JobName=train\n   SLUID=sEKNKTV3WPV500",
            "     Nodes=gpu01 CPU_IDs=0 Mem=0 GRES=",
            sharing);
    assertThat(JobRecord.parse(text, "MARK", "sEKNKTV3WPV500", "gpu01"))
        .containsExactly(
            new JobRecord(
                "4312",
                "train",
                4001L,
                "RUNNING",
                "",
                exclusive,
                9,
                2,
                1,
                "4300_7",
                "sEKNKTV3WPV500"));
  }

  @Test
  void withoutTheMarkOnlyAnUnambiguousAnswerIsBelieved() {
    String honest =
        record(
            "JobId=7 JobName=x",
            "     Nodes=gpu01 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)",
            "OverSubscribe=OK");
    String forgedLine = "\n     Nodes=gpu01 CPU_IDs=0 Mem=0 GRES=gpu:4(IDX:0-3)";
    assertThat(JobRecord.parse(honest, "OTHER", "7", "gpu01").get(0).gres())
        .isEqualTo("gpu:1(IDX:0)");
    assertThat(
            JobRecord.parse(
                    honest.replace("JobName=x", "JobName=x" + forgedLine), "OTHER", "7", "gpu01")
                .get(0)
                .gres())
        .isNull();
    assertThat(
            JobRecord.parse(
                honest.replace("JobName=x", "JobName=x" + forgedLine + "\n   MinCPUsNode=1"),
                "OTHER",
                "7",
                "gpu01"))
        .isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "/slurm/uid_41007/job_8812/step_0,8812,0,false",
    "/slurm_wren04/uid_1/job_3/step_batch/slurm,3,batch,false",
    "/system.slice/wren04_slurmstepd.scope/job_8812,8812,'',false",
    "/docker/ab/system.slice/slurmstepd.scope/job_5/step_0+1/slurm,5,0+1,true",
    "/hpc.slice/slurmstepd.scope/sEKNKTV3WPV500/step_extern/user/task_special,sEKNKTV3WPV500,extern,false",
    "/slurm/uid_1/job_3/step_0/slurm/uid_1/job_9/step_batch,3,0,false"
  })
  void everyPathLayoutNamesItsJob(String path, String job, String step, boolean helper) {
    assertThat(StepPath.parse(path))
        .get()
        .extracting(StepPath::job, StepPath::step, StepPath::helper)
        .containsExactly(job, step, helper);
    assertThat(StepPath.parse("/system.slice/slurmstepd.scope/system")).isEmpty();
  }
}
