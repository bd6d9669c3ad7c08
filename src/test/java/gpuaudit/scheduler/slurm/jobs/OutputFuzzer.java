package gpuaudit.scheduler.slurm.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.SameAsWhole;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Any text from scontrol is read or refused, and no text of a job's changes its allocation, or what
 * its excerpt says.
 */
public final class OutputFuzzer {
  private static final String HONEST =
      """
      JobId=7 JobName=%s
         UserId=vision(4001) GroupId=vision(4001)
         JobState=RUNNING Reason=None
         SubmitTime=%2$s1 EligibleTime=%2$s1
         StartTime=%2$s2 EndTime=%2$s9
           Nodes=gpu01 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)
         MinCPUsNode=1
         OverSubscribe=OK Contiguous=0
         Command=%1$s
      """;

  private OutputFuzzer() {}

  public static void fuzzerTestOneInput(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    for (JobRecord record : JobRecord.parse(text, "MARK", "7", "gpu01")) {
      record.remembered().ifPresent(kept -> assertThat(JobRecord.recalled(kept)).isPresent());
      try {
        new GresMap(List.of(), List.of(), false, null)
            .allocation(Objects.requireNonNullElse(record.gres(), ""), false, false);
      } catch (IllegalArgumentException e) {
        assertThat(e).isExactlyInstanceOf(IllegalArgumentException.class);
      }
    }
    StepPath.parse(text);

    String mark = "T" + Long.toHexString(ThreadLocalRandom.current().nextLong()) + "T";
    SameAsWhole.job(HONEST.formatted(text, mark), mark, "7");
    assertThat(JobRecord.parse(HONEST.formatted(text, mark), mark, "7", "gpu01"))
        .singleElement()
        .matches(
            record ->
                "gpu:1(IDX:0)".equals(record.gres())
                    && record.state().equals("RUNNING")
                    && !record.exclusive()
                    && record.endTime() == 9)
        .matches(record -> record.owner() == null || record.owner() == 4001);
  }
}
