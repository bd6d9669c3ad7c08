package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A GPU whose driver blocks, and one that is idle, must both be left as they are. */
class SickGpuIT {
  private static final String NODE =
      """
      . /lab/driver.sh; gpus 0 1 2; deny /jobs/a 195:0 195:1; process_in /jobs/a vision; declare_job a /dev/nvidia2
      """;

  /** The output goes through a pipe, as under cron, which waits for every process that holds it. */
  private static final String CHECK = "set -o pipefail; gpu-audit check --format json 2>&1 | cat";

  private static final String STUCK = "pgrep -x java || true; pgrep -c gpu-audit || true";

  private static Lab start() {
    Lab.require(Files.exists(Path.of("/dev/fuse")), "this kernel has no FUSE");
    return Lab.start(Lab.Layout.V2, "python3");
  }

  @Test
  void aReadThatBlocksLeavesOneProcessHoweverManyRunsFollow() {
    try (Lab lab = start()) {
      lab.sh(
          NODE
              + "for gpu in 0 1; do block_reads $NVIDIA/gpus/$(bus_address $gpu)/information;"
              + " done");
      for (String why : List.of("did not answer in time", "still stuck", "still stuck")) {
        Report report = lab.report(CHECK);
        Expect.findings(
            report, Status.UNKNOWN, "unverified gpu-unavailable", "unverified gpu-unavailable");
        assertThat(report.findings()).allMatch(finding -> finding.message().contains(why));
        assertThat(report.jobs()).as("the healthy GPU is still audited").hasSize(1);
        assertThat(lab.sh(STUCK)).isEqualTo("1");
      }
      assertThat(calls(lab.scan()).values()).containsOnly("faccessat2");
      assertThat(lab.sh("gpu-audit devices; " + STUCK)).contains("Unavailable").endsWith("\n1");

      lab.sh(". /lab/driver.sh; heal");
      Expect.healthy(lab.scan(), "declared:a");
    }
  }

  @Test
  void aSlowReadIsWaitedForAlsoByARunBesideIt() {
    try (Lab lab = start()) {
      // Each open of the pipe is answered a second later.
      assertThat(
              lab.sh(
                      NODE.replace("vision;", "vision >/dev/null;")
                          + """
                          file=$NVIDIA/gpus/$(bus_address 0)/information; mv $file /tmp/text; mkfifo $file
                          while sleep 1; do cat /tmp/text >$file; done >/dev/null 2>&1 &
                          gpu-audit scan >/tmp/first & gpu-audit scan >/tmp/second; wait $!; head -qn1 /tmp/first /tmp/second
                          """)
                  .lines())
          .hasSize(2)
          .allMatch(line -> line.startsWith("OK"));
    }
  }

  @Test
  void aStuckNvidiaSmiIsNotJoinedByAnother() {
    try (Lab lab = start()) {
      lab.sh(
          """
          . /lab/driver.sh
          gpus 0
          mig 0 3 4
          touch /tmp/lock
          block_reads /tmp/lock
          fake_smi / 'read -r _ </tmp/lock'
          """);
      for (int run = 0; run < 2; run++) {
        assertThat(lab.sh("gpu-audit devices --timeout 6; pgrep -c nvidia-smi"))
            .contains("0/3/0  unknown")
            .endsWith("\n2");
      }
      assertThat(lab.sh(". /lab/driver.sh; heal; gpu-audit devices")).contains("0/3/0  1g.10gb");
    }
  }

  @Test
  void onlyAGpuThatIsDeniedOrAwakeIsOpened() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          holdable /dev/nvidia0 7
          holdable /dev/nvidia1 5
          deny /jobs/a 1:5
          process_in /jobs/a vision
          declare_job a /dev/nvidia0
          """);
      assertThat(calls(lab.scan()))
          .containsEntry("/dev/nvidia0", "faccessat2")
          .containsEntry("/dev/nvidia1", "open");

      lab.sh("process_in /system.slice/nvidia-persistenced.service root 'exec 3</dev/nvidia0'");
      Report awake = lab.scan();
      Expect.healthy(awake, "declared:a");
      assertThat(calls(awake)).containsEntry("/dev/nvidia0", "open");
    }
  }

  /** The call that the first place's probe made on each node. */
  static Map<String, String> calls(Report report) {
    Map<String, String> calls = new HashMap<>();
    report
        .evidence()
        .observations()
        .get(0)
        .probe()
        .attempts()
        .forEach(attempt -> attempt.nodes().forEach(node -> calls.put(node, attempt.call())));
    return calls;
  }
}
