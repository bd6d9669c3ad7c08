package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;

/** Thousands of audits beside real jobs. */
@Tag("stress")
class StressIT {
  private static final String NODE = ". /lab/stress.sh; slurm_gpus 0 1 2 3; slurm_start; ";

  /** Prints any process or cgroup that is left, and the reason for which the node is drained. */
  private static final String LEFT_OVER =
      "pgrep -a 'gpu-audit|java|scontrol' || true; find /sys/fs/cgroup -name 'job_*'; sinfo -h -o"
          + " %E";

  @OnV1AndV2
  void fiveThousandAuditsWhileJobsComeAndGo(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout, "busybox")) {
      String failures =
          lab.sh(
              NODE
                  + """
                  churn_start
                  watch_start --interval 0.02 --probe open
                  until [ "$(watch_metric watch_audits_total)" -ge 5000 ]; do
                    gpu-audit scan || echo "a scan exited $?"
                    sleep 4
                  done | grep -A 30 -E '^(CRITICAL|WARNING|UNKNOWN|a scan)' || true
                  daemon_stop watch
                  grep -v -e ' OK: ' -e serving -e 'seen as .* happen' /tmp/watch.log || true
                  gpu-audit history --format json >/tmp/history.json
                  sed -n 's/.*"isolated": \\([0-9]*\\).*/\\1/p' /tmp/history.json >/tmp/verified
                  churn_stop
                  """);
      assertThat(failures).isEmpty();
      assertThat(lab.run(LEFT_OVER).out()).isEqualTo("none\n");
      assertThat(lab.sh("grep -o 'JobState=[A-Z_]*' /tmp/completed | sort -u").lines())
          .isSubsetOf("JobState=COMPLETED", "JobState=CANCELLED");
      assertThat(lab.sh("cat /tmp/failed; grep -i drain /var/log/slurm/* || true")).isEmpty();
      int[] counts =
          Stream.of(
                  "wc -l </tmp/completed",
                  "wc -l </tmp/suspended",
                  "echo $(($(paste -sd+ /tmp/verified)))")
              .mapToInt(script -> Integer.parseInt(lab.sh(script)))
              .toArray();
      System.out.printf(
          "%s: 5000 audits, %d jobs, %d suspensions, %d verdicts%n",
          layout, counts[0], counts[1], counts[2]);
      assertThat(IntStream.of(counts)).allMatch(count -> count > 20);
    }
  }

  @OnV1AndV2
  void aJvmKilledAtAnyMomentLeavesTheReportWholeAndNothingBehind(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(NODE + "for job in {1..4}; do submit vision --gres=gpu:1; done; mkdir /tmp/reports");
      String scan = "gpu-audit scan --output /tmp/reports/r.json >/dev/null";
      lab.sh(scan);
      long millis = lab.run(scan).took().toMillis();
      Random random = new Random(1);
      int killed = 0;
      for (int round = 0; round < 100; round++) {
        String ended =
            lab.sh(
                scan
                    + " & sleep "
                    + random.nextLong(millis) / 1000.0
                    + """
                    ; kill -KILL $! || true; wait $! || echo $?
                    await sh -c '! pgrep "gpu-audit|java|scontrol"'
                    """);
        killed += ended.equals("137") ? 1 : 0;
        Expect.healthy(
            lab.report("cat /tmp/reports/r.json"), "slurm:1", "slurm:2", "slurm:3", "slurm:4");
      }
      System.out.printf("%s: %d of 100 scans were killed before their end%n", layout, killed);
      assertThat(killed).isGreaterThan(30);
      assertThat(lab.sh("squeue -h -o %T").lines()).hasSize(4).containsOnly("RUNNING");
      assertThat(lab.run("cancel_all; " + LEFT_OVER).out()).isEqualTo("none\n");
    }
  }
}
