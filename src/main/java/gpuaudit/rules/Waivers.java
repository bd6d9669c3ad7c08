package gpuaudit.rules;

import gpuaudit.model.Finding;
import gpuaudit.model.Settings;
import gpuaudit.model.Status;
import gpuaudit.model.Waiver;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The findings after the admin's severities and waivers, worst first.
 *
 * @param notes on waivers that have expired or match nothing
 */
public record Waivers(List<Finding> findings, List<String> notes) {
  public static Waivers apply(List<Finding> found, Settings settings, LocalDate today) {
    Predicate<Waiver> inForce = waiver -> !LocalDate.parse(waiver.expires()).isBefore(today);
    List<Finding> findings =
        found.stream()
            .map(
                finding ->
                    finding.ranked(
                        settings.severities().getOrDefault(finding.rule(), finding.severity()),
                        settings.waivers().stream()
                            .filter(inForce)
                            .filter(waiver -> matches(waiver, finding))
                            .findFirst()
                            .orElse(null)))
            .sorted(
                Comparator.comparing((Finding finding) -> finding.waiver() != null)
                    .thenComparing(Finding::severity))
            .toList();
    List<String> notes = new ArrayList<>();
    for (Waiver waiver : settings.waivers()) {
      String which = "The waiver of " + waiver.rule() + " in " + waiver.source();
      if (!inForce.test(waiver)) {
        notes.add(which + " expired on " + waiver.expires() + ".");
      } else if (found.stream().noneMatch(finding -> matches(waiver, finding))) {
        notes.add(which + " is unused: it matches no finding.");
      }
    }
    return new Waivers(findings, notes);
  }

  /** A waiver that names GPUs covers a finding only if it names them all. */
  private static boolean matches(Waiver waiver, Finding finding) {
    String job = finding.job();
    return waiver.rule() == finding.rule()
        && (waiver.cause() == null || waiver.cause().equals(finding.cause()))
        && (waiver.job() == null || (job != null && fits(waiver.job(), job)))
        && (waiver.user() == null || waiver.user().equals(finding.user()))
        && (waiver.gpus().isEmpty()
            || (!finding.gpus().isEmpty()
                && finding.gpus().stream()
                    .allMatch(
                        id ->
                            waiver.gpus().stream()
                                .anyMatch(
                                    named -> id.equals(named) || id.startsWith(named + "/")))));
  }

  /** With or without its scheduler's name, and with * for any text. */
  private static boolean fits(String pattern, String job) {
    String regex =
        Stream.of(pattern.split("\\*", -1)).map(Pattern::quote).collect(Collectors.joining(".*"));
    return job.matches("(?s)([a-z]+:)?" + regex);
  }

  public Status status() {
    return findings.stream().map(Finding::status).reduce(Status.OK, Status::worse);
  }
}
