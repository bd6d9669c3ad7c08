package gpuaudit.command;

import gpuaudit.audit.Schedulers;
import gpuaudit.command.saved.SummaryFile;
import gpuaudit.model.snapshot.WellKnown;
import gpuaudit.output.JsonReport;
import java.time.Instant;
import java.util.List;

/**
 * The start of a run keeps only one core busy. This gives another work to do, which makes a scan 7%
 * quicker.
 */
final class HeadStart {
  private HeadStart() {}

  /** It only sets up classes, so a wrong guess at what the arguments ask for costs nothing. */
  @SuppressWarnings("ReturnValueIgnored")
  static void begin(List<String> arguments) {
    if (arguments.isEmpty()
        || !(arguments.get(0).equals("scan") || arguments.get(0).equals("check"))) {
      return;
    }
    boolean saved = arguments.stream().anyMatch(word -> word.startsWith("--from"));
    Thread thread =
        new Thread(
            () -> {
              if (saved) {
                JsonReport.warmUpReading(SummaryFile.class);
                return;
              }
              Schedulers.all();
              WellKnown.EXPORTERS.has("");
              Instant.parse(Instant.EPOCH.toString());
              if (String.join(" ", arguments).contains("json")) {
                JsonReport.warmUp();
              }
            });
    thread.setDaemon(true);
    thread.start();
  }
}
