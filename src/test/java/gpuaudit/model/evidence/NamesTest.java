package gpuaudit.model.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.Nodes;
import gpuaudit.text.HostRange;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NamesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "gpu[08-10,3]|gpu08 gpu09 gpu10 gpu3",
        "a,b[1-2]x,c|a b1x b2x c",
        "r[1-2]n[1-2]|r1n1 r1n2 r2n1 r2n2",
        "/dev/nvidia[9-10]|/dev/nvidia9 /dev/nvidia10"
      })
  void rangesExpandInOrder(String range, String names) {
    assertThat(HostRange.expand(range)).containsExactly(names.split(" "));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"a[1-2", "a]", "a[]", "a[2-1]", "a[x]", "a[0-999999999999]", "a[0-999][0-999]"})
  void badRangesAreRefusedByName(String range) {
    assertThatThrownBy(() -> HostRange.expand(range))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(range);
  }

  @ParameterizedTest
  @ValueSource(strings = {"[9-10]%s", "%s[9-10]", "[10,9]%s"})
  void theLengthLimitHoldsForEveryNameOfARange(String shape) {
    assertThat(HostRange.expand(shape.formatted("n".repeat(253)))).hasSize(2);
    assertThatThrownBy(() -> HostRange.expand(shape.formatted("n".repeat(254))))
        .hasMessageContaining("longer than 255 characters");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "1",
        "0000:11:00.0",
        "00000000:11:00.0",
        "11:00.0",
        "GPU-ABC00001",
        "/dev/nvidia0"
      })
  void aGpuAnswersToEachOfItsNames(String name) {
    assertThat(Nodes.inventory(0, 1, 0).named(name))
        .extracting(Gpu::id)
        .containsExactly(GpuId.ofCard("0000:11:00.0"));
  }

  @Test
  void aCardStandsForItsInstancesAndAShortUuidForNothing() {
    Inventory inventory = Nodes.inventory(2, 0, 1);
    assertThat(inventory.named("1")).hasSize(2);
    assertThat(inventory.named("MIG-GPU-abc00001-1111/8/0"))
        .isEqualTo(inventory.named("1/8/0"))
        .hasSize(1);
    assertThat(inventory.named("GPU-abc")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"gpu[001-003,007,099-100],login1", "n[8-11]", "a,r1n[1-2]x,r2n1x", "n[1,02-03]"})
  void foldingUndoesExpansion(String range) {
    List<String> names = new ArrayList<>(HostRange.expand(range));
    Collections.reverse(names);
    assertThat(HostRange.fold(names)).isEqualTo(range);
  }

  @Test
  void mknodAloneIsNoAccess() {
    List<DeviceRule> list = Stream.of("c *:* m", "c 195:3 r").map(DeviceRule::parse).toList();
    assertThat(DeviceRule.deciding(list, 'c', 195, 0, Access.READ)).isEmpty();
    assertThat(DeviceRule.deciding(list, 'c', 195, 3, Access.READ)).isPresent();
    assertThat(DeviceRule.deciding(list, 'c', 195, 3, Access.READ_WRITE)).isEmpty();
  }
}
