package gpuaudit.scheduler.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.scheduler.cdi.PassedNode;
import gpuaudit.scheduler.cdi.YamlTree;
import java.io.IOException;
import java.util.Base64;

/** A plugin's answer, a CDI spec or a DRA state is read or refused, and its excerpt reads alike. */
public final class RuntimeFilesFuzzer {
  private RuntimeFilesFuzzer() {}

  public static void fuzzerTestOneInput(byte[] bytes) {
    PluginAnswer answer = PluginAnswer.parse(Base64.getEncoder().encodeToString(bytes));
    PluginAnswer kept = PluginAnswer.parse(answer.encoded());
    assertThat(kept.names()).isEqualTo(answer.names());
    assertThat(kept.cdi()).isEqualTo(answer.cdi());
    assertThat(kept.nodes()).containsAll(answer.nodes());

    String text = new String(bytes, UTF_8);
    assertThat(DraState.used(DraState.used(text))).isEqualTo(DraState.used(text));
    try {
      JsonNode nodes = YamlTree.parse(text).path("deviceNodes");
      assertThat(PassedNode.listed(PassedNode.used(nodes))).isEqualTo(PassedNode.listed(nodes));
    } catch (IOException refused) {
      assertThat(refused).message().isNotBlank();
    }
  }
}
