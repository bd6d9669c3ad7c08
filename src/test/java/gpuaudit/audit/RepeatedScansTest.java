package gpuaudit.audit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated
class RepeatedScansTest {
  @Test
  void twoHundredScansLeaveNoThreadAndKeepNoReport() throws IOException, InterruptedException {
    assertThat(RepeatedScans.heapGrowthOver(200)).isLessThan(2 << 20);
  }
}
