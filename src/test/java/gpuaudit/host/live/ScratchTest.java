package gpuaudit.host.live;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ScratchTest {
  @Test
  void aLinkThatTheUserLeavesIsNotFollowed(@TempDir Path dir) throws IOException {
    Path file = Files.writeString(dir.resolve("0.out"), "job done");
    assertThat(Scratch.read(file)).isEqualTo("job done");
    assertThat(Scratch.read(Files.createSymbolicLink(dir.resolve("1.out"), file))).isEmpty();
    assertThat(Scratch.read(dir.resolve("2.out"))).isEmpty();
  }
}
