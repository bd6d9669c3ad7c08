package gpuaudit.audit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import gpuaudit.config.ConfigFile;
import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.Inventory;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Rule;
import gpuaudit.model.Settings;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class SecondLookTest {
  private static Finding found(Rule rule, String job, int pid) {
    return Finding.of(rule, "any").job(job).pids(List.of(pid)).saying("Something.", "Mend it.");
  }

  @Test
  void onlyWhatBothLooksFindIsReported() {
    SecondLook again =
        new SecondLook(
            List.of(
                found(Rule.GPU_LEAK, "a:1", 10),
                found(Rule.GPU_LEAK, "a:2", 20),
                found(Rule.OUTSIDE_JOB, null, 30)));
    Finding lasting = found(Rule.GPU_LEAK, "a:1", 11);
    assertThat(again.confirmed(List.of(lasting, found(Rule.OUTSIDE_JOB, null, 31))))
        .containsExactly(lasting);
    assertThat(again.doubted()).containsExactlyInAnyOrder("a:1", "a:2");
  }

  @Test
  void aJobThatOnlyTheSecondLookDoubtsIsNotJudged() {
    SecondLook again = new SecondLook(List.of(found(Rule.GPU_LEAK, "a:1", 10)));
    assertThat(
            again.inFlux(List.of(found(Rule.GPU_LEAK, "a:1", 10), found(Rule.GPU_LEAK, "a:3", 40))))
        .containsExactly("a:3");
  }

  @Test
  void aJobThatIsWrongInTwoDifferentWaysIsNeverIsolated() {
    SecondLook again = new SecondLook(List.of(found(Rule.UNVERIFIED, "a:1", 10)));
    assertThat(again.confirmed(List.of(found(Rule.GPU_LEAK, "a:1", 10))))
        .extracting(Finding::rule, Finding::cause)
        .containsExactly(tuple(Rule.UNVERIFIED, "changed-between-looks"));
  }

  @Test
  void aLeakThatTheSecondLookCouldNotCheckIsStillShown() {
    SecondLook again =
        new SecondLook(List.of(found(Rule.GPU_LEAK, "a:1", 10), found(Rule.GPU_LEAK, "a:2", 20)));
    assertThat(again.confirmed(List.of(found(Rule.UNVERIFIED, "a:1", 10))))
        .extracting(Finding::job, Finding::cause)
        .containsExactly(tuple("a:1", "any"), tuple("a:1", "not-confirmed"));
  }

  private static Look.Sight sight(boolean ran) {
    return new Look.Sight(
        Evidence.incomplete(ProbeMode.ACCESS, Inventory.EMPTY, List.of()),
        Subject.NODE,
        List.of(),
        ran);
  }

  private static Judged judged(boolean ran, List<Finding> findings) {
    return Judged.of(sight(ran), Settings.DEFAULT).with(findings);
  }

  @Test
  void aSpotCheckLeavesAWaivedFindingAsItIs() throws IOException {
    Settings waiving =
        ConfigFile.parse(
            "config",
            "waivers: {rule: gpu-leak, job: 'a:1', reason: known, expires: 2999-01-01}",
            "node");
    List<Finding> first = List.of(found(Rule.GPU_LEAK, "a:1", 10));
    assertThat(
            SpotCheck.settle(Judged.of(sight(true), waiving).with(first), judged(true, List.of())))
        .isEqualTo(first);
  }

  @Test
  void aSpotCheckKeepsWhatItFindsAgainAndClearsNoJob() {
    List<Finding> first =
        List.of(
            found(Rule.GPU_LEAK, "a:1", 10),
            found(Rule.GPU_LEAK, "a:2", 20),
            found(Rule.UNVERIFIED, "a:3", 30));
    assertThat(
            SpotCheck.settle(
                judged(true, first), judged(true, List.of(found(Rule.GPU_LEAK, "a:1", 11)))))
        .extracting(Finding::job, Finding::rule, Finding::cause)
        .containsExactly(
            tuple("a:1", Rule.GPU_LEAK, "any"),
            tuple("a:2", Rule.UNVERIFIED, "not-confirmed"),
            tuple("a:3", Rule.UNVERIFIED, "any"));
  }

  @Test
  void aSpotCheckThatFailsTakesNothingToHaveEnded() {
    List<Finding> first =
        List.of(found(Rule.GPU_LEAK, "a:1", 10), found(Rule.OUTSIDE_JOB, null, 20));
    assertThat(new SpotCheck(first).ended(sight(false))).isEmpty();
    assertThat(SpotCheck.settle(judged(true, first), judged(false, List.of())))
        .extracting(Finding::cause)
        .containsExactly("not-confirmed", "not-confirmed");
  }
}
