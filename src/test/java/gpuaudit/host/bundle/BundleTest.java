package gpuaudit.host.bundle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BundleTest {
  private static final Path FIXTURES = Path.of("src/test/fixtures");

  private static Report scan(Bundle bundle) {
    Scan.Request request =
        new Scan.Request(
            Scope.NODE,
            bundle.manifest().probe(),
            bundle.manifest().settings(),
            Scan.Detail.VERDICTS);
    return Scan.run(bundle.host(), request, Deadline.in(Duration.ofMinutes(1))).report();
  }

  private static List<String> conclusions(Report report) {
    return report.findings().stream()
        .map(it -> it.rule() + " " + it.cause() + " " + it.job() + " " + it.gpus())
        .toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"slurm-v2-constrain-devices-off", "docker-v1-device-rule"})
  void anAnswerThatIsLackingIsUnknownAndNeverAbsent(String fixture) throws IOException {
    Bundle whole = BundleFile.read(FIXTURES.resolve(fixture));
    Report expected = scan(whole);
    assertThat(expected.status()).isNotIn(Status.OK, Status.UNKNOWN);
    Map<String, String> files = whole.files(UnaryOperator.identity());
    List<String> questions =
        files
            .get(Bundle.FIRST)
            .lines()
            .map(line -> line.replaceFirst("\",\"(is|failed)\":.*", "\","))
            .filter(question -> !question.matches(".\"ask\":\"(auditor|clock)\".*"))
            .toList();

    assertThat(questions)
        .isNotEmpty()
        .allSatisfy(
            question -> {
              Map<String, String> fewer = new HashMap<>(files);
              fewer.replaceAll(
                  (name, text) -> text.replaceAll("(?m)^" + Pattern.quote(question) + ".*\n", ""));
              Report report = scan(Bundle.parse(fewer));

              assertThat(report.status()).isNotEqualTo(Status.OK);
              if (!conclusions(report).equals(conclusions(expected))) {
                assertThat(report.findings().toString()).contains("the bundle has no ");
              }
            });
  }

  private static Bundle healthyWith(String from, String to) throws IOException {
    Map<String, String> files =
        new HashMap<>(
            BundleFile.read(FIXTURES.resolve("slurm-v2-healthy")).files(UnaryOperator.identity()));
    files.replaceAll((name, text) -> text.replace(from, to));
    return Bundle.parse(files);
  }

  @ParameterizedTest
  @ValueSource(strings = {"\"boot\":\"", "\"time\":\""})
  void aTimeThatIsNoneIsDamage(String field) {
    assertThatIOException()
        .isThrownBy(() -> healthyWith(field, field + "x"))
        .withMessageStartingWith("it is damaged");
  }

  @ParameterizedTest
  @CsvSource({
    "/ /sys/fs/cgroup rw, / sys%/fs/cgroup rw",
    "/ /sys/fs/cgroup rw, / /sys/\\u0000/cgroup rw",
    "\"names\":[\"0000:, \"names\":[\"\\u0000"
  })
  void aPathThatIsNoneIsUnknownAndNoBugOfOurs(String from, String to) throws IOException {
    Report report = scan(healthyWith(from, to));

    assertThat(report.status()).isEqualTo(Status.UNKNOWN);
    assertThat(report.findings().toString())
        .contains("no file can have the path")
        .doesNotContain("internal error");
  }

  @Test
  void onlyItsOwnerCanReadItEvenOverAnOpenFile(@TempDir Path dir) throws IOException {
    Path file = Files.writeString(dir.resolve("node.zip"), "old");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
    Bundle bundle = BundleFile.read(FIXTURES.resolve("slurm-v2-healthy"));

    BundleFile.write(file, bundle);

    assertThat(Files.getPosixFilePermissions(file))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    assertThat(BundleFile.read(file).files(UnaryOperator.identity()))
        .isEqualTo(bundle.files(UnaryOperator.identity()));
    assertThat(dir.toFile().list()).containsExactly("node.zip");
  }

  @Test
  void aReplayTakesTheBundlesCopyOfAFileThatIsHereToo() throws IOException {
    Bundle bundle = BundleFile.read(FIXTURES.resolve("slurm-v2-healthy"));
    Path mounts = Path.of("/proc/self/mountinfo");

    assertThat(
            bundle
                .edited(text -> text.replace(" - cgroup", " - elsewhere"))
                .host()
                .text(mounts, Excerpt.WHOLE))
        .contains(" - elsewhere")
        .isNotEqualTo(Files.readString(mounts));
    assertThat(bundle.edited(text -> text.replace("/proc/self/", "/gone/")))
        .extracting(BundleTest::scan)
        .matches(report -> report.status() == Status.UNKNOWN)
        .extracting(Report::summary)
        .asString()
        .contains("no answer to \"read /proc/self/");
  }
}
