package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Gpu;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Starts real slurmd on made-up configurations, and holds our verdict against what jobs open. */
class SlurmDifferentialIT {
  private enum Truth {
    ISOLATED,
    LEAKING,
    DRAINED
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4})
  void aFewConfigurations(long seed) {
    compare(SlurmRelease.V24_11, seed);
  }

  static Stream<Arguments> many() {
    long first = Long.getLong("slurm.seed", 1);
    return LongStream.range(first, first + Long.getLong("slurm.configurations", 100))
        .boxed()
        .flatMap(
            seed -> Stream.of(SlurmRelease.values()).map(release -> Arguments.of(release, seed)));
  }

  @Tag("stress")
  @ParameterizedTest
  @MethodSource("many")
  void manyConfigurations(SlurmRelease release, long seed) {
    System.out.println("differential: " + release + " seed " + seed + " " + compare(release, seed));
  }

  private static Truth compare(SlurmRelease release, long seed) {
    MadeUpSlurm node = MadeUpSlurm.of(release, seed);
    try (Lab lab = release.lab()) {
      lab.sh(node.script());
      Report idle = lab.scan();
      if (!lab.sh("sinfo -h -o %T").equals("idle")) {
        // Slurm has refused the configuration, so nothing can leak. A count that differs must show.
        String reason = lab.sh("sinfo -h -o %E");
        assertThat(idle.status())
            .as("%s%s%s", node, reason, idle.text())
            .isIn(Status.WARNING, reason.contains("count") ? Status.WARNING : Status.OK);
        return Truth.DRAINED;
      }
      // Job 1 has no GPU. The others start in order, so that shards take the last one.
      lab.sh(
          "submit_all vision '' "
              + String.join(" ", node.requests().stream().map("--gres="::concat).toList()));
      Report busy = lab.scan();
      boolean leaks = leaks(lab, node, busy.evidence().inventory().gpus());
      assertThat(busy.jobs()).as("%s%s", node, busy.text()).hasSize(node.requests().size() + 1);
      assertThat(busy.status())
          .as("%s%s", node, busy.text())
          .isEqualTo(leaks ? Status.CRITICAL : Status.OK);
      assertThat(idle.status())
          .as("%s%s", node, idle.text())
          .isEqualTo(leaks ? Status.WARNING : Status.OK);
      return leaks ? Truth.LEAKING : Truth.ISOLATED;
    }
  }

  /** Whether a job itself could open more than it asked for, or what another job has. */
  private static boolean leaks(Lab lab, MadeUpSlurm node, List<Gpu> gpus) {
    Map<String, Boolean> sharedBy = new HashMap<>();
    for (int job = 0; job <= node.requests().size(); job++) {
      Set<String> opened = lab.openedBy(String.valueOf(job + 1));
      List<String> units =
          gpus.stream()
              .filter(gpu -> opened.containsAll(gpu.nodes()))
              .map(gpu -> node.byCard() ? gpu.nodes().get(0) : gpu.id())
              .distinct()
              .toList();
      if (units.size() > Math.min(job, 1)) {
        return true;
      }
      for (String unit : units) {
        boolean shares = node.requests().get(job - 1).startsWith("shard");
        Boolean other = sharedBy.put(unit, shares);
        if (other != null && !(other && shares)) {
          return true;
        }
      }
    }
    return false;
  }
}
