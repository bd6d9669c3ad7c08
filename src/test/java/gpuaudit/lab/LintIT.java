package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Applies lint's patch, as printed, to two real Slurm nodes that share their lines. */
class LintIT {
  private static final String SIBLINGS = ". /lab/siblings.sh\n";
  private static final List<String> NODES = List.of("wren07", "wren08");
  private static final String TWO_FILES =
      "echo 'NodeName=wren[07-08] Name=gpu File=/dev/nvidia[0-1]' | siblings_conf gpu:2\n";
  private static final String LINT =
      "cd $(</tmp/conf-dir); gpu-audit lint . --inventory /tmp/reports";

  /** What each node has, and the configuration that they share. */
  private enum Staged {
    NO_TASK_CGROUP(
        "slurm-task-cgroup-off", "sed -i s,task/cgroup,task/none, /etc/slurm/slurm.conf"),
    DEVICES_UNCONSTRAINED(
        "slurm-constrain-devices-off", "sed -i 's/^Constrain/#&/' /etc/slurm/cgroup.conf"),
    CGROUPS_DISABLED(
        "slurm-cgroup-disabled",
        "sed -i s,cgroup/v2,disabled, /etc/slurm/cgroup.conf; sed -i 's,task/cgroup,task/none,;"
            + " s,proctrack/cgroup,proctrack/linuxproc,' /etc/slurm/slurm.conf"),
    LOW_COUNT("slurm-gres-incomplete", "sed -i s/gpu:2/gpu:1/ /etc/slurm/slurm.conf"),
    BOTH_HAVE_ANOTHER_GPU("slurm-gres-incomplete", "gpus 0 1 2", "gpus 0 1 2", TWO_FILES),
    ONE_HAS_ANOTHER_GPU("slurm-gres-incomplete", "gpus 0 1 2", "gpus 0 1", TWO_FILES),
    ONE_HAS_ANOTHER_INSTANCE(
        "slurm-gres-incomplete",
        "gpus 0; mig 0 7 8",
        "gpus 0; mig 0 7 8 9",
        "gpus 0; mig 0 7 8 | sed 's/gpu /&Type=1g.10gb /' | siblings_conf gpu:1g.10gb:2\n");

    final String cause;
    final String script;

    Staged(String cause, String fault) {
      this(cause, "gpus 0 1", "gpus 0 1", TWO_FILES + fault + "\n");
    }

    Staged(String cause, String wren07, String wren08, String conf) {
      this.cause = cause;
      script = "sibling wren07 '%s'; sibling wren08 '%s'\n%s".formatted(wren07, wren08, conf);
    }
  }

  @Test
  void aRangeIsSplitAndBothNodesStayInService() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "patch")) {
      mend(lab, Staged.ONE_HAS_ANOTHER_GPU, false, false);
      assertThat(lab.sh("grep ^NodeName /etc/slurm/slurm.conf").lines())
          .containsExactly(
              "NodeName=wren07 NodeAddr=127.0.0.7 Port=7007 CPUs=128 Gres=gpu:3 # the birds",
              "NodeName=wren08 NodeAddr=127.0.0.8 Port=7008 CPUs=128 Gres=gpu:2 # the birds");
    }
  }

  /** Slurm 22.05 can't disable cgroups. */
  @ParameterizedTest(name = "{0} on {1}")
  @CsvSource({
    "NO_TASK_CGROUP, V22_05",
    "DEVICES_UNCONSTRAINED, V22_05",
    "CGROUPS_DISABLED, V24_11",
    "LOW_COUNT, V24_11",
    "BOTH_HAVE_ANOTHER_GPU, V22_05",
    "ONE_HAS_ANOTHER_INSTANCE, V24_11"
  })
  void afterThePatchBothNodesAreAccepted(Staged staged, SlurmRelease release) {
    mendAndAccept(staged, release, false);
  }

  /** The steps that load a change differ between these releases. */
  @ParameterizedTest(name = "{0} on {1}")
  @CsvSource({
    "DEVICES_UNCONSTRAINED, V22_05",
    "BOTH_HAVE_ANOTHER_GPU, V22_05",
    "NO_TASK_CGROUP, V24_11",
    "CGROUPS_DISABLED, V24_11",
    "ONE_HAS_ANOTHER_GPU, V24_11"
  })
  void soAreConfiglessNodes(Staged staged, SlurmRelease release) {
    mendAndAccept(staged, release, true);
  }

  private static void mendAndAccept(Staged staged, SlurmRelease release, boolean configless) {
    try (Lab lab = release.lab()) {
      mend(lab, staged, configless, release != SlurmRelease.V22_05);
      for (String node : NODES) {
        Report report = lab.report(on(node, "gpu-audit accept --as vision --format json"));
        assertThat(report.status()).as(report.cases() + report.text()).isEqualTo(Status.OK);
      }
      lab.sh(SIBLINGS + "in_service");
    }
  }

  @Test
  void slurmInAPodIsNotToldToCountOtherPodsGpus() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus {0..7}; echo Name=gpu File=/dev/nvidia3 | slurm_conf gpu:1
          KUBERNETES_SERVICE_HOST=127.0.0.1 slurm_start; submit vision --gres=gpu:1
          """);
      assertThat(lab.openedBy("1")).hasSize(8);
      Finding finding =
          Expect.only(
              lab.scan("--output /tmp/gpu01.json"),
              Status.CRITICAL,
              "gpu-leak container-privileged slurm:1");
      assertThat(finding.fix()).doesNotContain("gpu:8");
      assertThat(lab.sh("gpu-audit lint /etc/slurm --inventory /tmp/gpu01.json --patch")).isEmpty();
    }
  }

  /** Does what an admin would: saves the reports, patches, and takes the steps that lint prints. */
  private static void mend(Lab lab, Staged staged, boolean configless, boolean newer) {
    lab.sh(
        SIBLINGS
            + staged.script
            + (configless ? "go_configless\n" : "")
            + "siblings_start; mkdir /tmp/reports");
    List<Finding> before =
        NODES.stream().flatMap(node -> scan(lab, node).findings().stream()).toList();
    assertThat(before).extracting(Finding::cause).contains(staged.cause);
    assertThat(before)
        .allSatisfy(
            finding -> {
              assertThat(finding.fix().contains("the controller's ")).isEqualTo(configless);
              assertThat(finding.fix()).doesNotContain("/run/slurm", "conf-cache");
            });

    Node.Run lint = lab.run(LINT);
    assertThat(lint.exitCode()).as(lint.out()).isEqualTo(1);
    assertThat(lint.out()).contains("(" + staged.cause + ")");
    lab.sh(
        SIBLINGS
            + LINT
            + " --patch | patch -p1 --fuzz=0\n"
            + steps(Expect.flat(lint.out()), newer)
            + "; in_service");

    assertThat(lab.sh(LINT)).startsWith("OK: ");
    for (String node : NODES) {
      Report report = scan(lab, node);
      Expect.healthy(report);
      assertThat(report.text()).contains("Slurm 2");
    }
  }

  private static String steps(String printed, boolean newer) {
    if (printed.contains("run `scontrol reconfigure`")
        && (newer || !printed.contains("Before Slurm 23.11"))) {
      return "reconfigure";
    }
    assertThat(printed).contains("restart slurm");
    return printed.contains("restart slurmctld") ? "restart_both_daemons" : "restart_slurmd";
  }

  private static Report scan(Lab lab, String node) {
    return lab.report(
        on(node, "gpu-audit scan --format json --output /tmp/reports/" + node + ".json"));
  }

  private static String on(String node, String command) {
    return SIBLINGS + "on " + node + " '" + command + "'";
  }
}
