package gpuaudit.scheduler.gridengine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The lab's Grid Engine has no RSMAP. */
class ResourceMapTest {
  private static final String QSTAT =
      "job_number: 7\n"
          + "resource_map                1:   gpu=node01=(gpu0"
          + " gpu1),gpu=node02.example.org=(gpu3),port=node02=(p1)\n"
          + "resource_map                2:   NONE\n";

  @Test
  void aTaskHoldsTheLabelsOfItsOwnHost() throws IOException {
    assertThat(ResourceMap.granted(QSTAT, "1", List.of("gpu"), "node02"))
        .containsExactly(new ResourceId("gpu", "gpu3"));
    assertThat(ResourceMap.granted(QSTAT, "2", List.of("gpu"), "node02")).isEmpty();
  }

  @Test
  void aMissingOrRepeatedLineIsNoAllocation() {
    assertThatThrownBy(() -> ResourceMap.granted(QSTAT, "3", List.of("gpu"), "node01"))
        .hasMessageContaining("0 resource_map lines");
    assertThatThrownBy(() -> ResourceMap.granted(QSTAT + QSTAT, "1", List.of("gpu"), "node01"))
        .hasMessageContaining("2 resource_map lines");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          gpu=2(gpu0 gpu0)                                   | gpu0 | true
          slots=8,gpu=2(gpu0[device=/dev/nvidia0, m=1] gpu0) | gpu0 | true
          gpu=4(0-1 0-1)                                     | 1    | true
          gpu=4(0-1 2-3)                                     | 1    | false
          gpu=3(gpu0 gpu1 gpu1)                              | gpu0 | false
          gpu=1(gpu0),big_gpu=2(gpu0 gpu0)                   | gpu0 | false
          NONE                                               | gpu0 | false
          """)
  void anIdIsSharedIfItsOwnMapRepeatsIt(String values, String label, boolean repeated) {
    assertThat(new ResourceId("gpu", label).isRepeatedIn("complex_values " + values))
        .isEqualTo(repeated);
  }
}
