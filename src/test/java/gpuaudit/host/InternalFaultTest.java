package gpuaudit.host;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class InternalFaultTest {
  @ParameterizedTest
  @ValueSource(strings = {"processes", "programs", "probe"})
  void aBugOfOursIsCalledThatAndNotAHungDriver(String failing) throws IOException {
    Host node = BundleFile.read(Path.of("src/test/fixtures/slurm-v2-healthy")).host();
    Host buggy =
        (Host)
            Proxy.newProxyInstance(
                Host.class.getClassLoader(),
                new Class<?>[] {Host.class},
                (self, method, arguments) -> {
                  if (method.getName().equals(failing)) {
                    throw new IllegalStateException("a slip");
                  }
                  return method.invoke(node, arguments);
                });

    Report report =
        Scan.run(
                buggy,
                new Scan.Request(
                    Scope.NODE, ProbeMode.OPEN, Settings.DEFAULT, Scan.Detail.VERDICTS),
                Deadline.in(Duration.ofMinutes(1)))
            .report();
    assertThat(report.status()).isEqualTo(Status.UNKNOWN);
    assertThat(report.findings())
        .anySatisfy(
            finding -> {
              assertThat(finding.cause()).isEqualTo(Cause.INTERNAL_ERROR);
              assertThat(finding.message()).contains("a slip");
              assertThat(finding.fix().toString())
                  .contains("report it", "capture")
                  .doesNotContain("driver");
            });
  }
}
