package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class DemoIT {
  private static final String LEFT_BEHIND =
      "find /sys/fs/cgroup -name 'gpu-audit-demo*'; pgrep -l 'sleep|unshare|java' || true";

  @ParameterizedTest
  @EnumSource
  void itFindsWhatItStagedAndLeavesNothing(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      assertThat(lab.sh("cd /tmp; gpu-audit demo"))
          .startsWith("CRITICAL: 2 of 3 jobs are not isolated.");
      Report report = ReportJson.read(lab.sh("cat /tmp/reports/demo.json"));
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak no-policy declared:102",
          "gpu-leak partial-policy declared:103");
      assertThat(lab.sh("cat /tmp/reports/demo.html")).contains("demo-node");
      assertThat(lab.sh(LEFT_BEHIND + "; find /dev /run -name '*nvidia*' -o -name gpu-audit"))
          .isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"-INT -- -$!", "-TERM $!", "-KILL $!"})
  void itCleansUpWhenInterrupted(String kill) {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          cd /tmp
          set -m
          gpu-audit demo & await sh -c 'ls -d /sys/fs/cgroup/gpu-audit-demo*/job-102'
          kill %s
          wait $! || true
          """
              .formatted(kill));
      if (kill.startsWith("-KILL")) {
        lab.sh("await sh -c '! ls -d /sys/fs/cgroup/gpu-audit-demo*'");
      }
      assertThat(lab.sh(LEFT_BEHIND)).isEmpty();
    }
  }

  @Test
  void withoutRootItShowsTheRecordedReportFromARelocatedInstall() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      Lab.Run run =
          lab.run(
              """
              cp -R /opt/gpu-audit '/tmp/a b'
              cd /tmp
              run_as vision env -i '/tmp/a b/bin/gpu-audit' demo
              """);
      assertThat(run.exitCode()).as(run.err()).isZero();
      assertThat(run.err()).contains("recorded report");
      assertThat(run.out()).startsWith("CRITICAL: 2 of 3");
      lab.sh("test -s /tmp/reports/demo.html");
    }
  }
}
