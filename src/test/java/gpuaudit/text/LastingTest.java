package gpuaudit.text;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LastingTest {
  @ParameterizedTest
  @CsvSource({
    "ops/dcgm-exporter-x7k2p, ops/dcgm-exporter-*",
    "ops/triton-7d9f8b6c5d-x7k2p, ops/triton-*",
    "ops/health-29123456-bq5xz, ops/health-*",
    "team-1234/store-0, team-1234/store-*",
    "ops/agent-gpu01, ops/agent-gpu01",
    "ops/model-serve, ops/model-serve"
  })
  void aPodsPatternFitsThePodsThatReplaceIt(String pod, String pattern) {
    assertThat(Lasting.pod(pod)).isEqualTo(pattern);
    assertThat(Glob.matches(pattern, pod)).isTrue();
  }

  @ParameterizedTest
  @CsvSource({
    "receive-datapath-manager-42, receive-datapath-manager-*",
    "rxdm12345, rxdm*",
    "task-0b9c6a3e-5f1d-4c1e-9a55-0123456789ab, task-*",
    "burn@17.service, burn@*.service",
    "a100-monitor, a100-monitor",
    "cafe-deadbeef, cafe-deadbeef",
    "123456, 123456",
    "run-r0b9c6a3e5f1d.service, run-r0b9c6a3e5f1d.service",
    "run-4711.service, run-4711.service"
  })
  void aNameLosesItsIdsUnlessLittleElseIsLeft(String name, String pattern) {
    assertThat(Lasting.name(name)).isEqualTo(pattern);
    assertThat(Glob.matches(pattern, name)).isTrue();
  }
}
