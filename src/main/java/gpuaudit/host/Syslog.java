package gpuaudit.host;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Writes to the system log through logger(1), since Java has no datagram socket for /dev/log. */
public final class Syslog {
  private Syslog() {}

  /** {@code level} is a syslog level, such as "err". The lines must hold no line breaks. */
  public static void write(String level, List<String> lines, Deadline deadline) throws IOException {
    if (!lines.isEmpty()) {
      Subprocess.run(
              Subprocess.require("logger", List.of()),
              List.of("-t", "gpu-audit", "-p", "daemon." + level),
              Map.of(),
              String.join("\n", lines) + "\n",
              deadline)
          .outOrThrow();
    }
  }
}
