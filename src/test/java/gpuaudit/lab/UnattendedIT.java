package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What cron and Nagios get when the JVM is in trouble, and what syslog gets as a leak changes. */
class UnattendedIT {
  private static final String LEAK =
      "gpus 0 1; process_in /jobs/a vision; declare_job a /dev/nvidia0";

  /** A runtime of the install's own, made of links to the real one's files. */
  private static final String RUNTIME =
      """
      jdk=$(</opt/gpu-audit/lib/java-home); runtime=/opt/gpu-audit/runtime
      rm -rf $runtime; mkdir $runtime; cp -Rs $jdk/{bin,lib,conf} $runtime
      cp -p --remove-destination $jdk/bin/java $runtime/bin
      cp -p --remove-destination $jdk/lib/libjli.so $runtime/lib
      cp -p --remove-destination $jdk/lib/server/libjvm.so $runtime/lib/server
      """;

  private static void cannotStart(Lab lab, String script) {
    Lab.Run run = lab.run("cd /tmp; " + script + "; gpu-audit check");
    assertThat(run.out()).as(script).startsWith("GPU_AUDIT UNKNOWN: ").hasLineCount(1);
    assertThat(run.exitCode()).as(script).isEqualTo(3);
  }

  @Test
  void underALimitTheScanRunsOrIsUnknown() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(LEAK);
      for (String limit : List.of("-v 4194304", "-v 1048576", "-d 1048576")) {
        assertThat(
                lab.report(
                        """
                        cd /tmp
                        ulimit %s
                        gpu-audit scan --format json --output here.json
                        """
                            .formatted(limit))
                    .status())
            .as(limit)
            .isEqualTo(Status.CRITICAL);
      }
      for (String limit : List.of("-v 400000", "-v 100000", "-v 20000", "-d 30000")) {
        cannotStart(lab, "ulimit " + limit);
      }
      // Somewhere in here is the limit under which the JVM starts and has nothing to spare.
      for (int mib = 450; mib < 1000; mib += 50) {
        Lab.Run run =
            lab.run("cd /tmp; ulimit -v " + mib * 1024 + "; gpu-audit check --timeout 60");
        assertThat(run.exitCode() + " " + run.out())
            .as("%d MiB", mib)
            .matches("(2 GPU_AUDIT CRITICAL|3 GPU_AUDIT UNKNOWN): .*\n");
      }
      assertThat(lab.sh("ls /tmp")).contains("here.json").doesNotContain("hs_err", "core");
    }
  }

  @Test
  void inADeletedDirectoryTheScanRunsAndARelativeOutputFails() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(LEAK);
      Lab.Run run =
          lab.run(
              "mkdir /tmp/gone; cd /tmp/gone; rmdir /tmp/gone; gpu-audit check --output r.json");
      assertThat(run.out()).startsWith("GPU_AUDIT CRITICAL: gpu-leak");
      assertThat(run.err()).contains("could not write", "r.json");
    }
  }

  @Test
  void aBrokenRuntimeIsUnknown() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(LEAK);
      assertThat(lab.run(RUNTIME + "gpu-audit check").exitCode()).isEqualTo(2);
      for (String damage :
          List.of(
              "rm $runtime/lib/modules",
              "truncate -s 9999 $runtime/lib/server/libjvm.so",
              "echo exit 1 >$runtime/bin/java",
              "truncate -s 9999 /opt/gpu-audit/lib/gpu-audit.jar")) {
        cannotStart(lab, RUNTIME + damage);
      }
    }
  }

  @Test
  void aHugeFileOfOtherJsonCostsNoOtherReport() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          LEAK
              + """
              ; mkdir /tmp/all; gpu-audit scan --output /tmp/all/good.json || true
              { echo '{"items": ['; yes '{"a":[1]},' | head -n 8600000; echo '0]}'; } >/tmp/all/other.json
              """);
      for (String limit : List.of("unlimited", "921600")) {
        Lab.Run run = lab.run("ulimit -v " + limit + "; gpu-audit report /tmp/all");
        assertThat(run.out()).startsWith("CRITICAL: 2 nodes: 1 CRITICAL, 1 UNKNOWN.");
        assertThat(run.err())
            .contains(
                "other.json: it is "
                    + (limit.equals("unlimited") ? "not a gpu-audit report" : "too large"));
      }
    }
  }

  @Test
  void syslogFollowsALeakThroughALapseAndABlindScan() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      lab.sh(
          LEAK
              + """
              ; syslog_start; mkdir /etc/gpu-audit
              check() { gpu-audit check --timeout 60 || true; }
              echo 'waivers: {rule: gpu-leak, user: vision, reason: r, expires: 2999-01-01}' >/etc/gpu-audit/config.yaml
              check; sed -i s/2999/2001/ /etc/gpu-audit/config.yaml; check; check
              echo nonsense >/etc/gpu-audit/config.yaml; check; rm /etc/gpu-audit/config.yaml
              chmod 666 /run/gpu-audit/allocations/a; check; chmod 644 /run/gpu-audit/allocations/a; check
              declare_job a /dev/nvidia0,/dev/nvidia1; check
              await grep -q 'cleared rule=gpu-leak' /tmp/syslog
              """);
      assertThat(lab.sh("grep -o 'daemon.* rule=gpu-leak' /tmp/syslog").lines())
          .containsExactly(
              "daemon.notice gpu-audit: new rule=gpu-leak",
                  "daemon.err gpu-audit: new rule=gpu-leak",
              "daemon.notice gpu-audit: not-checked rule=gpu-leak",
                  "daemon.notice gpu-audit: cleared rule=gpu-leak");
    }
  }
}
