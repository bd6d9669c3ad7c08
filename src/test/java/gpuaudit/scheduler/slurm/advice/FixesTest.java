package gpuaudit.scheduler.slurm.advice;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.Scanned;
import gpuaudit.command.fleet.merge.Fleet;
import gpuaudit.command.fleet.merge.FleetFormats;
import gpuaudit.command.fleet.merge.FleetReport;
import gpuaudit.host.TestHost;
import gpuaudit.lab.ReportSchema;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Style;
import gpuaudit.output.TextReport;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.Slurmd;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The fixes that one node prints, and that a fleet prints of them, must hurt no other node. */
class FixesTest {
  private static final String SLURM =
      "TaskPlugin=cgroup\nGresTypes=gpu\nNodeName=wren[07-08] Gres=gpu:2\n";
  private static final String GRES = "NodeName=wren[07-08] Name=gpu File=/dev/nvidia[0-1]\n";
  private static final Inventory THREE = Nodes.inventory(0, 0, 1, 2);

  @TempDir Path root;
  private TestHost files;
  private String dir = "/etc/slurm";
  private boolean inPod;
  private Inventory withProfiles;

  @BeforeEach
  void start() {
    files = new TestHost(root);
    write(SLURM, GRES);
  }

  private void write(String slurm, String gres) {
    files
        .file(dir + "/slurm.conf", slurm)
        .file(dir + "/gres.conf", gres)
        .file(dir + "/cgroup.conf", "ConstrainDevices=yes\n");
  }

  private Report scan(String node, Inventory inventory) {
    NodeConfig config =
        NodeConfig.read(
            new Install(
                files.host(),
                Path.of(dir, "slurm.conf"),
                null,
                Install.Registration.STATIC,
                List.of(),
                List.of()),
            List.of(node));
    SlurmDiagnoser diagnoser =
        new SlurmDiagnoser(
            config,
            GresMap.of(config, inventory, UnaryOperator.identity(), Slurmd.UNKNOWN),
            inventory,
            new SlurmDiagnoser.SinceLoaded(null, null, Map.of()),
            true,
            new SlurmDiagnoser.Lookups(
                () -> inPod, () -> withProfiles == null ? inventory : withProfiles));
    return Scanned.report(node, inventory, diagnoser.diagnoses());
  }

  private String fix(Inventory inventory) {
    return scan("wren07", inventory).findings().get(0).fix().toString();
  }

  @Test
  void aSharedLineKeepsItsRangeAndSaysWhomItServes() {
    assertThat(fix(THREE))
        .contains(
            "add `NodeName=wren[07-08] Name=gpu File=/dev/nvidia2` to /etc/slurm/gres.conf",
            "set Gres=gpu:3 in /etc/slurm/slurm.conf (line 3), which serves 2 nodes (wren[07-08]);",
            "lint --inventory");
  }

  @Test
  void aSiblingWithOtherFilesIsLeftAsItIs() {
    write(
        SLURM,
        "NodeName=wren07 Name=gpu File=/dev/nvidia[0-1]\n"
            + "NodeName=wren08 Name=gpu File=/dev/nvidia[1-2]\n");
    assertThat(fix(THREE))
        .contains(
            "`NodeName=wren07 Name=gpu File=/dev/nvidia2`",
            "for wren07 only, by splitting that line, which serves 2 nodes");
  }

  @Test
  void aFleetChangesOnlyTheNodesThatNeedIt() throws IOException {
    assertThat(fleetFixes(THREE, THREE))
        .singleElement()
        .asString()
        .contains("`NodeName=wren[07-08] ")
        .doesNotContain("splitting");
    assertThat(fleetFixes(THREE, Nodes.inventory(0, 0, 1)))
        .singleElement()
        .asString()
        .contains("`NodeName=wren07 ", "for wren07 only, by splitting that line");

    // Alone, a node that has changed speaks only for itself. Together they cover the line.
    Inventory changed = Nodes.inventory(0, 0, 2);
    assertThat(fix(changed))
        .contains("set File=/dev/nvidia0 in /etc/slurm/gres.conf (line 1) for wren07 only");
    assertThat(fleetFixes(changed, changed))
        .singleElement()
        .asString()
        .contains("`NodeName=wren[07-08] ")
        .doesNotContain("splitting");
  }

  private List<String> fleetFixes(Inventory wren07, Inventory wren08) throws IOException {
    FleetReport fleet =
        Fleet.merge(
            List.of(
                Fleet.summarise("wren07", scan("wren07", wren07)),
                Fleet.summarise("wren08", scan("wren08", wren08))),
            "test",
            Instant.parse("2027-01-12T09:30:00Z"));
    return ReportSchema.checkedFleet(JsonReport.render(fleet)).causes().stream()
        .flatMap(cause -> cause.fixes().stream())
        .map(FleetReport.HostsFix::fix)
        .toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"/run/slurm/conf", "/var/spool/slurmd/conf-cache"})
  void aConfiglessNodesFixIsMadeOnTheController(String cache) {
    dir = cache;
    write(SLURM, GRES);
    assertThat(fix(THREE))
        .contains(
            "to the controller's gres.conf",
            "in the controller's slurm.conf (line 3)",
            "then run `scontrol reconfigure`")
        .doesNotContain(cache);

    files.file(cache + "/cgroup.conf", "");
    assertThat(fix(Nodes.inventory(0, 0, 1)))
        .isEqualTo(
            "Set ConstrainDevices=yes in the controller's cgroup.conf; then run `scontrol"
                + " reconfigure`.");
  }

  @Test
  void aNewInstanceNeverGetsItsNeighboursTypeAndItsLineIsNeverFolded() {
    String files =
        "MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap%d,/dev/nvidia-caps/nvidia-cap%d";
    write(
        SLURM.replace("gpu:2", "gpu:1g.10gb:1"),
        "Name=gpu Type=1g.10gb " + files.formatted(66, 67));
    Inventory mig = Nodes.inventory(2, 0);
    assertThat(fix(mig)).contains("Type=mig ", "Gres=gpu:1g.10gb:1,gpu:mig:1", "nvidia-smi -L");

    withProfiles = Scanned.withProfiles(mig, "1g.10gb", "3g.40gb");
    Report report = scan("wren07", mig);
    FleetReport fleet =
        Fleet.merge(List.of(Fleet.summarise("wren07", report)), "test", report.time());
    assertThat(
            List.of(
                TextReport.render(report, Style.PLAIN),
                new FleetFormats(fleet).render(Format.TEXT, Style.PLAIN)))
        .allSatisfy(
            text ->
                assertThat(text)
                    .contains(
                        "`NodeName=wren[07-08] Name=gpu Type=3g.40gb "
                            + files.formatted(75, 76)
                            + "`",
                        "Gres=gpu:1g.10gb:1,gpu:3g.40gb:1"));
  }

  @Test
  void slurmInAPodIsNeverToldToCountOtherPodsGpus() {
    inPod = true;
    Finding finding = scan("wren07", THREE).findings().get(0);
    assertThat(finding.cause()).isEqualTo(Cause.CONTAINER_PRIVILEGED);
    assertThat(finding.fix().toString()).doesNotContain("gpu:3");
    assertThat(scan("wren07", Nodes.inventory(0, 0, 1)).findings()).isEmpty();
  }
}
