package gpuaudit.scheduler.manager;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A bundle has no answer to a question that its release did not ask. */
class OlderBundlesTest {
  @TempDir Path root;

  private static Report replayedWithout(String paths, TestHost node) {
    Host whole = node.host();
    Host older =
        (Host)
            Proxy.newProxyInstance(
                Host.class.getClassLoader(),
                new Class<?>[] {Host.class},
                (self, method, arguments) -> {
                  if (arguments != null && String.valueOf(arguments[0]).matches(paths)) {
                    throw new UncheckedIOException(new IOException("the bundle has no answer"));
                  }
                  try {
                    return method.getName().equals("later")
                        ? self
                        : method.invoke(whole, arguments);
                  } catch (InvocationTargetException e) {
                    throw e.getCause();
                  }
                });
    Scan.Request request =
        new Scan.Request(Scope.NODE, ProbeMode.NONE, Settings.DEFAULT, Scan.Detail.VERDICTS);
    return Scan.run(older, request, Deadline.in(Duration.ofMinutes(1))).report();
  }

  private TestHost node() {
    return new TestHost(root).device("/dev/nvidia0", 195, 0).device("/dev/nvidia1", 195, 1);
  }

  @Test
  void anotherVendorsDeviceIsPassedOver() {
    TestHost node = node().file("/sys/bus/pci/devices/0000:00:05.0/vendor", "0x1d0f\n");

    assertThat(replayedWithout(".*00:05.0/(class|device)", node).findings()).isEmpty();
  }

  @Test
  void aSystemContainerStaysUnattributed() {
    TestHost node = node().process(20, 1, "systemd", 0, "/lxc.payload.one");

    assertThat(replayedWithout("/proc/20/root/dev.*", node).findings())
        .singleElement()
        .satisfies(it -> assertThat(it.cause()).hasToString("unattributed"))
        .satisfies(it -> assertThat(it.message()).contains("LXC's container one"));
  }
}
