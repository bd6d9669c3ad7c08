package gpuaudit.replay;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;

/**
 * One answer of a captured node goes wrong. A leak must not pass for that, nor a healthy node leak.
 */
class BrokenAnswersTest {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** What can go wrong with a file, a directory, a command, a probe or a device program. */
  enum Break {
    MISSING,
    UNREADABLE,
    EMPTY,
    CUT_IN_HALF,
    CUT_AT_THE_END,
    FAILS,
    TIMES_OUT
  }

  /** {@code subject} and {@code topic} name the answer, which breaks in both passes. */
  record Trial(Fixture fixture, String topic, String subject, Break how) {}

  @Provide
  Arbitrary<Trial> trials() throws IOException {
    return Arbitraries.of(all());
  }

  static List<Trial> all() throws IOException {
    List<Trial> trials = new ArrayList<>();
    for (Fixture fixture : Fixture.all()) {
      if (expected(fixture) == Status.OK
          || expected(fixture) == Status.CRITICAL
          || hasAService(fixture)) {
        for (String line : Files.readAllLines(fixture.directory().resolve("first.jsonl"))) {
          ObjectNode answer = (ObjectNode) JSON.readTree(line);
          Stream.of(Break.values())
              .filter(how -> !broken(answer, how).equals(answer))
              .forEach(
                  how ->
                      trials.add(
                          new Trial(
                              fixture,
                              answer.path("ask").asText(),
                              answer.path("of").asText(),
                              how)));
        }
      }
    }
    return trials;
  }

  private static boolean hasAService(Fixture fixture) throws IOException {
    return Files.readString(fixture.directory().resolve(Fixture.EXPECTED))
        .contains("service-on-gpu");
  }

  /** These are few, and would seldom be drawn. */
  @Test
  void noBreakInWhatTheDriverSaysOfUseHidesAService() throws IOException {
    List<Trial> trials =
        all().stream()
            .filter(trial -> trial.fixture().name().matches(".*(monitors|service-on-gpu)"))
            .filter(
                trial ->
                    trial
                        .subject()
                        .matches(".*(nvidia-smi|kfd|fdinfo|loginuid|its size|runtime_status).*"))
            .toList();

    assertThat(trials).isNotEmpty();
    for (Trial trial : trials) {
      check(trial);
    }
  }

  /** {@link BrokenAnswersIT} runs every trial. */
  @Property(tries = 400, seed = "20261226", shrinking = ShrinkingMode.OFF)
  void noBreakHidesALeakOrInventsOne(@ForAll("trials") Trial trial) throws IOException {
    check(trial);
  }

  static void check(Trial trial) throws IOException {
    Path dir = Files.createTempDirectory("broken");
    try {
      for (String name : Fixture.BUNDLE_FILES) {
        Files.write(dir.resolve(name), withBreak(trial, name));
      }
      Report report = new Replay(dir).scan();

      assertThat(report.findings())
          .as("%s", trial)
          .noneMatch(found -> found.cause().equals("internal-error"));
      assertThat(report.status())
          .as("%s%n%s", trial, report.text())
          .isNotEqualTo(expected(trial.fixture()) == Status.OK ? Status.CRITICAL : Status.OK);
    } finally {
      for (String name : Fixture.BUNDLE_FILES) {
        Files.deleteIfExists(dir.resolve(name));
      }
      Files.delete(dir);
    }
  }

  private static Status expected(Fixture fixture) throws IOException {
    return Status.valueOf(
        Files.readAllLines(fixture.directory().resolve(Fixture.EXPECTED))
            .get(0)
            .substring("status ".length()));
  }

  private static List<String> withBreak(Trial trial, String file) throws IOException {
    List<String> lines = new ArrayList<>();
    for (String line : Files.readAllLines(trial.fixture().directory().resolve(file))) {
      boolean chosen =
          line.startsWith("{\"ask\":\"" + trial.topic() + "\",")
              && JSON.readTree(line).path("of").asText().equals(trial.subject());
      lines.add(chosen ? broken((ObjectNode) JSON.readTree(line), trial.how()).toString() : line);
    }
    return lines;
  }

  /** The answer as it is, if such an answer can't break in that way. */
  private static ObjectNode broken(ObjectNode whole, Break how) {
    ObjectNode answer = whole.deepCopy();
    String topic = answer.path("ask").asText();
    JsonNode value = answer.path("is");
    if (how == Break.UNREADABLE
        && List.of(
                "read",
                "list",
                "run",
                "user",
                "group",
                "processes",
                "stat",
                "lstat",
                "exists",
                "readlink",
                "realpath",
                "running")
            .contains(topic)) {
      return answer.put("failed", "Input/output error").without("is");
    }
    if (how == Break.MISSING && List.of("read", "which").contains(topic)) {
      return answer.putNull("is");
    }
    if (topic.equals("read") && value.isTextual()) {
      return answer.put("is", cut(value.asText(), how));
    }
    if (value instanceof ObjectNode fields) {
      breakKernelsAnswer(topic, fields, how);
    }
    if (topic.equals("run") && value instanceof ObjectNode result) {
      result.put(
          "out",
          how == Break.FAILS
              ? ""
              : cut(result.path("out").asText(), how == Break.TIMES_OUT ? Break.CUT_IN_HALF : how));
      if (how == Break.FAILS || how == Break.TIMES_OUT) {
        result.put("finished", how == Break.FAILS).put("exitCode", how == Break.FAILS ? 1 : -1);
      }
    }
    return answer;
  }

  private static void breakKernelsAnswer(String topic, ObjectNode answer, Break how) {
    switch (topic + " " + how) {
      case "probe TIMES_OUT" ->
          answer.put("outcome", "lost").put("note", "timed out").putArray("attempts");
      case "probe EMPTY" -> answer.putArray("attempts");
      case "probe FAILS" ->
          answer
              .path("attempts")
              .forEach(
                  attempt ->
                      ((ObjectNode) attempt)
                          .put("read", "ENOMEM")
                          .put("write", "ENOMEM")
                          .put("readWrite", "ENOMEM"));
      case "attached FAILS" -> {
        answer.put("failure", "EPERM").putArray("attached");
        answer.putArray("effective");
      }
      case "program EMPTY", "program CUT_IN_HALF" -> {
        String code = answer.path("code").asText();
        answer.put("code", how == Break.EMPTY ? "" : code.substring(0, code.length() / 32 * 16));
      }
      case "open-nodes TIMES_OUT" ->
          answer.put("failure", "it did not finish in time").putObject("byThread");
      default -> {}
    }
  }

  private static String cut(String text, Break how) {
    return switch (how) {
      case EMPTY -> "";
      // Whole lines alone can be another true answer, which no reader could tell from this one.
      case CUT_IN_HALF -> text.substring(0, text.length() / 2).replaceFirst("..\n\\z", "");
      case CUT_AT_THE_END -> text.substring(0, Math.max(0, text.length() - 3));
      default -> text;
    };
  }
}
