package gpuaudit.text;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;

/** A host range is refused by name, or its names fold and expand to themselves. */
public final class RangeFuzzer {
  private RangeFuzzer() {}

  public static void fuzzerTestOneInput(byte[] bytes) {
    List<String> names;
    try {
      names = HostRange.expand(new String(bytes, UTF_8));
    } catch (IllegalArgumentException e) {
      assertThat(e).hasMessageStartingWith("bad range");
      return;
    }
    if (names.size() < 200) {
      assertThat(Set.copyOf(HostRange.expand(HostRange.fold(names)))).isEqualTo(Set.copyOf(names));
    }
  }
}
