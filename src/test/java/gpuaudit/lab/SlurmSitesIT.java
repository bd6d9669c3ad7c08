package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Slurm as sites run it: with AutoDetect, dynamic nodes, and names that are not the host's. */
class SlurmSitesIT {
  private static final String FOUR_JOBS =
      "; for _ in 1 2 3 4; do submit vision --gres=gpu:1 & done; wait";
  private static final String[] FOUR = {"slurm:1", "slurm:2", "slurm:3", "slurm:4"};

  /** The controller takes a node that is not in slurm.conf, and whose name has a domain. */
  private static final String DYNAMIC =
      """
      slurm_detects; sed -i '/^NodeName/d; $aMaxNodeCount=8' /etc/slurm/slurm.conf
      export NODE=gpu01.site.example; hostname $NODE; echo "127.0.0.1 $NODE" >>/etc/hosts; slurmctld_start
      """;

  private static void eachJobHasWhatItOpens(Lab lab, Report report) {
    for (JobResult job : report.jobs()) {
      Expect.reachIs(report, job.id(), lab.openedBy(job.id().substring("slurm:".length())));
      assertThat(job.given()).isEqualTo(job.reaches()).hasSize(1);
    }
  }

  @Test
  void nvmlOrdersWholeGpusByBus() {
    try (Lab lab = SlurmRelease.V24_11.lab()) {
      lab.sh(
          """
          gpus 2 3 0 1
          nvml
          echo AutoDetect=nvml | slurm_conf gpu:4
          slurm_detects
          slurm_start
          submit vision --gres=gpu:1
          submit speech --gres=gpu:1
          """);
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1", "slurm:2");
      eachJobHasWhatItOpens(lab, report);
      assertThat(lab.openedBy("1")).containsExactly("/dev/nvidia2");
      assertThat(report.summary()).doesNotContain("inferred");
      lab.keep("slurm-24.11-nvml");

      // The order is certain, so the right number of wrong GPUs is a leak.
      lab.sh("job=$(job_cgroup 1); strip_policy $job; deny ${job#$CGROUPS} 195:2 195:3 195:0");
      assertThat(lab.scan().status()).isEqualTo(Status.CRITICAL);
    }
  }

  @Test
  void nvmlFindsMigInstancesAndTheControllerMissesOne() {
    try (Lab lab = SlurmRelease.V24_11.lab()) {
      lab.sh(
          """
          gpus 1 0
          mig 1 1 7 8
          nvml
          echo AutoDetect=nvml | slurm_conf gpu:4
          slurm_detects
          slurm_start%s
          """
              .formatted(FOUR_JOBS));
      Report report = lab.scan();
      Expect.healthy(report, FOUR);
      eachJobHasWhatItOpens(lab, report);
      lab.keep("slurm-24.11-nvml-mig");

      lab.sh(
          """
          cancel_all; daemon_stop slurmd; rm -r $NVIDIA/capabilities/gpu1/mig/gi8; STATES='inval|drain.*' slurmd_start
          """);
      assertThat(Expect.only(lab.scan(), Status.WARNING, "gpu-count mig-differs").message())
          .contains("counts 4", "count reported lower than configured (3 < 4)");
      lab.keep("slurm-24.11-instance-lost");

      lab.sh(
          """
          sed -i s/gpu:4/gpu:3/ /etc/slurm/slurm.conf
          STATES='.*' slurm_restart
          await scontrol update NodeName=gpu01 State=RESUME
          submit vision --gres=gpu:3
          """);
      Expect.healthy(lab.scan(), "slurm:5");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "V26_05; true; gpu:4; AutoDetect=full",
        "V26_05; nvml; gpu:4; AutoDetect=full",
        "V26_05; true; gpu:4; AutoDetect=nvml\\nName=gpu File=/dev/nvidia[0-3]",
        "V24_11; true; gpu:4; AutoDetect=nvml\\nName=gpu File=/dev/nvidia[0-3]",
        "V24_11; nvml; gpu:big:4; AutoDetect=nvml\\nName=gpu Type=big File=/dev/nvidia[0-3]",
        "V22_05; nvml; gpu:a100:4; AutoDetect=nvml\\nName=gpu Type=a100 File=/dev/nvidia[0-3]"
      })
  void slurmSortsByBusOnlyWhatNvmlMatched(
      SlurmRelease release, String library, String gres, String gresConf) {
    try (Lab lab = release.lab()) {
      lab.sh(
          "gpus 2 3 0 1; %s; printf '%s\\n' | slurm_conf %s; slurm_detects; slurm_start"
                  .formatted(library, gresConf, gres)
              + FOUR_JOBS);
      Report report = lab.scan();
      Expect.healthy(report, FOUR);
      eachJobHasWhatItOpens(lab, report);
      assertThat(report.summary()).contains("inferred");
    }
  }

