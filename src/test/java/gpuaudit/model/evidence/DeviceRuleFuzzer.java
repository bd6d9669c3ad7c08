package gpuaudit.model.evidence;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

/** A line of devices.list is refused by name, or reads back as it is printed. */
public final class DeviceRuleFuzzer {
  private DeviceRuleFuzzer() {}

  public static void fuzzerTestOneInput(byte[] bytes) {
    DeviceRule rule;
    try {
      rule = DeviceRule.parse(new String(bytes, UTF_8));
    } catch (IllegalArgumentException e) {
      assertThat(e).hasMessageStartingWith("not a device rule");
      return;
    }
    assertThat(DeviceRule.parse(rule.toString())).isEqualTo(rule);
  }
}
