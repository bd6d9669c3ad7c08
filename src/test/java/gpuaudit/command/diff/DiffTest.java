package gpuaudit.command.diff;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.evidence.TestNode;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class DiffTest {

  private static TestNode leaksTo(String... labels) {
    return gpus(4).job("ana", "", opens(labels));
  }

  static Stream<Arguments> cases() {
    return Stream.of(
        arguments("nothing changed", leaksTo("1"), leaksTo("1"), "OK: 0 new, 0 fixed, 1 unchanged"),
        arguments(
            "another job shows the same leak",
            leaksTo("1"),
            leaksTo().job("bo", "", opens("1")),
            "OK: 0 new, 0 fixed, 1 unchanged"),
        arguments("a new leak", leaksTo(), leaksTo("1"), "CRITICAL: 1 new, 0 fixed, 0 unchanged"),
        arguments("a fixed leak", leaksTo("1"), leaksTo(), "OK: 0 new, 1 fixed, 0 unchanged"),
        arguments(
            "the leak moved in part",
            leaksTo("1", "2"),
            leaksTo("2", "3"),
            "CRITICAL: 1 new, 1 fixed, 1 unchanged"),
        arguments(
            "the cause changed",
            leaksTo("1"),
            leaksTo("1").fault(Cause.PBS_DEVICES_OFF),
            "CRITICAL: 1 new, 1 fixed, 0 unchanged"),
        arguments(
            "only what is new sets the status",
            leaksTo("1"),
            leaksTo("1").problem(Cause.BAD_RECORD),
            "UNKNOWN: 1 new, 0 fixed, 1 unchanged"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void findingsAreMatchedByRuleCauseAndGpu(
      String name, TestNode old, TestNode now, String expected) {
    Difference difference = Diff.between(old.report(), now.report().provenIf(true), null);

    assertThat(difference.status() + ": " + difference.summary()).startsWith(expected);
    assertThat(difference.notes()).isEmpty();
    assertThat(difference.changes()).isEmpty();
  }

  @Test
  void aLeakThatWentWithItsJobIsNotTakenOnTrust() {
    assertThat(Diff.between(leaksTo("1").report(), gpus(4).report(), null).notes())
        .singleElement()
        .asString()
        .contains("not proven");
  }

  @Test
  void changesToTheHardwareAreListed() {
    String card = "NVIDIA A100, GPU-abc00000-1111, minor 0";

    assertThat(
            Diff.between(gpus(1).report(), mig().unavailable("excluded", true).report(), null)
                .changes())
        .containsExactly(
            new Difference.Change("MIG instances", "0", "2"),
            new Difference.Change("GPU 0000:10:00.0", card, card + ", split into 7/0 and 8/0"),
            new Difference.Change("GPU 0000:99:00.0", "", "unavailable: excluded"));
  }

  @ParameterizedTest
  @CsvSource({"true,1", "false,0"})
  void aSchedulerThatComesAndGoesWithItsJobsIsNoChange(boolean seenWhenIdle, int changes) {
    SchedulerFacts other =
        new SchedulerFacts(
            "other", "Other", seenWhenIdle, null, null, Map.of(), false, Map.of(), null);

    assertThat(Diff.between(gpus(1).report(), gpus(1).scheduler(other).report(), null).changes())
        .hasSize(changes);
  }
}
