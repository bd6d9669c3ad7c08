package gpuaudit.command.monitor;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Logs each finding when it appears and when it clears: a ticket arrives hours after its job. */
final class FindingLog {
  private final StateFile open;

  FindingLog(StateFile open) {
    this.open = open;
  }

  void update(Host host, Report report, Deadline deadline) throws IOException {
    String state = open.read().strip();
    LogUpdate update = LogUpdate.of(state, report);
    for (Map.Entry<String, List<String>> level : update.lines().entrySet()) {
      syslog(host, level.getKey(), level.getValue(), deadline);
    }
    if (!update.state().equals(state)) {
      open.write(update.state());
    }
  }

  /**
   * Through logger(1), since Java has no datagram socket for /dev/log. No line has a line break.
   */
  private static void syslog(Host host, String level, List<String> lines, Deadline deadline)
      throws IOException {
    List<String> arguments = List.of("-t", "gpu-audit", "-p", "daemon." + level);
    Command logger = Command.of(host.require("logger", List.of()), arguments, Map.of());
    host.run(logger.reading(String.join("\n", lines) + "\n"), deadline).outOrThrow();
  }
}
