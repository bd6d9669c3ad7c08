package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real HTCondor from Debian unstable, with its own discovery of GPUs. */
@Tag("slow")
class NewHtCondorIT {
  @Test
  void slotsOfAnyNameShareADividedGpu() {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 1 0
          condor_discover '-divide 2' 'NUM_SLOTS_TYPE_1 = 1' 'SLOT_TYPE_1 = 100%' 'SLOT_TYPE_1_PARTITIONABLE = true' \\
            'SLOT_TYPE_1_NAME_PREFIX = a100_slot' 'STARTER_LOG_NAME_APPEND = jobid' 'STARTER_HIDE_GPU_DEVICES = False || True'
          condor_job vision 2; condor_job speech 1
          """);
      List<String> jobs = List.of("1.0", "2.0");
      assertThat(lab.openedBy("2.0")).hasSize(1).isSubsetOf(lab.openedBy("1.0"));
      for (String mode : List.of("none", "open")) {
        Report report = lab.scan("--probe", mode);
        Expect.healthy(report, "htcondor:1.0", "htcondor:2.0");
        jobs.forEach(job -> Expect.reachIs(report, "htcondor:" + job, lab.openedBy(job)));
      }
      lab.keep("htcondor-25-divided");

      lab.sh("sed -i 's/False || True/Perhaps/' /etc/condor/config.d/99-lab");
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified config-not-understood");
      lab.sh("sed -i 's/Perhaps/False \\&\\& True/' /etc/condor/config.d/99-lab");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured htcondor-hiding-off");
      lab.sh("condor_reconfig; condor_job operator1 1");
      assertThat(lab.openedBy("3.0")).hasSize(2);
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak htcondor-hiding-off htcondor:3.0");
    }
  }

  @Test
  void withoutCgroupsTheStarterNamesItsSlot() {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 1 0
          condor_discover '' 'BASE_CGROUP =' 'STARTER_LOG_NAME_APPEND = false'
          condor_job vision 1
          """);
      assertThat(lab.openedBy("1.0")).hasSize(2);
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak htcondor-cgroups-off htcondor:1.0");
    }
  }

  @Test
  void aDiscoveredMigInstanceHidesNothing() {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0; mig 0 3 4; condor_discover ''
          set -- $(condor_status -af AssignedGPUs | tr , ' ')
          mig_smi $1:3 $2:4; condor_job vision 1
          """);
      Report report = lab.scan();
      assertThat(
              Expect.only(report, Status.CRITICAL, "gpu-leak htcondor-mig-not-hidden htcondor:1.0")
                  .gpus())
          .hasSize(1);
      Expect.reachIs(report, "htcondor:1.0", lab.openedBy("1.0"));
    }
  }
}
