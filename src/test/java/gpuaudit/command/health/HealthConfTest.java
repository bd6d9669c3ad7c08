package gpuaudit.command.health;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.finding.Rule;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HealthConfTest {

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DRAIN_RULES=\"gpu-leak foreign-holder\"\nDRAIN_AFTER=2\n",
        "# ours\r\n\r\n drain_rules = 'GPU_LEAK, foreign-holder' # both\r\nDrain_After\t=\t2",
        "export DRAIN_RULES=“gpu-leak\u00a0foreign-holder”\rDRAIN_AFTER=9\rDRAIN_AFTER=\"2\"",
        "GPU_AUDIT=/opt/bin/gpu-audit\nDRAIN_AFTER=2\nDRAIN_RULES=gpu-leak;foreign-holder;gpu-leak"
      })
  void itIsReadAsPeopleTypeIt(String text) {
    assertThat(HealthConf.parse(HealthConf.FILE, text))
        .isEqualTo(new HealthConf(List.of(Rule.GPU_LEAK, Rule.FOREIGN_HOLDER), 2, null, List.of()));
  }

  @ParameterizedTest
  @CsvSource({
    "DRAIN_RULES=gpu-leak|DRAIN_AFTR=2, line 2 has 'DRAIN_AFTR=2'",
    "DRAIN_RULES=gpu-leak|DRAIN_AFTER=0, is not a number above 0",
    "DRAIN_RULES=gpu-leak|DRAIN_AFTER=99999999999, is not a number above 0",
    "ACCEPT_AS=root, is not the name of one ordinary user",
    "DRAIN_RULES=unverified, 'has unverified, which is not a rule to drain for'",
    "DRAIN_RULES=gpu-leek, 'has gpu-leek, which is not a rule to drain for'"
  })
  void aMistakeIsNamedAndDrainsNothing(String lines, String complaint) {
    HealthConf conf = HealthConf.parse(HealthConf.FILE, lines.replace('|', '\n'));
    assertThat(conf.rules()).isEmpty();
    assertThat(conf.faults())
        .singleElement()
        .asString()
        .contains("/etc/gpu-audit/health.conf", complaint);
  }
}
