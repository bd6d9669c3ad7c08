package gpuaudit.command.accept;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.snapshot.Account;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SshdTest {
  private static final Account ANA = new Account("ana", 1000, 1000, "/home/ana", "/bin/sh");

  @ParameterizedTest(name = "{0} {1}")
  @CsvSource({
    "allowusers, ana@10.*, false",
    "allowusers, an?, false",
    "allowusers, a?, true",
    "allowusers, root, true",
    "allowgroups, lab?, false",
    "allowgroups, l*, false",
    "allowgroups, wheel, true",
    "denyusers, ?na, true",
    "denyusers, a.a, false",
    "denygroups, lab?, true",
    "denygroups, lab[0-9], false"
  })
  void itsListsTakeSshdsOwnPatterns(String key, String pattern, boolean barred) {
    Sshd sshd = new Sshd(null, ANA, Map.of(key, List.of(pattern)));
    assertThat(sshd.bars(List.of("ana", "lab1"))).isEqualTo(barred);
  }
}