  @Test
  void aNodeIsFoundByAnAliasOfItsHost() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1; echo 'Name=gpu File=/dev/nvidia[0-1]' | slurm_conf gpu:1; sed -i '/^NodeName/s/gpu01.*0.1/wren7 NodeAddr=127.0.0.2/' /etc/slurm/slurm.conf
          echo '127.0.0.1 gpu01 wren7 localhost' >/etc/hosts; NODE=wren7 slurm_start
          """);
      Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-gres-incomplete");
      lab.sh("sed -i s/gpu:1/gpu:2/ /etc/slurm/slurm.conf; NODE=wren7 slurm_restart");
      Expect.healthy(lab.scan());

      // Now only the spool has the name.
      lab.sh("submit vision --gres=gpu:1; echo '127.0.0.1 gpu01 localhost' >/etc/hosts");
      Expect.healthy(lab.scan(), "slurm:1");
      lab.keep("slurm-v2-node-alias");
      lab.sh("cancel_all");
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified config-not-understood");
    }
  }

  @Test
  void theControllerNamesAFutureNode() {
    try (Lab lab = SlurmRelease.V24_11.lab()) {
      lab.sh(
          """
          slurm_gpus 0 1; nvml; sed -i "/^NodeName/cNodeName=spare[1-2] State=FUTURE Gres=gpu:2 $(slurmd -C | grep -o 'CPUs.*ThreadsPerCore=[0-9]*')" /etc/slurm/slurm.conf
          slurmctld_start; NODE=spare1 slurmd_start -F
          """);
      Expect.healthy(lab.scan());
      lab.sh("submit vision --gres=gpu:1");
      Expect.healthy(lab.scan(), "slurm:1");
    }
  }

  @Test
  void anOlderDynamicNodeCountsNoGpuByItself() {
    try (Lab lab = SlurmRelease.V24_11.lab()) {
      lab.sh(
          "gpus 1 0; nvml; echo AutoDetect=nvml | slurm_conf none; " + DYNAMIC + "slurmd_start -Z");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-gres-incomplete");
      lab.sh("submit vision");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak slurm-gres-incomplete slurm:1");

      lab.sh(
          """
          export NODE=$(hostname)
          cancel_all
          daemon_stop slurmd
          scontrol delete NodeName=$NODE
          slurmd_start -Z --conf Gres=gpu:2
          submit vision --gres=gpu:1
          """);
      Expect.healthy(lab.scan(), "slurm:2");
    }
  }

  @Test
  void aNewerDynamicNodeFillsItsGpusIn() {
    try (Lab lab = SlurmRelease.V26_05.lab()) {
      lab.sh(
          """
          gpus 1 0
          nvml
          slurm_conf none
          rm /etc/slurm/gres.conf
          %sslurmd_start -Z --conf Features=gpu
          """
              .formatted(DYNAMIC));
      Expect.healthy(lab.scan());
      lab.sh("submit vision --gres=gpu:1");
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1");
      eachJobHasWhatItOpens(lab, report);
      lab.keep("slurm-26.05-dynamic");
    }
  }

  @ParameterizedTest
  @EnumSource
  void onlyNewerReleasesConfineAGpuUnderAnotherName(SlurmRelease release) {
    try (Lab lab = release.lab()) {
      lab.sh(
          """
          gpus 0 1; printf 'Name=%s File=/dev/nvidia%s\\n' gpu 0 viz 1 | slurm_conf gpu:1,viz:1; sed -i s/gpu,shard/gpu,viz/ /etc/slurm/slurm.conf
          slurm_start; submit vision --gres=gpu:1; submit speech --gres=viz:1
          """);
      if (release == SlurmRelease.V22_05) {
        assertThat(lab.openedBy("1")).contains("/dev/nvidia1");
        Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak slurm-gres-incomplete slurm:1");
      } else {
        Report report = lab.scan();
        Expect.healthy(report, "slurm:1", "slurm:2");
        eachJobHasWhatItOpens(lab, report);
      }
    }
  }

  @Test
  void canariesRunSideBySideWhereMemoryIsScheduledByDefault() {
    try (Lab lab = SlurmRelease.V26_05.lab()) {
      lab.sh(
          """
          slurm_gpus 0 1
          sed -i '/SelectTypeParameters/d; s/CPUs=128/& RealMemory=4096/' /etc/slurm/slurm.conf
          slurm_start
          """);
      assertThat(lab.sh("gpu-audit accept --as vision --dry-run")).contains("--mem=64M");
      Report report = lab.report("gpu-audit accept --as vision --format json");
      assertThat(report.status()).as(report.text()).isEqualTo(Status.OK);
      assertThat(lab.sh("scontrol show job | grep -o 'MinMemoryNode=[^ ]*' | sort -u"))
          .isEqualTo("MinMemoryNode=64M");
    }
  }

  @Test
  void aPartitionMayNameItsNodesByASet() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf; sed -i '/^PartitionName/d; s/CPUs=128/& Features=accel/' /etc/slurm/slurm.conf
          printf '%s\\n' 'NodeName=cpu01 NodeAddr=127.0.0.2 State=DOWN' 'NodeSet=gpus Feature=accel' 'NodeSet=cpus Nodes=cpu01' \\
            'PartitionName=main Nodes=gpus OverSubscribe=EXCLUSIVE Default=YES' 'PartitionName=rest Nodes=cpus' >>/etc/slurm/slurm.conf
          slurm_start
          """);
      Expect.healthy(lab.scan());
      lab.sh("sed -i s/Nodes=cpus/Nodes=cpus,gpus/ /etc/slurm/slurm.conf; slurm_restart");
      Expect.only(lab.scan(), Status.WARNING, "misconfigured slurm-constrain-devices-off");
    }
  }
}
