package gpuaudit.replay;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Every trial of {@link BrokenAnswersTest}, which takes minutes. */
@Tag("stress")
class BrokenAnswersIT {
  @Test
  void noBreakHidesALeakOrInventsOne() throws IOException {
    List<BrokenAnswersTest.Trial> trials = BrokenAnswersTest.all();
    System.out.println("breaking answers in " + trials.size() + " ways");
    assertThat(trials).isNotEmpty().allSatisfy(BrokenAnswersTest::check);
  }
}
