package gpuaudit.monitor;

import gpuaudit.findings.Report;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.live.RunDirectory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Logs each finding when it appears and when it clears: a ticket arrives hours after its job. */
final class FindingLog {
  private static final Path FILE = Path.of("/run/gpu-audit/cache/findings");

  private FindingLog() {}

  static void update(Host host, Report report, Deadline deadline) throws IOException {
    String state = host.ifReadable(FILE, Excerpt.WHOLE).orElse("");
    LogUpdate update = LogUpdate.of(state, report);
    for (Map.Entry<String, List<String>> level : update.lines().entrySet()) {
      Syslog.write(host, level.getKey(), level.getValue(), deadline);
    }
    if (!update.state().equals(state)) {
      RunDirectory.write(FILE, update.state());
    }
  }
}
