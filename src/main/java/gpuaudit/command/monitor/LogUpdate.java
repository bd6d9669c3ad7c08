package gpuaudit.command.monitor;

import gpuaudit.audit.Changes;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one audit adds to the log.
 *
 * @param lines by syslog level, in the order in which to write them
 * @param state a line for each finding that has not cleared, for the next audit
 */
record LogUpdate(Map<String, List<String>> lines, String state) {
  private static final String WAIVED = "waived";
  private static final String NOT_CHECKED = "not-checked";

  private static final Pattern LINE =
      Pattern.compile(
          "(?<key>rule=(?<rule>\\S+) cause=\\S+ job=(?<job>\\S+) user=(?<user>\\S+)"
              + " gpus=(?<gpus>\\S+))"
              + " (?<weight>OK|UNKNOWN|WARNING|CRITICAL|waived)(?<unchecked> not-checked)?");

  /** A line of the state. */
  private record Open(Changes.Fingerprint fingerprint, String weight, boolean unchecked) {}

  static LogUpdate of(String state, Report report) {
    Map<String, Open> before = parse(state, report);
    Map<String, List<Changes.Fingerprint>> fingerprints = new LinkedHashMap<>();
    before.forEach((key, open) -> fingerprints.put(key, List.of(open.fingerprint())));
    Map<String, List<Finding>> now = new LinkedHashMap<>();
    for (Finding finding : report.worstFirst()) {
      // One that the config has lowered to info since it was logged has not cleared.
      if (finding.severity() != Severity.INFO || before.containsKey(key(finding))) {
        now.putIfAbsent(key(finding), List.of(finding));
      }
    }
    Map<String, List<String>> lines = new LinkedHashMap<>();
    BiConsumer<String, String> log =
        (level, line) -> lines.computeIfAbsent(level, unused -> new ArrayList<>()).add(line);
    List<String> after = new ArrayList<>();
    Changes.between(
            fingerprints, Changes.fingerprints(now), Changes.fateIn(report, Changes.About.JOB))
        .forEach(
            (key, kind) -> {
              if (kind == Changes.Kind.CLEARED) {
                log.accept("notice", "cleared " + key);
              } else if (kind == Changes.Kind.EXEMPTED) {
                log.accept("notice", "cleared " + key + " (exempted)");
              } else if (kind == Changes.Kind.NOT_CHECKED) {
                Open open = Objects.requireNonNull(before.get(key));
                after.add(Words.sentences(key, open.weight(), NOT_CHECKED));
                if (!open.unchecked()) {
                  log.accept("notice", NOT_CHECKED + " " + key);
                }
              } else {
                Finding finding = Objects.requireNonNull(now.get(key)).get(0);
                after.add(key + " " + (finding.waiver() == null ? finding.status() : WAIVED));
                if (kind != Changes.Kind.UNCHANGED) {
                  log.accept(level(finding.status()), announcement(finding, kind));
                }
              }
            });
    return new LogUpdate(lines, String.join("\n", after));
  }

  private static Map<String, Open> parse(String state, Report report) {
    Map<String, String> jobs = new HashMap<>();
    Stream.concat(
            report.evidence().jobs().stream().map(Job::id), report.evidence().passing().stream())
        .forEach(id -> jobs.put(word(id), id.toString()));
    Map<String, Open> open = new LinkedHashMap<>();
    for (String text : Words.split(state, '\n')) {
      Matcher line = LINE.matcher(text);
      if (line.matches()) {
        String weight = line.group("weight");
        Status status = weight.equals(WAIVED) ? Status.OK : Status.valueOf(weight);
        String job = value(line.group("job"));
        Changes.Fingerprint fingerprint =
            new Changes.Fingerprint(
                line.group("rule"),
                job == null ? null : jobs.getOrDefault(job, job),
                value(line.group("user")),
                Words.split(Objects.requireNonNullElse(value(line.group("gpus")), ""), ','),
                List.of(),
                status,
                weight.equals(WAIVED));
        open.put(line.group("key"), new Open(fingerprint, weight, line.group("unchecked") != null));
      }
    }
    return open;
  }

  private static String level(Status status) {
    return status == Status.CRITICAL ? "err" : status == Status.OK ? "notice" : "warning";
  }

  private static String announcement(Finding finding, Changes.Kind kind) {
    return "new %s severity=%s: %s%s"
        .formatted(
            key(finding),
            finding.waiver() == null ? finding.severity() : WAIVED,
            kind == Changes.Kind.WAIVER_LAPSED ? "Its waiver has lapsed. " : "",
            finding.message().replaceAll("[^ -~]", "?"));
  }

  private static String key(Finding finding) {
    String cards = String.join(",", Changes.Fingerprint.of(finding).cards());
    return "rule=%s cause=%s job=%s user=%s gpus=%s"
        .formatted(
            finding.rule(),
            finding.cause(),
            word(finding.job()),
            word(finding.user()),
            word(cards));
  }

  private static String word(@Nullable Object value) {
    String text = Objects.toString(value, "");
    return text.isEmpty() ? "-" : text.replaceAll("[^!-~]", "?");
  }

  private static @Nullable String value(String word) {
    return word.equals("-") ? null : word;
  }
}
