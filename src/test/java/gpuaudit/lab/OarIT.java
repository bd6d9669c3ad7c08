package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real OAR under real systemd, from Debian unstable. */
@Tag("slow")
class OarIT {
  private static final String OAR = ". /lab/oar.sh; ";

  @Test
  void isolationShipsOffAndThePrintedFixesEndEachLeak() {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(OAR + "gpus 2 0 3 1; oar_start /dev/nvidia{0,1,2,3,3} ''");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured oar-devices-off");

      lab.sh(OAR + "oar_job vision -l gpu=1 -p 'gpu = 1'");
      Finding off = Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak oar-devices-off oar:1");
      assertThat(lab.openedBy("1")).hasSize(4);
      assertThat(off.nodes())
          .containsExactlyInAnyOrder("/dev/nvidia1", "/dev/nvidia2", "/dev/nvidia3");
      assertThat(off.fix())
          .startsWith("Set $Enable_devices_cg = \"YES\" in /etc/oar/job_resource_manager.pl");

      lab.sh(OAR + "oar_isolation YES; oar_job speech -l resource_id=1 -p 'gpu IS NULL'");
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak policy-not-applied oar:1",
          "gpu-leak oar-no-gpudevice oar:2");
      assertThat(lab.openedBy("2")).hasSize(4);
      assertThat(Expect.about(report, "oar:2").fix()).contains("oarnodesetting: /dev/null");

      lab.sh(
          OAR
              + """
              oardel 1 2; await sh -c '! ls /var/lib/oar/*_resources'; await oarnodesetting -r 6 -p gpudevice=/dev/null
              oar_job vision -l gpu=2 -p 'gpu < 3' & oar_job speech -l gpu=1 -p 'gpu = 4' &
              oar_job vision -l gpu=1 -p 'gpu = 5' & oar_job speech -l resource_id=1 -p 'gpu IS NULL'
              wait; systemctl daemon-reload
              """);
      for (String mode : List.of("none", "open")) {
        Report healthy = lab.scan("--probe", mode);
        Expect.healthy(healthy, "oar:3", "oar:4", "oar:5", "oar:6");
        Stream.of("3", "4", "5", "6")
            .forEach(job -> Expect.reachIs(healthy, "oar:" + job, lab.openedBy(job)));
        assertThat(healthy.evidence().programs())
            .map(program -> program.rules().toString())
            .contains("[deny c 195:2-3 rwm, deny c 508:1 rwm, allow a *:* rwm]");
      }
      lab.keep("oar-v2-healthy");

      // A job that was asked for with no script keeps its GPUs, and runs nothing.
      lab.sh(
          """
          cd /tmp; run_as speech oarsub -r "$(date '+%F %T')" -l gpu=1 -p 'gpu = 3'
          await sh -c 'oarstat -sj 7 | grep Running'
          """);
      assertThat(Expect.flat(lab.sh("gpu-audit who /dev/nvidia2")))
          .contains("given to job 7 (speech)");

      lab.sh(
          "touch /etc/oar/exclude_from_devices_isolation; chown vision /var/lib/oar/3_resources");
      Expect.findings(
          lab.scan(),
          Status.WARNING,
          "misconfigured oar-devices-off",
          "unverified allocation-unknown oar:3");
    }
  }
}
