package gpuaudit.host.live;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class WireTest {
  @Test
  void anAnswerKeepsItsEmptyFieldsAndDropsALineThatWasCutShort() {
    assertThat(Wire.Response.of("listed\n\ndone\t7\t\tx\t\n\tlast\nalone\ncut\tsho", null).lines())
        .containsExactly(
            List.of("listed"),
            List.of("done", "7", "", "x", ""),
            List.of("", "last"),
            List.of("alone"));
  }
}
