package gpuaudit.collect.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.live.LiveHost;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The lab's v2 hierarchy has no memory controller, so these files are made up. */
class HazardsTest {
  @ParameterizedTest
  @CsvSource({
    "max,0,true",
    "1000000000,100,true",
    "1000000000,999000000,false",
    "1000000000,garbage,false"
  })
  void theTightestLimitAboveAJobDecidesWhetherThereIsRoom(
      String max, String current, boolean room, @TempDir Path top) throws IOException {
    Path leaf = Files.createDirectories(top.resolve("job/step"));
    Files.writeString(leaf.resolve("memory.max"), "max\n");
    Files.writeString(top.resolve("job/memory.max"), max + "\n");
    Files.writeString(top.resolve("job/memory.current"), current + "\n");
    assertThat(new Hazards.Reader(LiveHost.local()).of(leaf, top))
        .isEqualTo(new Hazards(false, false, room));
  }
}
