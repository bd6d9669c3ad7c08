package gpuaudit.audit;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.Deadline;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.model.finding.Status;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;

/** Scans one bundle again and again. Nothing else may run in the JVM meanwhile. */
final class RepeatedScans {
  private RepeatedScans() {}

  /** Checks that no thread is left, and returns the bytes by which the heap has grown. */
  static long heapGrowthOver(int scans) throws IOException, InterruptedException {
    // It leaks, so each scan has two passes.
    Bundle bundle = BundleFile.read(Path.of("src/test/fixtures/slurm-v2-constrain-devices-off"));
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    scan(bundle, scans / 10);
    long warm = heapInUse();
    scan(bundle, scans);
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (!before.contains(thread) && thread.getName().startsWith("gpu-audit")) {
        // A worker lives on for a moment after its pool has ended. An idle one would for a minute.
        thread.join(20_000);
        assertThat(thread.isAlive()).as("%s is left", thread).isFalse();
      }
    }
    return heapInUse() - warm;
  }

  private static void scan(Bundle bundle, int times) {
    Scan.Request request =
        new Scan.Request(
            Scope.NODE, bundle.manifest().probe(), Settings.DEFAULT, Scan.Detail.RULES);
    for (int i = 0; i < times; i++) {
      assertThat(
              Scan.run(bundle.host(), request, Deadline.in(Duration.ofMinutes(1)))
                  .report()
                  .status())
          .as("scan %d", i)
          .isEqualTo(Status.CRITICAL);
    }
  }

  private static long heapInUse() {
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }
}
