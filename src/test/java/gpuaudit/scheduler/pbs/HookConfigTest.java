package gpuaudit.scheduler.pbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.Nodes;
import gpuaudit.host.Aliases;
import gpuaudit.host.Json;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.Diagnoses;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HookConfigTest {
  private static final Inventory TWO = Nodes.inventory(0, 0, 1);

  private static final HostRules RULES = new HostRules("n1", "gpu");

  private static List<Diagnosis> diagnoses(String json) throws IOException {
    return HookConfig.diagnoses("pbs_cgroups.CF", Json.parse(json, "test"), TWO, RULES);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          quiet: enabled | | "enabled": true |
          disabled | | "enabled": false | fault pbs-devices-off
          never enabled | | | fault pbs-devices-off
          the stock list | | "enabled": true, "allow": ["b *:* rwm", "c *:* rwm"] | fault pbs-allow-list-open 0 1
          everything | | "enabled": true, "allow": ["a"] | fault pbs-allow-list-open 0 1
          one minor, to read | | "enabled": true, "allow": [" c 195:1 r "] | fault pbs-allow-list-open 1
          a node by name | | "enabled": true, "allow": [["nvidia0", "rw"]] | fault pbs-allow-list-open 0
          every minor of a node | | "enabled": true, "allow": [["nvidia0", "rw", "*"]] | fault pbs-allow-list-open 0 1
          quiet: mknod only | | "enabled": true, "allow": ["c *:* m", "b *:* rwm"] |
          quiet: the shared nodes | | "enabled": true, "allow": ["c 195:255 rw", ["nvidia-uvm", "rwm"]] |
          quiet: entries that are no rules | | "enabled": true, "allow": ["", "c", 7, null, [], {}] |
          """)
  void theHookIsReadTheSameWholeAndAsAnExcerpt(
      String name, String top, String devices, String expected) throws IOException {
    String json =
        "{%s \"cgroup\": {\"devices\": {%s}}}"
            .formatted(Objects.toString(top, ""), Objects.toString(devices, ""));

    assertThat(Diagnoses.brief(diagnoses(json), TWO)).isEqualTo(Diagnoses.listed(expected));
    assertThat(diagnoses(HookConfig.excerpt(RULES).keep().apply(json, Aliases.NONE)))
        .isEqualTo(diagnoses(json));
  }

  @Test
  void theFixTakesOutOnlyTheEntriesThatOpenAGpu() throws IOException {
    assertThat(
            diagnoses(
                    "{\"cgroup\": {\"devices\": {\"enabled\": true, \"allow\": [\"b *:* rwm\", \"c"
                        + " *:* rwm\"]}}}")
                .get(0)
                .fix()
                .toString())
        .startsWith("Take \"c *:* rwm\" out of");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " \n", "SECRET", "\"SECRET\"", "{\"key\": \"SECRET"})
  void textThatIsNoJsonObjectStaysNoneAndSaysNothing(String text) {
    String kept = HookConfig.excerpt(RULES).keep().apply(text, Aliases.NONE);

    assertThat(kept).doesNotContain("SECRET");
    assertThatThrownBy(() -> diagnoses(kept)).isInstanceOf(IOException.class);
  }
}
