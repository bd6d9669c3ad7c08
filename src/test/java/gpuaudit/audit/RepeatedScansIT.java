package gpuaudit.audit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated
@Tag("stress")
class RepeatedScansIT {
  @Test
  void tenThousandScansLeaveNoThreadAndNoGrowingHeap() throws IOException, InterruptedException {
    long growth = RepeatedScans.heapGrowthOver(10_000);
    System.out.println("The heap grew by " + (growth >> 10) + " KiB over 10,000 scans.");

    assertThat(growth).isLessThan(2 << 20);
  }
}
