package gpuaudit.audit.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.host.live.LocalFiles;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Waiver;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigFileTest {
  private static final String WAIVER =
      "waivers:\n  - rule: gpu-leak\n    user: vision\n    reason: moving\n    expires: ";

  private static Settings parse(String text) throws IOException {
    return ConfigFile.parse("c.yaml", text, "GPU014.example.org", List.of("slurm", "kubernetes"));
  }

  @Test
  void theShippedExampleGivesEachHostItsOwnSettings() throws IOException {
    String example = Files.readString(Path.of("packaging/config.yaml"));
    assertThat(parse(example).expected())
        .extracting(Settings.Expected::gpus, Settings.Expected::mig)
        .containsExactly(8, 0);
    assertThat(parse(example).waivers())
        .singleElement()
        .extracting(Waiver::gpus)
        .isEqualTo(List.of(GpuId.ofCard("0000:01:00.0")));
    assertThat(
            ConfigFile.parse("", example, "cpu200", List.of("slurm", "kubernetes")).expectsNoGpu())
        .isTrue();
    assertThat(ConfigFile.parse("", example, "cpu200", List.of("slurm", "kubernetes")).waivers())
        .isEmpty();
  }

  @Test
  void theHistoryHasLimitsOrIsOff() throws IOException {
    assertThat(parse("history: {days: 7}").history())
        .isEqualTo(new Settings.Retention(7, 50, null));
    assertThat(parse("history: Off").history()).isEqualTo(new Settings.Retention(0, 0, null));
    assertThat(parse("history: yes").history()).isNull();
    assertThatThrownBy(() -> parse("history: 30")).hasMessageStartingWith("c.yaml:1: ");
  }

  @Test
  void ignoredCardsAreThoseOfThisHost() throws IOException {
    assertThat(
            parse(
                    "ignore:\n"
                        + "- gpus: 3B:00.0, 00000000:5e:00.0\n"
                        + "- {hosts: gpu015, gpus: '01:00.0'}\n")
                .ignored())
        .containsExactly("0000:3b:00.0", "0000:5e:00.0");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "hosts: gpu014",
        "gpus: 3b:00.0/1/0",
        "gpus:",
        "{hosts: , gpus: '3b:00.0'}",
        "gpus: 0"
      })
  void anIgnoreThatNamesNoWholeCardIsRefusedByLine(String entry) {
    assertThatThrownBy(() -> parse("ignore:\n- " + entry)).hasMessageStartingWith("c.yaml:2: ");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void itIsReadAsWindowsSavesIt(String encoding, @TempDir Path dir) throws IOException {
    Path file =
        Files.writeString(
            dir.resolve("c.yaml"),
            "\uFEFFSeverity:\r\n  SIDE_DOOR: Warning\r\nExempt:\r\n  Users: a, 010\r\n",
            Charset.forName(encoding));
    Settings settings = parse(LocalFiles.text(file));
    assertThat(settings.severities()).containsExactly(Map.entry(Rule.SIDE_DOOR, Severity.WARNING));
    assertThat(settings.exempt().users()).containsExactly("a", "010");
    assertThat(parse("# nothing yet\n")).isEqualTo(Settings.DEFAULT);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2027-03-31",
        "2027/3/31",
        "31.03.2027",
        "3/31/2027",
        "31 Mar 2027",
        "March 31, 2027",
        "2027-03-31T00:00:00Z"
      })
  void aDateThatHasOneReadingIsTaken(String date) throws IOException {
    assertThat(parse(WAIVER + date).waivers().get(0).expires()).isEqualTo("2027-03-31");
  }

  static Stream<Arguments> mistakes() {
    return Stream.of(
        Arguments.of(WAIVER + "01/02/2027", "c.yaml:5: the date \"01/02/2027\" is ambiguous"),
        Arguments.of(WAIVER + "2027-02-30", "c.yaml:5: there is no such date"),
        Arguments.of(WAIVER, "c.yaml:5: expires is missing"),
        Arguments.of(
            WAIVER.replace("    reason: moving\n", "") + "2027-01-01",
            "c.yaml:2: reason is missing"),
        Arguments.of(
            WAIVER.replace("    user: vision\n", "") + "2027-01-01",
            "c.yaml:2: a waiver must say what it matches"),
        Arguments.of(
            WAIVER.replace("gpu-leak", "gpu-leek") + "2027-01-01",
            "c.yaml:2: unknown rule \"gpu-leek\"; did you mean \"gpu-leak\"?"),
        Arguments.of("\nwavers: []", "c.yaml:2: unknown key \"wavers\"; did you mean \"waivers\"?"),
        Arguments.of(
            "severity: {side-door: warn}",
            "c.yaml:1: unknown severity \"warn\"; did you mean \"warning\"?"),
        Arguments.of("format: 2", "c.yaml:1: this release reads only format 1"),
        Arguments.of(
            "expect:\n- hosts: a", "c.yaml:2: an entry of expect needs gpus, mig or scheduler"),
        Arguments.of(
            "expect:\n- scheduler: slrum",
            "c.yaml:2: unknown scheduler \"slrum\"; did you mean \"slurm\""),
        Arguments.of("expect:\n- gpus: 8\n  hosts:", "c.yaml:3: hosts is blank"),
        Arguments.of(
            "waivers:\n- rule: gpu-leak\n  hosts: a\n  job:\n  reason: x",
            "c.yaml:4: job is blank"),
        Arguments.of(
            "waivers:\n- rule: gpu-leak\n  hosts: a\n  gpus: []\n  reason: x",
            "c.yaml:4: gpus is blank"),
        Arguments.of(
            "waivers:\n- rule: gpu-leak\n  job: 1\n  User: ' '\n  reason: x",
            "c.yaml:4: user is blank"),
        Arguments.of(
            "exempt:\n  pods: [calico]", "c.yaml:2: the pod \"calico\" must be NAMESPACE/POD"),
        Arguments.of(
            "exempt: {cgroups: /}", "c.yaml:1: the cgroup \"/\" must be a path below the root"),
        Arguments.of("exempt: staff", "c.yaml:1: exempt must have keys"),
        Arguments.of(WAIVER + "soon", "c.yaml:5: \"soon\" is not a date"),
        Arguments.of(
            WAIVER.replace("user: vision", "gpus: 3") + "2027-01-01",
            "c.yaml:3: \"3\" is not a PCI address"),
        Arguments.of("severity:\nSeverity:", "c.yaml:2: \"severity\" is given twice"),
        Arguments.of("expect:\n- hosts: other[2-1]\n  gpus: 1", "c.yaml:2: bad range"),
        Arguments.of("expect:\n- gpus: eight", "c.yaml:2: gpus must be a whole number"),
        Arguments.of("expect: {hosts: gpu[1-2], gpus: 1}", "put a host range in quotes"),
        Arguments.of("expect:\n  - hosts: [a]\n   gpus: 1", "(check how the line is indented)"),
        Arguments.of("report-group: \"\\UFFFFFFFF\"", "c.yaml: not valid YAML"),
        Arguments.of("report-group: \"\\x", "c.yaml: not valid YAML"),
        Arguments.of("!a%E", "c.yaml: not valid YAML"),
        Arguments.of("exempt:\n\tusers: a", "c.yaml:2: not valid YAML"));
  }

  @ParameterizedTest
  @MethodSource("mistakes")
  void aMistakeIsNamedWithItsLine(String text, String message) {
    assertThatThrownBy(() -> parse(text))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(message);
  }
}
