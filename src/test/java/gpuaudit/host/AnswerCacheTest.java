package gpuaudit.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AnswerCacheTest {
  @ParameterizedTest
  @CsvSource({"0,true", "3600,true", "3601,false", "-1,false"})
  void anAnswerAgesHoweverOftenItIsUsed(long seconds, boolean known) throws IOException {
    Instant asked = Instant.parse("2027-01-12T09:30:00Z");
    AnswerCache first = new AnswerCache(asked);
    first.remember("job", "a@b");
    String saved = first.changes().orElseThrow();
    AnswerCache between = AnswerCache.parse(saved, asked.plusSeconds(1800));
    assertThat(between.recall("job")).contains("a@b");

    AnswerCache later =
        AnswerCache.parse(between.changes().orElse(saved), asked.plusSeconds(seconds));
    assertThat(later.recall("job").isPresent()).isEqualTo(known);
  }

  @Test
  void anAnswerWithoutATimeIsAskedForAgain() {
    assertThat(AnswerCache.parse("job=7\\t4001\\tfalse\\t\\ttrain", Instant.EPOCH).recall("job"))
        .isEmpty();
  }
}
