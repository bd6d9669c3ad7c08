package gpuaudit.cli;

import gpuaudit.collect.Schedulers;
import gpuaudit.render.JsonReport;
import gpuaudit.snapshot.WellKnown;
import java.util.List;

/**
 * Parsing the arguments keeps one core busy for a tenth of a scan. This gives another work to do.
 */
final class HeadStart {
  private HeadStart() {}

  /** It only sets up classes, so a wrong guess at what the arguments ask for costs nothing. */
  static void begin(List<String> arguments) {
    if (arguments.isEmpty()
        || !(arguments.get(0).equals("scan") || arguments.get(0).equals("check"))) {
      return;
    }
    Thread thread =
        new Thread(
            () -> {
              Schedulers.all();
              WellKnown.EXPORTERS.has("");
              if (String.join(" ", arguments).contains("json")) {
                JsonReport.warmUp();
              }
            });
    thread.setDaemon(true);
    thread.start();
  }
}
