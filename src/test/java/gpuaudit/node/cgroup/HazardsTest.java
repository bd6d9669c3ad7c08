package gpuaudit.node.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.live.LiveHost;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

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

  /** In a cgroup namespace the top has files for limits, and at the real root it has none. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aLimitIsFoundFarDownWhereverItsControllerReaches(boolean namespace, @TempDir Path top)
      throws IOException {
    Path leaf = Files.createDirectories(top.resolve("slice/job/step/task"));
    if (namespace) {
      limit(top, "memory", "max");
      limit(top, "pids", "max");
    }
    limit(top.resolve("slice"), "pids", "max");
    limit(top.resolve("slice/job"), "pids", "max");
    for (String level : List.of("slice", "slice/job", "slice/job/step")) {
      limit(top.resolve(level), "memory", "max");
    }
    assertThat(new Hazards.Reader(LiveHost.local()).of(leaf, top)).isEqualTo(Hazards.NONE);

    limit(top.resolve("slice/job"), "pids", "3");
    limit(leaf, "memory", "4096");
    assertThat(new Hazards.Reader(LiveHost.local()).of(leaf, top))
        .isEqualTo(new Hazards(false, true, false));
  }

  private static void limit(Path cgroup, String controller, String max) throws IOException {
    Files.writeString(cgroup.resolve(controller + ".max"), max + "\n");
    Files.writeString(cgroup.resolve(controller + ".current"), "1\n");
  }
}
