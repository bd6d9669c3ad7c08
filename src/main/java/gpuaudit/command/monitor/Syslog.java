package gpuaudit.command.monitor;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Writes to the system log through logger(1), since Java has no datagram socket for /dev/log. */
final class Syslog {
  private Syslog() {}

  /** {@code level} is a syslog level, such as "err". The lines must hold no line breaks. */
  static void write(Host host, String level, List<String> lines, Deadline deadline)
      throws IOException {
    if (!lines.isEmpty()) {
      host.run(
              Command.of(
                      host.require("logger", List.of()),
                      List.of("-t", "gpu-audit", "-p", "daemon." + level),
                      Map.of())
                  .reading(String.join("\n", lines) + "\n"),
              deadline)
          .outOrThrow();
    }
  }
}
