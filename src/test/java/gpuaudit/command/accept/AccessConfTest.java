package gpuaudit.command.accept;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.reach.Decision;
import gpuaudit.host.Host;
import gpuaudit.host.TestHost;
import gpuaudit.node.process.PamStack;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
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

  @Test
  void theTableIsTheOneThatTheModuleReads(@TempDir Path root) {
    Host host =
        new TestHost(root)
            .file(
                "/etc/pam.d/sshd",
                "account required pam_access.so debug accessfile=/etc/ssh/access\n")
            .file("/etc/ssh/access", "+:ALL:ALL\n")
            .file("/etc/security/access.conf", "+:root:ALL\n")
            .file("/etc/security/access.d/site.conf", "-:ALL:ALL\n")
            .host();
    String named = PamStack.of(host, "sshd").orElseThrow().modules().get(0).accessFile();

    assertThat(AccessConf.admits(host, null, "ana", List.of("ana"))).isEqualTo(Decision.DENY);
    assertThat(AccessConf.admits(host, named, "ana", List.of("ana"))).isEqualTo(Decision.ALLOW);
  }
}
