package gpuaudit.scheduler.slurm.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Cleanup;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** A probe was in step 0 of a job that also has a batch step. The kernel here is made up. */
class LeftoversTest {
  private static final Path JOB = Path.of("/slurm/uid_1000/job_7");
  private static final Path STEP = JOB.resolve("step_0");
  private static final Path TASK = STEP.resolve("task_0");
  private static final Path BATCH = JOB.resolve("step_batch");
  private static final int FOR_EVER = 1_000_000;

  private final Proc batchStepd = process(10, JOB);
  private final Proc stepd = process(11, JOB);
  private final Proc task = process(12, TASK);
  private final Proc otherTask = process(13, STEP.resolve("task_1"));
  private final Set<Path> cgroups = new HashSet<>(Set.of(JOB, STEP, TASK));

  /** How many more looks find each process running. */
  private final Map<Proc, Integer> looksLeft = new HashMap<>();

  @Test
  void theJobsCgroupGoesOnceAnotherStepThatHadGivenUpOnItHasExited() {
    looksLeft.put(batchStepd, 3);
    tidy();
    assertThat(cgroups).isEmpty();
  }

  @Test
  void aCancelledStepIsWaitedForWhileItLooksForItsSrun() {
    looksLeft.put(stepd, 40);
    tidy();
    assertThat(cgroups).isEmpty();
  }

  @Test
  void aJobThatGoesOnKeepsItsCgroupAndIsNotWaitedFor() {
    cgroups.add(BATCH);
    looksLeft.put(batchStepd, FOR_EVER);
    tidy();
    assertThat(cgroups).containsOnly(JOB, BATCH);
    assertThat(looksLeft).containsEntry(batchStepd, FOR_EVER - 1);
  }

  @Test
  void aStepWithAnotherTaskIsLeftAloneAndIsNotWaitedFor() {
    looksLeft.put(stepd, FOR_EVER);
    looksLeft.put(otherTask, FOR_EVER);
    tidy();
    assertThat(cgroups).containsOnly(JOB, STEP, TASK);
    assertThat(looksLeft).containsEntry(stepd, FOR_EVER - 1);
  }

  private void tidy() {
    JobProcesses job =
        new JobProcesses(
            "7",
            List.of(
                Claim.Member.of(task, "0", false, false),
                Claim.Member.of(otherTask, "0", false, false)),
            List.of(batchStepd, stepd),
            Map.of("batch", batchStepd, "0", stepd));
    Leftovers.remove(
        new Kernel(), List.of(TASK.toString()), List.of(job), Deadline.in(Duration.ofMinutes(1)));
  }

  private static Proc process(int pid, Path cgroup) {
    return new Proc(
        pid,
        pid,
        1,
        pid,
        "x",
        pid,
        0,
        true,
        Credentials.ROOT,
        Map.of("devices", cgroup.toString()));
  }

  private final class Kernel implements Cleanup {
    @Override
    public boolean isEmpty(Path cgroup) {
      return cgroups.contains(cgroup);
    }

    @Override
    public boolean isLeaf(Path cgroup) {
      return cgroups.contains(cgroup)
          && cgroups.stream().map(Path::getParent).noneMatch(cgroup::equals);
    }

    @Override
    public boolean stillRuns(Proc process) {
      return looksLeft.merge(process, -1, Integer::sum) >= 0;
    }

    @Override
    public void remove(Path cgroup) {
      if (isLeaf(cgroup)) {
        cgroups.remove(cgroup);
      }
    }

    @Override
    public void removeTree(Path cgroup) {
      cgroups.removeIf(each -> each.startsWith(cgroup));
    }
  }
}
