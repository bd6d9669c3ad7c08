package gpuaudit.command.capture;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.TestHost;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.zip.ZipInputStream;

/** A capture, the text of its zip file, and the report that a replay of that file gives. */
public record Saved(Capture capture, String text, Report replayed) {
  /** A made-up node has no kernel to probe. */
  public static Saved of(TestHost node, boolean redact, Path dir) throws IOException {
    return of(node.host(), ProbeMode.NONE, Settings.DEFAULT, redact, dir);
  }

  static Saved of(Host host, ProbeMode probe, Settings settings, boolean redact, Path dir)
      throws IOException {
    Capture capture =
        Capture.take(host, request(probe, settings), redact, Deadline.in(Duration.ofMinutes(2)));
    Path file = dir.resolve("node.zip");
    BundleFile.write(file, capture.bundle());
    StringBuilder text = new StringBuilder();
    try (ZipInputStream zip = new ZipInputStream(Files.newInputStream(file))) {
      while (zip.getNextEntry() != null) {
        text.append(new String(zip.readAllBytes(), UTF_8));
      }
    }
    Bundle bundle = BundleFile.read(file);
    return new Saved(
        capture,
        text.toString(),
        Scan.run(
                bundle.host(),
                request(probe, bundle.manifest().settings()),
                Deadline.in(Duration.ofMinutes(1)))
            .report());
  }

  static Scan.Request request(ProbeMode probe, Settings settings) {
    return new Scan.Request(Scope.NODE, probe, settings, Scan.Detail.VERDICTS);
  }

  /** Checks that the replay concludes what the live scan did, whatever it calls things. */
  public void assertSameFindings() {
    assertThat(Outline.of(replayed)).isEqualTo(Outline.of(capture.report()));
  }
}
