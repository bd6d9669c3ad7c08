package gpuaudit.model.evidence;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UuidNameTest {
  @ParameterizedTest
  @CsvSource({
    "abc00001,1",
    "ABC00001,1",
    "abc00001-1111,1",
    "GPU-abc00001,1",
    "abc0000,",
    "GPU-abc0000,",
    "bc00001-,",
    "MIG-abc00001,"
  })
  void eightDigitsOfAUuidNameAGpu(String name, String label) {
    assertThat(Nodes.inventory(0, 0, 1).named(name))
        .map(Gpu::label)
        .isEqualTo(Stream.ofNullable(label).toList());
  }
}
