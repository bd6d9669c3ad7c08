package gpuaudit.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class WordsTest {

  static Stream<Arguments> cases() {
    return Stream.of(
        arguments(Words.count(1, "job"), "1 job"),
        arguments(Words.count(0, "process"), "0 processes"),
        arguments(Words.some(List.of(1, 2, 3), 2), "1, 2 and 3"),
        arguments(Words.some(List.of(1, 2, 3, 4), 2), "1, 2 and 2 more"),
        arguments(Words.sentences("One.", "", "Two.", ""), "One. Two."),
        arguments(Words.nearest("corn", List.of("container", "cron")), "cron"),
        arguments(Errors.reason(new IOException("gone")), "gone"),
        arguments(Errors.reason(new IOException()), "java.io.IOException"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("cases")
  void itReads(String made, String expected) {
    assertThat(made).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"4294967295,true", "'',false", "-1,false", "12345678901,false"})
  void aNumberHasUpToTenDigits(String text, boolean number) {
    assertThat(Words.isNumber(text)).isEqualTo(number);
  }
}
