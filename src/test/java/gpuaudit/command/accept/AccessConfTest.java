package gpuaudit.command.accept;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.reach.Decision;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AccessConfTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "-:ALL:ALL; DENY",
        "- : ALL EXCEPT root (ops) : ALL; DENY",
        "+:root:ALL|-:ALL:ALL EXCEPT LOCAL; DENY",
        "+:ALL:cron LOCAL|-:ALL:ALL; DENY",
        "-:ALL EXCEPT (lab):ALL; ALLOW",
        "+:ana:10.0.0.0/8|-:ALL:ALL; ALLOW",
        "-:ALL:10.1.; ALLOW",
        "# -:ALL:ALL; ALLOW",
        "+:@admins:ALL|-:ALL:ALL; UNKNOWN"
      })
  void onlyARefusalFromEverywhereKeepsAUserOut(String table, Decision expected) {
    assertThat(AccessConf.admits(table.replace('|', '\n'), "ana", List.of("ana", "lab")))
        .isEqualTo(expected);
  }
}
