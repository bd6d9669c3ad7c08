package gpuaudit.command.monitor;

import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.Upkeep;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Remembers when the latest critical finding began, so that a poll which comes after its end sees
 * it.
 */
final class LastCritical {
  private final StateFile file;

  private Set<List<Object>> standing = Set.of();

  LastCritical(StateFile file) {
    this.file = file;
  }

  /** Takes the next report of {@code watch}. */
  void update(Report report) throws IOException {
    List<Finding> critical =
        report.worstFirst().stream()
            .filter(finding -> finding.status() == Status.CRITICAL)
            .toList();
    Optional<Finding> begun =
        critical.stream().filter(finding -> !standing.contains(key(finding))).findFirst();
    standing = critical.stream().map(LastCritical::key).collect(Collectors.toSet());
    if (begun.isPresent()) {
      file.write(
          report.time().getEpochSecond() + " " + begun.get().rule() + " " + begun.get().cause());
    }
  }

  private static List<Object> key(Finding finding) {
    return List.of(
        finding.rule(),
        finding.cause(),
        String.valueOf(finding.job()),
        String.valueOf(finding.user()));
  }

  Optional<Upkeep.Critical> read() {
    List<String> words = Words.split(file.read().strip(), ' ');
    if (words.size() != 3 || !Words.isNumber(words.get(0))) {
      return Optional.empty();
    }
    Instant began = Instant.ofEpochSecond(Long.parseLong(words.get(0)));
    return Optional.of(new Upkeep.Critical(began, words.get(1), words.get(2)));
  }
}
