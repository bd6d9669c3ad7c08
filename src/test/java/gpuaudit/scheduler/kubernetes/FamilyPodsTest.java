package gpuaudit.scheduler.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A device plugin gives out the chips of any family as it does GPUs. */
class FamilyPodsTest {
  @ParameterizedTest
  @CsvSource({"true, a=2", "false, a=; gpu-leak partial-policy a"})
  void aPodHasTheChipThatItsPluginPassed(boolean booked, String expected, @TempDir Path root)
      throws IOException {
    PodNode node = new PodNode(root);
    String card = "/sys/bus/pci/devices/0000:20:00.0/";
    node.host
        .file(card + "vendor", "0x1e52")
        .file(card + "device", "0x401e")
        .file(card + "class", "0x120000")
        .device("/dev/tenstorrent/0", 240, 0);
    PodNode.Pod pod = node.pod("t/a").opens("240:0");
    if (booked) {
      pod.booked("tenstorrent.com/n150", "chip", PodNode.nodes("/dev/tenstorrent/0"));
    }

    assertThat(PodNode.brief(node.scan())).isEqualTo(expected);
  }
}
