package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real HTCondor, from Debian 13. */
@Tag("slow")
class HtCondorIT {
  @Test
  void hiddenGpusAreIsolatedAndTheNodeIsAccepted() {
    try (Lab lab = Lab.onDebian13()) {
      lab.sh(
          """
          gpus 2 0 3 1; condor_inventory 0 1 2 3 | condor_start; watch_start; watch_shows watch_opens_seen 1
          FIRST='own=/sys/fs/cgroup$(sed -n s/^0:://p /proc/self/cgroup); mkdir -p $own/htcondor/x_slot9_9@pilot; sleep 600 & echo $! >$own/htcondor/x_slot9_9@pilot/cgroup.procs' condor_job vision 1
          condor_job speech 2; condor_job speech 0; daemon_stop watch
          """);
      for (String mode : List.of("open", "none")) {
        Report report = lab.scan("--probe", mode);
        Expect.healthy(report, "htcondor:1.0", "htcondor:2.0", "htcondor:3.0");
        Stream.of("1.0", "2.0", "3.0")
            .forEach(job -> Expect.reachIs(report, "htcondor:" + job, lab.openedBy(job)));
        assertThat(report.evidence().observations())
            .extracting(seen -> seen.place().where())
            .anyMatch(path -> path.endsWith("@pilot"));
      }
      lab.keep("htcondor-v2-healthy");
      // As the startd runs it: not as root, from the file that cron saves.
      assertThat(
              lab.sh(
                  """
                  gpu-audit check --output /run/gpu-audit/last.json >/dev/null
                  run_as condor /opt/gpu-audit/packaging/gpu-audit-condor-cron
                  """))
          .contains("GpuAuditStatus = \"OK\"");

      lab.sh("kill -STOP $(pgrep condor_startd)");
      assertThat(lab.scan("--timeout 6").jobs())
          .hasSize(3)
          .allMatch(job -> job.verdict() == JobResult.Verdict.UNVERIFIED);
      lab.sh(
          """
          kill -CONT $(pgrep condor_startd)
          condor_rm -all
          await sh -c '! pgrep condor_starter'
          """);

      Report accepted = lab.report("gpu-audit accept --as vision --format json");
      assertThat(accepted.cases())
          .extracting(each -> each.name() + " " + each.result())
          .as(accepted.cases().toString())
          .containsExactly(
              "no-gpu passed",
              "one-gpu passed",
              "several-gpus passed",
              "narrow-step skipped",
              "every-gpu passed",
              "ssh passed",
              "release passed");
      assertThat(accepted.status()).isEqualTo(Status.OK);
    }
  }

  @Test
  void hidingIsSwitchedOff() {
    try (Lab lab = Lab.onDebian13()) {
      lab.sh(
          """
          gpus 0 1; condor_inventory 0 1 | condor_start 'STARTER_HIDE_GPU_DEVICES = false' \\
            "$(sed s,/usr/local/sbin,/opt/gpu-audit/packaging, /opt/gpu-audit/packaging/htcondor.conf)" 'STARTD_CRON_GPUAUDIT_PERIOD = 2'
          """);
      Expect.only(lab.scan(), Status.WARNING, "misconfigured htcondor-hiding-off");
      lab.sh("condor_job vision 1");
      Finding finding =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak htcondor-hiding-off htcondor:1.0");
      lab.keep("htcondor-v2-hiding-off");
      assertThat(lab.openedBy("1.0")).hasSize(2);
      assertThat(finding.fix())
          .startsWith("Set STARTER_HIDE_GPU_DEVICES=true in /etc/condor/config.d/99-lab");
      lab.sh(
          """
          gpu-audit check --output /run/gpu-audit/last.json || true
          await sh -c 'condor_status -af GpuAuditStatus | grep CRITICAL'
          """);

      lab.sh(
          """
          sed -i 15s/false/true/ /etc/condor/config.d/99-lab
          condor_rm -all
          condor_reconfig
          await sh -c '! pgrep condor_starter'
          condor_job vision 1
          """);
      Expect.healthy(lab.scan(), "htcondor:2.0");
    }
  }

  @Test
  void withoutPropertyAdsAJobIsLockedOutOfItsOwnGpu() {
    try (Lab lab = Lab.onDebian13()) {
      lab.sh("gpus 0 1; condor_inventory 0 1 | head -1 | condor_start; condor_job vision 1");
      assertThat(lab.openedBy("1.0")).isEmpty();
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "locked-out htcondor-no-gpu-ads htcondor:1.0")
                  .nodes())
          .containsExactly("/dev/nvidia0");
    }
  }

  /**
   * This release drops an id that -divide repeats, so the GPU is listed by its short and its full
   * UUID.
   */
  @Test
  void aGpuThatTheInventoryListsTwiceIsShared() {
    try (Lab lab = Lab.onDebian13()) {
      lab.sh(
          """
          gpus 0 1; full=abc00001-1111-2222-3333-444455556666
          { condor_inventory 1 | sed "1s/\\"$/, GPU-$full\\"/"; echo "GPU_${full//-/_}=[ id=\\"GPU-$full\\"; DeviceUuid=\\"$full\\"; ]"; } | condor_start
          condor_job vision 1; condor_job speech 1
          """);
      assertThat(lab.openedBy("1.0"))
          .containsExactly("/dev/nvidia1")
          .isEqualTo(lab.openedBy("2.0"));
      Expect.healthy(lab.scan(), "htcondor:1.0", "htcondor:2.0");
    }
  }

  @Test
  void hidingFailsOpenOnMig() {
    try (Lab lab = Lab.onDebian13()) {
      lab.sh(
          """
          gpus 0; mig 0 3 4
          mig_smi MIG-aaaa:4 MIG-bbbb:3
          printf '%s\\n' 'DetectedGPUs="MIG-aaaa, MIG-bbbb"' 'MIG_aaaa=[ id="MIG-aaaa"; DeviceUuid="MIG-aaaa"; ]' 'MIG_bbbb=[ id="MIG-bbbb"; DeviceUuid="MIG-bbbb"; ]' | condor_start
          condor_job vision 1
          """);
      Report report = lab.scan();
      assertThat(
              Expect.only(report, Status.CRITICAL, "gpu-leak htcondor-mig-not-hidden htcondor:1.0")
                  .gpus())
          .containsExactly("0000:10:00.0/3/0");
      Expect.reachIs(report, "htcondor:1.0", lab.openedBy("1.0"));
      lab.keep("htcondor-v2-mig-not-hidden");
    }
  }
}
