package gpuaudit.host.live;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LocalFilesTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 255, 256, 257, 100_000})
  void aFileIsReadWholeUpToTheLimitAndRefusedPastIt(int size, @TempDir Path dir)
      throws IOException {
    byte[] content = new byte[size];
    new Random(size).nextBytes(content);
    Path file = Files.write(dir.resolve("file"), content);

    assertThat(LocalFiles.bytes(file, LocalFiles.TEXT_LIMIT)).isEqualTo(content);
    assertThat(LocalFiles.bytes(file, size)).isEqualTo(content);
    assertThatThrownBy(() -> LocalFiles.bytes(file, size - 1))
        .hasMessageStartingWith(file + ": larger than the limit");
  }
}
