package gpuaudit.scheduler;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.command.capture.Capture;
import gpuaudit.host.Deadline;
import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;

/** Scans a made-up node by its policies alone. */
public final class Scanned {
  private Scanned() {}

  public static Report report(TestHost node) {
    Scan.Request request =
        new Scan.Request(Scope.NODE, ProbeMode.NONE, Settings.DEFAULT, Scan.Detail.VERDICTS);
    try {
      return Capture.take(node.host(), request, false, Deadline.in(Duration.ofMinutes(1))).report();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Each finding as "rule cause job", or "rule cause" if it has no job. */
  public static List<String> findings(TestHost node) {
    return report(node).findings().stream()
        .map(it -> it.rule() + " " + it.cause() + (it.job() == null ? "" : " " + it.job()))
        .toList();
  }
}
