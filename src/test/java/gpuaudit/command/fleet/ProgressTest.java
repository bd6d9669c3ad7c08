package gpuaudit.command.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.finding.Status;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProgressTest {
  /** Every second node leaks. */
  private static List<String> lines(int total, boolean watched) {
    List<String> lines = new ArrayList<>();
    Progress progress = new Progress(lines::add, watched);
    for (int i = 1; i <= total; i++) {
      progress.answered("gpu" + i, i % 2 == 0 ? Status.CRITICAL : Status.OK, total);
    }
    return lines;
  }

  @Test
  void aLogGetsFourLinesHoweverManyNodesFail() {
    assertThat(lines(2001, false)).hasSize(4).endsWith("2001/2001 nodes: 1000 CRITICAL, 1001 OK");
    assertThat(lines(1, false)).containsExactly("1/1 nodes: 1 OK");
  }

  @Test
  void aTerminalGetsEachNodeThatFails() {
    assertThat(lines(100, true)).hasSize(50).startsWith("2/100 gpu2: CRITICAL");
  }
}
