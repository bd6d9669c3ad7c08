package gpuaudit.command.devices;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.lab.Expect;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.output.Style;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DevicesTableTest {
  private static Inventory withRealNames(Inventory plain) {
    return new Inventory(
        "550.54",
        plain.gpus().stream()
            .map(
                gpu ->
                    new Gpu(
                        gpu.id(),
                        gpu.pci(),
                        gpu.index(),
                        gpu.vendor(),
                        gpu.model(),
                        gpu.uuid() + "-2222-3333-444455556666",
                        gpu.minor(),
                        gpu.mig() == null
                            ? null
                            : new Gpu.Mig(
                                gpu.mig().gi(),
                                0,
                                "MIG-def%05d-1111-2222-3333-444455556666".formatted(gpu.mig().gi()),
                                "1g.10gb"),
                        null,
                        gpu.nodes(),
                        List.of(),
                        List.of()))
            .toList(),
        plain.nodes(),
        List.of());
  }

  private static String table(Inventory inventory, boolean inferred) {
    SchedulerFacts slurm =
        new SchedulerFacts(
            "slurm",
            "Slurm",
            true,
            null,
            null,
            Map.of(inventory.gpus().get(0).id(), "0"),
            inferred,
            Map.of(),
            null);
    return DevicesTable.render(inventory, List.of(slurm), Style.PLAIN);
  }

  @Test
  void wholeGpusHaveALineEachWithTheWholeUuid() {
    assertThat(
            table(
                withRealNames(Nodes.inventory(0, 2, 0, 1))
                    .withholding("0000:12:00.0", "ignored by the config"),
                false))
        .isEqualTo(
            """
            2 GPUs, driver 550.54
            NVIDIA A100

            GPU  PCI           NODE          UUID                                      SLURM
            0    0000:10:00.0  /dev/nvidia2  GPU-abc00000-1111-2222-3333-444455556666  0
            1    0000:11:00.0  /dev/nvidia0  GPU-abc00001-1111-2222-3333-444455556666  -

            - is not managed by that scheduler.

            Withheld  0000:12:00.0: ignored by the config
            """);
  }

  @Test
  void instancesShowTheirProfilesAndNamesThatStillFindThem() {
    Inventory inventory = withRealNames(Nodes.inventory(2, 0));
    assertThat(table(inventory, true))
        .contains(
            """
            GPU    PCI, PROFILE  NODE             UUID          SLURM
            0      0000:10:00.0  /dev/nvidia0     GPU-abc00000
            0/7/0  1g.10gb       nvidia-cap66,67  MIG-def00007  0?
            0/8/0  1g.10gb       nvidia-cap75,76  MIG-def00008  -?
            """,
            "? is inferred.",
            "UUIDs are cut short");
    assertThat(inventory.named("MIG-def00008")).map(Gpu::label).containsExactly("0/8/0");
  }

  @Test
  void theLargestNodeFitsATerminal() {
    String table = table(withRealNames(Nodes.inventory(7, 0, 1, 2, 3, 4, 5, 6, 7)), true);
    Expect.fitsATerminal(table);
    assertThat(table.lines().filter(line -> line.matches("\\d\\S* .* (GPU|MIG)-.*"))).hasSize(64);
  }
}
