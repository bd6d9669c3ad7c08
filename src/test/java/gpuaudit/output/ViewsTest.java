package gpuaudit.output;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.devices.DevicesText;
import gpuaudit.command.diff.Diff;
import gpuaudit.command.diff.DiffText;
import gpuaudit.command.explain.ExplainText;
import gpuaudit.command.explain.Walkthrough;
import gpuaudit.command.who.Usage;
import gpuaudit.command.who.Who;
import gpuaudit.command.who.WhoText;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ViewsTest {

  private static String devices(TestNode node) {
    return DevicesText.render(
        node.evidence().inventory(), node.evidence().schedulers(), Style.PLAIN);
  }

  private static String who(TestNode node, Job asker) {
    return WhoText.render(
        new Who(
            List.of(new Usage(node.evidence()).of(node.gpu("0"), asker)), List.of(), JobId::local),
        Style.PLAIN,
        false);
  }

  @Test
  void devicesListsEveryNameOfAGpu() {
    assertThat(devices(gpus(1).unavailable("it is excluded", true)))
        .isEqualTo(
            """
            1 GPU, driver 550.54

            GPU 0  0000:10:00.0  NVIDIA A100
              uuid   GPU-abc00000-1111
              minor  0
              nodes  /dev/nvidia0 (195:0), /dev/dri/card0 (226:0)
              slurm  index 0

            Withheld  0000:99:00.0: it is excluded

            Node-wide: /dev/nvidiactl (195:255)
            """);
  }

  @Test
  void devicesListsInstancesUnderTheirCard() {
    assertThat(
            devices(
                mig()
                    .scheduler(
                        new SchedulerFacts(
                            "pbs", "OpenPBS", true, null, null, Map.of(), true, Map.of(), null))))
        .containsOnlyOnce("GPU 0 ")
        .contains(
            """
              MIG 0/8/0  0000:10:00.0/8/0
                uuid   unknown without nvidia-smi
                node   /dev/nvidia-caps/nvidia-cap75 (508:75)
                node   /dev/nvidia-caps/nvidia-cap76 (508:76)
                slurm  index 1
                pbs    not managed (inferred)
            """);
  }

  @Test
  void whoSaysThatAGpuIsFree() {
    assertThat(who(gpus(1), null))
        .isEqualTo(
            """
            GPU 0  0000:10:00.0, /dev/nvidia0
              given to    nobody
              open in     no process
              could open  no other job or user
            """);
  }

  @Test
  void whoTellsHoldersApartAndOwnsUpToDoubts() {
    TestNode node =
        gpus(1)
            .job("ana", "0", opens("0").holds("/dev/nvidia0"))
            .outsider("bo", Origin.CRON, opens().probe(Probe.Outcome.LOST).holds("/dev/nvidia0"))
            .outsider("root", null, opens().asRoot().holds("/dev/nvidia0"));

    assertThat(who(node, node.evidence().jobs().get(0)))
        .contains(
            ", the job's own GPU 0\n",
            "user ana, job 1,",
            "user bo, OUTSIDE every job",
            "user root, a site service or staff",
            "could open  none that is known",
            "unverified  bo, outside every job");
  }

  @Test
  void diffGivesAFixOnlyForWhatIsNew() {
    Report before = gpus(2).fault(Cause.PBS_DEVICES_OFF, "0").report();
    Report after = gpus(1).fault(Cause.NO_POLICY).report("gpu02", Settings.DEFAULT);

    assertThat(DiffText.render(Diff.between(before, after, null), Style.PLAIN))
        .isEqualTo(
            """
            WARNING: 1 new, 1 fixed, 0 unchanged. The node was WARNING and is WARNING.

            NEW misconfigured (no-policy) on 0000:10:00.0
              Why no-policy. No running job shows it yet.
              Fix: Fix no-policy.

            FIXED misconfigured (pbs-devices-off) on 0000:10:00.0
              Why pbs-devices-off. No running job shows it yet.

            Changes
              GPU 0000:11:00.0: NVIDIA A100, GPU-abc00001-1111, minor 1 -> (none)

            Note: The reports are of two hosts, gpu01 and gpu02.
            """);
  }

  @Test
  void explainWrapsALineUnderItsOwnIndent() {
    String word = "x".repeat(40);
    Walkthrough explanation =
        new Walkthrough(
            "Title",
            List.of(new Walkthrough.Section("Step", List.of("top", "  " + word + " " + word))));

    assertThat(ExplainText.render(explanation, Style.PLAIN).lines())
        .containsExactly("Title", "", "Step", "  top", "    " + word, "      " + word);
  }
}
