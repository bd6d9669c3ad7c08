package gpuaudit.monitor;

import gpuaudit.evidence.GpuId;
import gpuaudit.findings.Finding;
import gpuaudit.findings.JobResult;
import gpuaudit.findings.Report;
import gpuaudit.findings.Rule;
import gpuaudit.findings.Severity;
import gpuaudit.findings.Status;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.live.RunDirectory;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Logs each finding when it appears and when it clears: a ticket arrives hours after its job. */
final class FindingLog {
  private static final Path FILE = Path.of("/run/gpu-audit/cache/findings");

  private FindingLog() {}

  static void update(Host host, Report report, Deadline deadline) throws IOException {
    Set<String> before =
        new LinkedHashSet<>(Words.split(host.ifReadable(FILE, Excerpt.WHOLE).orElse(""), '\n'));
    Map<String, Finding> now = new LinkedHashMap<>();
    report.findings().stream()
        .filter(finding -> finding.severity() != Severity.INFO)
        .forEach(finding -> now.put(key(finding), finding));

    // A finding that could not be looked for again has not cleared.
    boolean blind =
        report.findings().stream()
            .anyMatch(
                finding ->
                    finding.rule() == Rule.UNVERIFIED
                        && finding.job() == null
                        && report.jobs().isEmpty());
    List<String> unverified =
        report.jobs().stream()
            .filter(job -> job.verdict() == JobResult.Verdict.UNVERIFIED)
            .map(job -> " job=" + word(job.id()) + " ")
            .toList();
    Predicate<String> unseen =
        key ->
            !key.startsWith("rule=" + Rule.UNVERIFIED)
                && (blind || unverified.stream().anyMatch(key::contains));
    List<String> cleared =
        before.stream().filter(key -> !now.containsKey(key) && !unseen.test(key)).toList();

    for (Status status : Status.values()) {
      String level = status == Status.CRITICAL ? "err" : status == Status.OK ? "notice" : "warning";
      Syslog.write(
          host,
          level,
          now.entrySet().stream()
              .filter(
                  entry -> !before.contains(entry.getKey()) && entry.getValue().status() == status)
              .map(entry -> announcement(entry.getKey(), entry.getValue()))
              .toList(),
          deadline);
    }
    Syslog.write(host, "notice", cleared.stream().map(key -> "cleared " + key).toList(), deadline);

    Set<String> after = new LinkedHashSet<>(before);
    cleared.forEach(after::remove);
    after.addAll(now.keySet());
    if (!after.equals(before)) {
      RunDirectory.write(FILE, String.join("\n", after));
    }
  }

  private static String announcement(String key, Finding finding) {
    return "new "
        + key
        + " severity="
        + (finding.waiver() == null ? finding.severity() : "waived")
        + ": "
        + finding.message().replaceAll("[^ -~]", "?");
  }

  private static String key(Finding finding) {
    List<String> cards = finding.gpus().stream().map(GpuId::pci).distinct().toList();
    return "rule="
        + finding.rule()
        + " cause="
        + finding.cause()
        + " job="
        + word(finding.job())
        + " user="
        + word(finding.user())
        + " gpus="
        + word(String.join(",", cards));
  }

  private static String word(@Nullable Object value) {
    String text = Objects.toString(value, "");
    return text.isEmpty() ? "-" : text.replaceAll("[^!-~]", "?");
  }
}
