package gpuaudit.host.live;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DriverReaderTest {
  private static DriverReader.Answers answers(String text) {
    return DriverReader.parse(Wire.Response.of(text, "it was ended"), true);
  }

  @Test
  void onlyAFileThatWasNotListedIsAbsent() throws IOException {
    DriverReader.Answers answers =
        answers(
            "file\t/a\n"
                + "file\t/b\n"
                + "file\t/c\n"
                + "file\t/d\n"
                + "listed\n"
                + "text\t/a\t6f6bff\n"
                + "failed\t/b\t5\n"
                + "stuck\t/c\t77\n"
                + "text\t/d\t6f");
    assertThat(answers.of(Path.of("/a"))).contains("ok\uFFFD");
    assertThatThrownBy(() -> answers.of(Path.of("/b"))).hasMessage("/b: the read failed with EIO");
    assertThatThrownBy(() -> answers.of(Path.of("/c"))).hasMessageContaining("process 77");
    assertThatThrownBy(() -> answers.of(Path.of("/d"))).hasMessageContaining("in time");
    assertThat(answers.of(Path.of("/e"))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "file\t/a\n", "what\nlisted\n", "file\t/e\nlisted\ntext\t/e\t6\n"})
  void aBrokenAnswerNeverMakesAFileAbsent(String text) {
    assertThatThrownBy(() -> answers(text).of(Path.of("/e"))).isInstanceOf(IOException.class);
  }
}
