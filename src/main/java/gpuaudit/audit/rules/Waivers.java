package gpuaudit.audit.rules;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import gpuaudit.model.finding.Waiver;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * The findings after the admin's severities and waivers, worst first.
 *
 * @param notes on waivers that have expired or match nothing
 */
public record Waivers(List<Finding> findings, List<Note> notes) {
  public static Waivers apply(List<Finding> found, Settings settings, LocalDate today) {
    Predicate<Waiver> inForce = waiver -> !waiver.expires().isBefore(today);
    List<Finding> findings =
        found.stream()
            .map(
                finding ->
                    finding.ranked(
                        severity(finding, settings),
                        settings.waivers().stream()
                            .filter(inForce)
                            .filter(waiver -> matches(waiver, finding))
                            .findFirst()
                            .orElse(null)))
            .sorted(Report.WORST_FIRST)
            .toList();
    List<Note> notes = new ArrayList<>();
    for (Waiver waiver : settings.waivers()) {
      String which = "The waiver of " + waiver.rule() + " in " + waiver.source();
      if (!inForce.test(waiver)) {
        notes.add(idle(which + " expired on " + waiver.expires() + ".", waiver));
      } else if (found.stream().noneMatch(finding -> matches(waiver, finding))) {
        notes.add(idle(which + " is unused: it matches no finding.", waiver));
      }
    }
    return new Waivers(findings, notes);
  }

  /** A mere possibility is ranked below its rule, and pages nobody whatever the rule's severity. */
  private static Severity severity(Finding finding, Settings settings) {
    return finding.severity() == finding.rule().severity()
        ? settings.severities().getOrDefault(finding.rule(), finding.severity())
        : finding.severity();
  }

  /** A cause that the rule never has is most likely misspelled, so the note says so. */
  private static Note idle(String text, Waiver waiver) {
    Cause cause = waiver.cause();
    List<String> known = waiver.rule().causes().stream().map(Cause::id).toList();
    String hint =
        cause == null || known.contains(cause.id())
            ? ""
            : "The rule has no cause \"%s\"; did you mean \"%s\"?"
                .formatted(cause, Words.nearest(cause.id(), known));
    return new Note(Note.Kind.IDLE_WAIVER, Words.sentences(text, hint));
  }

  /** A waiver that names GPUs covers a finding only if it names them all. */
  private static boolean matches(Waiver waiver, Finding finding) {
    return (namesIt(waiver, finding) || namesWhatItForetells(waiver, finding))
        && (waiver.cause() == null || waiver.cause().equals(finding.cause()))
        && (waiver.gpus().isEmpty()
            || (!finding.gpus().isEmpty()
                && finding.gpus().stream()
                    .allMatch(id -> waiver.gpus().stream().anyMatch(named -> named.covers(id)))));
  }

  private static boolean namesIt(Waiver waiver, Finding finding) {
    JobId job = finding.job();
    return waiver.rule() == finding.rule()
        && (waiver.job() == null || (job != null && fits(waiver.job(), job)))
        && (waiver.user() == null || waiver.user().equals(finding.user()));
  }

  /**
   * Until a job shows a fault, {@code misconfigured} stands in for the finding of any job of any
   * user. So a waiver of that finding covers it, unless the waiver is only for some jobs or users.
   */
  private static boolean namesWhatItForetells(Waiver waiver, Finding finding) {

    // An open engine socket gives away root, which is more than any leak.
    boolean onlyByName = finding.cause().equals(Cause.ENGINE_SOCKET_OPEN);
    return finding.rule() == Rule.MISCONFIGURED
        && (!onlyByName || waiver.cause() != null)
        && waiver.rule() == Rule.GPU_LEAK
        && waiver.user() == null
        && (waiver.job() == null || waiver.job().equals("*"));
  }

  /** With or without its scheduler's name, and with * for any text. */
  private static boolean fits(String pattern, JobId job) {
    return Glob.matches(pattern, job.toString()) || Glob.matches(pattern, job.local());
  }

  public Status status() {
    return Status.worst(findings, Finding::status);
  }
}
