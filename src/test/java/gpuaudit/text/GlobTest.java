package gpuaudit.text;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GlobTest {
  @ParameterizedTest
  @CsvSource({
    "a,a,true",
    "a,ab,false",
    "a*,a,true",
    "*,'',true",
    "*b,ab,true",
    "a*a,a,false",
    "a*b*c,axbxbc,true",
    "a*b*b,ab,false",
    "a.c,abc,false",
    "*ex*,dcgm-exporter,true",
    "**,x,true"
  })
  void aStarStandsForAnyText(String pattern, String text, boolean matches) {
    assertThat(Glob.matches(pattern, text)).isEqualTo(matches);
  }
}
