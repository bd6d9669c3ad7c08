package gpuaudit.output;

import gpuaudit.model.evidence.Observation;
import gpuaudit.model.report.Report;
import gpuaudit.text.Words;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;

/** The facts at the head of a report, in the same words in every format. */
final class Headline {

  private Headline() {}

  /** "Slurm 22.05.8". */
  static List<String> schedulers(Report report) {
    return report.evidence().schedulers().stream()
        .map(
            scheduler ->
                scheduler.title() + (scheduler.version() == null ? "" : " " + scheduler.version()))
        .toList();
  }

  /** Which system calls the verdicts rest on; empty if no job was looked at. */
  static String method(Report report) {
    List<Observation> seen = report.evidence().observations();
    List<String> calls =
        seen.stream()
            .flatMap(observation -> observation.probe().attempts().stream())
            .map(attempt -> attempt.call() + "()")
            .distinct()
            .sorted(Comparator.reverseOrder())
            .toList();
    return seen.isEmpty()
        ? ""
        : calls.isEmpty() ? "policies only" : "probed with " + Words.list(calls);
  }

  static String seconds(Report report) {
    return String.format(Locale.ROOT, "%.1f s", report.millis() / 1000.0);
  }
}
