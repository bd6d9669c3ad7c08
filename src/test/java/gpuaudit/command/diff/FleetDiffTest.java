package gpuaudit.command.diff;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.fleet.merge.Fleet;
import gpuaudit.command.fleet.merge.NodeSummary;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.finding.Status;
import gpuaudit.model.settings.Settings;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class FleetDiffTest {
  private static TestNode healthy() {
    return gpus(2).job("ana", "0", opens("0"));
  }

  private static TestNode leaking() {
    return gpus(2).job("ana", "0", opens("0", "1"));
  }

  private static List<NodeSummary> fleet(TestNode... nodes) {
    List<NodeSummary> fleet = new ArrayList<>();
    for (TestNode node : nodes) {
      String name = "n" + (fleet.size() + 1);
      fleet.add(Fleet.summarise(name, node.report(name, Settings.DEFAULT)));
    }
    return fleet;
  }

  private static Difference diff(List<NodeSummary> old, List<NodeSummary> now) {
    return FleetDiff.between(old, now, now.get(0).time());
  }

  private static List<String> lines(List<Difference.Item> items) {
    return items.stream().map(item -> item.hosts() + " " + item.rule()).toList();
  }

  @Test
  void eachNodesFindingIsNewFixedOrUnchanged() {
    Difference diff =
        diff(
            fleet(healthy(), healthy(), leaking(), leaking()),
            fleet(leaking(), leaking(), healthy(), leaking(), leaking()));
    assertThat(lines(diff.added())).containsExactly("n[1-2,5] gpu-leak");
    assertThat(lines(diff.fixed())).containsExactly("n3 gpu-leak");
    assertThat(lines(diff.unchanged())).containsExactly("n4 gpu-leak");
    assertThat(diff.status()).isEqualTo(Status.CRITICAL);
    assertThat(diff.notes()).containsExactly("Only in the new reports: n5.");
  }

  @Test
  void aLeakIsNotFixedByAnIdleSilentOrMissingNode() {
    List<NodeSummary> now = fleet(gpus(2));
    now.add(NodeSummary.unknown("n2", Cause.TIMED_OUT, "Late.", "Wait."));
    Difference diff = diff(fleet(leaking(), leaking(), leaking()), now);
    assertThat(diff.fixed()).isEmpty();
    assertThat(lines(diff.notChecked())).containsExactly("n[1-3] gpu-leak");
    assertThat(lines(diff.added())).containsExactly("n2 unverified");
    assertThat(diff.changes()).as("silence changes no fact").isEmpty();
    assertThat(diff.status()).isEqualTo(Status.UNKNOWN);
  }

  @Test
  void anIdleNodeDoesShowThatItsConfigWasMended() {
    Difference diff = diff(fleet(gpus(2).fault(Cause.PBS_DEVICES_OFF)), fleet(gpus(2)));
    assertThat(lines(diff.fixed())).containsExactly("n1 misconfigured");
    assertThat(diff.status()).isEqualTo(Status.OK);
  }

  @Test
  void aLapsedWaiverIsNew() {
    String waiver = "waivers: {rule: gpu-leak, user: ana, reason: r, expires: 2999-01-01}";
    List<NodeSummary> waived = List.of(Fleet.summarise("n1", leaking().report(waiver)));
    assertThat(diff(waived, fleet(leaking())).status()).isEqualTo(Status.CRITICAL);
    assertThat(diff(fleet(leaking()), waived).added()).isEmpty();
  }

  @Test
  void nodesThatChangedAlikeShareALine() {
    assertThat(diff(fleet(gpus(2), gpus(2), gpus(2)), fleet(gpus(1), gpus(1), gpus(2))).changes())
        .containsExactly(
            new Difference.Change("GPUs", "2 x NVIDIA A100", "1 x NVIDIA A100", "n[1-2]"));
  }
}
