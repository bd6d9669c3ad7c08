package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.JobResult;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.replay.Fixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Holds the replay of a lab node to a live scan of it, and records the node as a fixture. */
final class Recorder {
  /** A regular expression for the names of the fixtures to write. By default none is written. */
  private static final String RECORD = System.getProperty("record", "");

  /** System accounts and HTCondor's slots are no site's names, and stay. */
  private static final String NOT_PRIVATE = "|\\d+|root|daemon|(\\w+_)?slot[\\d_]+";

  /** Names in the labs that a bundle also holds as ordinary words. */
  private static final Set<String> ORDINARY_WORDS = Set.of("all", "gpu", "cpu");

  private Recorder() {}

  /**
   * {@code wrapper} is shell text that goes before each gpu-audit command, as it did for {@code
   * live}.
   */
  static void keep(Node node, Report live, Fixture fixture, String wrapper) throws IOException {
    String capture = wrapper + " gpu-audit capture --format json --output /tmp/kept.zip";

    assertThat(Fixture.outline(node.report(capture))).isEqualTo(Fixture.outline(live));
    SavedBundle whole = new SavedBundle(node, "/tmp/kept.zip");
    Report replayed = whole.replay();
    assertThat(Fixture.outline(replayed))
        .as("%s", replayed.text())
        .isEqualTo(Fixture.outline(live));
    assertThat(replayed.findings()).containsExactlyElementsOf(live.findings());
    assertThat(replayed.jobs()).containsExactlyElementsOf(live.jobs());

    if (fixture.name().matches(RECORD)) {
      record(whole, live, fixture);
    }
    assertThat(fixture.directory().resolve(Fixture.EXPECTED))
        .as("the fixture, which -Drecord=%s records", fixture)
        .hasContent(Fixture.outline(live));

    Report checked = node.report(wrapper + " gpu-audit check --format json");
    assertThat(Fixture.outline(checked)).as("check, against scan").isEqualTo(Fixture.outline(live));

    node.report(capture + " --redact");
    isRedacted(new SavedBundle(node, "/tmp/kept.zip"), live);
  }

  private static void record(SavedBundle bundle, Report live, Fixture fixture) throws IOException {
    String machine = Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
    assertThat(bundle.text())
        .doesNotContain(Path.of("").toAbsolutePath().toString())
        .doesNotContainPattern(word(machine));
    bundle.unpack(fixture.directory());
    Files.writeString(fixture.directory().resolve(Fixture.EXPECTED), Fixture.outline(live));
  }

  private static void isRedacted(SavedBundle bundle, Report live) throws IOException {
    Report replayed = bundle.replay();
    assertThat(withoutNames(replayed))
        .as("%s", replayed.text())
        .containsExactlyInAnyOrderElementsOf(withoutNames(live));
    String text = bundle.text();
    List<String> names = names(live).filter(name -> !ORDINARY_WORDS.contains(name)).toList();
    assertThat(
            text.lines()
                .filter(line -> names.stream().anyMatch(name -> word(name).matcher(line).find())))
        .as("lines of the redacted bundle with any of %s", names)
        .isEmpty();
    assertThat(names(replayed)).doesNotContainAnyElementsOf(names(live).toList());
  }

  private static List<List<?>> withoutNames(Report report) {
    return Stream.<Stream<List<?>>>of(
            Stream.of(List.of(report.status())),
            report.jobs().stream().map(job -> List.of(job.verdict(), job.given(), job.reaches())),
            report.findings().stream()
                .map(
                    found ->
                        List.of(
                            found.rule(),
                            found.cause(),
                            found.severity(),
                            found.gpus(),
                            found.nodes())))
        .flatMap(lines -> lines)
        .toList();
  }

  /** The names of the host, and of the users, jobs and containers. */
  private static Stream<String> names(Report report) {
    return Stream.concat(
        Stream.of(report.host().name()),
        report.jobs().stream()
            .flatMap(job -> Stream.concat(Stream.of(job.user(), job.name()), containerNames(job)))
            .flatMap(String::lines)
            .filter(name -> !name.matches(NOT_PRIVATE)));
  }

  private static Stream<String> containerNames(JobResult job) {
    String[] id = job.id().split("[:/]");
    return id[0].matches("docker|podman|kubernetes") ? Stream.of(id).skip(1) : Stream.empty();
  }

  private static Pattern word(String name) {
    return Pattern.compile("(?<![\\p{L}\\d])" + Pattern.quote(name) + "(?![\\p{L}\\d])");
  }
}
