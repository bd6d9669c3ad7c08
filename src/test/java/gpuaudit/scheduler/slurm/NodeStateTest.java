package gpuaudit.scheduler.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.scheduler.Drainer;
import gpuaudit.scheduler.slurm.control.SlurmDrainer;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The states that PendingStateIT can't stage, and the spellings of other releases. */
class NodeStateTest {
  private static Drainer.State state(String state, String rest) throws IOException {
    return SlurmDrainer.parse(
        "gpu01", "NodeName=gpu01 Arch=x86_64\n   State=" + state + " ThreadsPerCore=1\n" + rest);
  }

  @ParameterizedTest
  @CsvSource({
    "IDLE+DRAIN, true",
    "MIXED+COMPLETING+DRAIN, true",
    "IDLE+CLOUD+DRAIN+RESERVED, true",
    "ALLOCATED+DRAIN+DYNAMIC_NORM, true",
    "IDLE, false",
    "IDLE+DRAIN+POWER_DOWN, false",
    "IDLE+DRAIN+POWERING_DOWN, false",
    "IDLE+DRAIN+POWERED_DOWN, false",
    "IDLE+DRAIN+NOT_RESPONDING, false",
    "IDLE+DRAIN+INVALID_REG, false",
    "MIXED@+DRAIN, false",
    "REBOOT+DRAIN, false",
    "IDLE+DRAIN+SOMETHING_NEW, false"
  })
  void onlyANodeWithNothingPendingIsJustDrained(String shown, boolean drained) throws IOException {
    assertThat(state(shown, "").drained()).isEqualTo(drained);
  }

  @Test
  void aReasonIsAllThatItsAuthorWrote() throws IOException {
    String stamp = " [root@2027-01-12T09:30:00]";
    assertThat(state("IDLE+DRAIN", "   Reason=a : reboot issued" + stamp + "\n   Comment=b\n"))
        .isEqualTo(new Drainer.State(false, true, "a"));
    assertThat(state("IDLE+DRAIN", "   Reason=a" + stamp + "\n          bad fan\n").reason())
        .endsWith("bad fan");
    assertThat(state("IDLE", "   Comment=Reason=a\n"))
        .isEqualTo(new Drainer.State(true, false, ""));
  }

  @ParameterizedTest
  @CsvSource({"IDLE, true", "MIXED+NOT_RESPONDING, true", "MIXED+REBOOT_REQUESTED, false"})
  void theReasonOfADrainThatHasEndedHoldsNothingUp(String shown, boolean inService)
      throws IOException {
    assertThat(state(shown, "   Reason=a\n").inService()).isEqualTo(inService);
  }

  @Test
  void anAnswerWithoutAStateIsNone() {
    assertThatThrownBy(() -> SlurmDrainer.parse("gpu01", "Node gpu01 not found\n"))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("gpu01");
  }
}
