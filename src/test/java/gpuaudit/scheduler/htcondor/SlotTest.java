package gpuaudit.scheduler.htcondor;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Releases of HTCondor that the lab does not run. */
class SlotTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "/htcondor/condor_var_lib_condor_execute_slot1_12@gpu01.example.org",
        "/system.slice/condor.service/htcondor/_scratch2_slot1_12@gpu01.slice/_scratch2_slot1_12@gpu01.scope",
        "/system.slice/htcondor/_var_execute_slot1_12@gpu01/sshd.slice/sshd.scope",
        "/htcondor/_x_slot1_12@gpu01/htcondor/_y_slot3@pilot"
      })
  void everyPathLayoutNamesItsSlot(String path) {
    Matcher match = SlotProcesses.CGROUP.matcher(path);
    assertThat(match.matches()).isTrue();
    assertThat(SlotProcesses.slotOf(match.group("label"), List.of())).contains("slot1_12");
    assertThat("/system.slice/vpn_tun0@office.service").doesNotMatch(SlotProcesses.CGROUP);
  }

  @ParameterizedTest
  @CsvSource({
    "_execute_gpu_slot1_2,gpu_slot1_2",
    "_execute_slot1_2,slot1_2",
    "_scratch2_a100-1_2,a100-1_2",
    "_execute_slot11_2,slot11_2"
  })
  void theStartdSaysWhereASlotsNameBegins(String label, String slot) {
    assertThat(SlotProcesses.slotOf(label, List.of("slot1_2", "gpu_slot1_2", "a100-1_2")))
        .contains(slot);
  }

  @Test
  void assignedGpusComeInEveryForm() throws IOException {
    SlotAd slot =
        SlotAd.parse(
                "[{\"Name\": \"slot2@h\", \"State\": \"Claimed\", \"AssignedGPUs\": \"GPU-abc00000,"
                    + " GPU-abc00001-1111,CUDA2\"}]")
            .get(0);
    Inventory inventory = Nodes.inventory(0, 2, 1, 0);
    assertThat(slot.gpus())
        .flatMap(name -> inventory.named(SlotAd.gpuName(name)))
        .extracting(Gpu::label)
        .containsExactly("0", "1", "2");
  }
}
