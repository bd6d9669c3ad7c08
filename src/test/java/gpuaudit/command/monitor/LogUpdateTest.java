package gpuaudit.command.monitor;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.report.Report;
import java.util.List;
import org.junit.jupiter.api.Test;

class LogUpdateTest {
  private static final String KEY =
      "rule=gpu-leak cause=no-policy job=slurm:1 user=ana gpus=0000:11:00.0";
  private static final TestNode LEAKING = gpus(2).job("ana", "0", opens("0", "1"));

  private String state = "";

  private List<String> logged(Report report) {
    LogUpdate update = LogUpdate.of(state, report);
    state = update.state();
    return update.lines().entrySet().stream()
        .flatMap(level -> level.getValue().stream().map(line -> level.getKey() + " " + line))
        .toList();
  }

  @Test
  void aLeakStaysOpenWhileItCannotBeChecked() {
    Report blind = gpus(2).problem(Cause.SCHEDULER_FAILED).report();
    assertThat(logged(LEAKING.report()))
        .singleElement()
        .asString()
        .startsWith("err new " + KEY + " severity=critical: Job 1");
    assertThat(logged(blind))
        .filteredOn(line -> line.contains(KEY))
        .containsExactly("notice not-checked " + KEY);
    assertThat(logged(blind)).isEmpty();
    assertThat(logged(LEAKING.report()))
        .singleElement()
        .asString()
        .startsWith("notice cleared rule=unverified");
    assertThat(logged(gpus(2).report())).containsExactly("notice cleared " + KEY);
    assertThat(state).isEmpty();
  }

  @Test
  void aLapsedWaiverIsLoggedAtTheFindingsLevel() {
    assertThat(
            logged(
                LEAKING.report(
                    "waivers: {rule: gpu-leak, user: ana, reason: r, expires: 2027-01-12}")))
        .singleElement()
        .asString()
        .startsWith("notice new " + KEY + " severity=waived: ");
    assertThat(logged(LEAKING.report()))
        .singleElement()
        .asString()
        .startsWith("err new " + KEY + " severity=critical: Its waiver has lapsed.");
    assertThat(logged(LEAKING.report())).isEmpty();
  }

  @Test
  void damageInTheStateIsPassedOver() {
    String ended = KEY.replace("slurm:1", "slurm:9");
    state = KEY + " CRITICAL\nrule=\u0000\n" + ended + " CRITICAL";
    assertThat(logged(LEAKING.report())).containsExactly("notice cleared " + ended);
    assertThat(state).isEqualTo(KEY + " CRITICAL");
  }

  @Test
  void aLeakThatIsPutToUseIsLoggedAgain() {
    logged(LEAKING.report());
    assertThat(logged(gpus(2).job("ana", "0", opens("0", "1").holds("/dev/nvidia1")).report()))
        .singleElement()
        .asString()
        .startsWith("err new rule=foreign-holder ");
  }
}
