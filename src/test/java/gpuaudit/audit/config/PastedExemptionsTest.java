package gpuaudit.audit.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The lines that findings print add up, wherever in the config they are pasted. */
class PastedExemptionsTest {
  private static Settings parse(String text) throws IOException {
    return ConfigFile.parse("c.yaml", text, "gpu01", List.of());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "exempt: {users: [ana]}\nBEN\nTRAIN\nBEN",
        "exempt:\n  users: [ana]\nhistory: off\nBEN\r\nTRAIN\r\n",
        "exempt:\n  users:\n    - ana\n  BEN\n  TRAIN",
        "exempt:\n  users: ana\n  containers: train-*\n  Users: [ben]\nEXEMPT:"
      })
  void theyAddUp(String config) throws IOException {
    Settings.Exempt exempt =
        parse(
                config
                    .replace("BEN", Settings.Exempt.line("users", "ben"))
                    .replace("TRAIN", Settings.Exempt.line("containers", "train-*")))
            .exempt();
    assertThat(exempt.users()).containsExactly("ana", "ben");
    assertThat(exempt.containers()).containsExactly("train-*");
  }

  @Test
  void aNameInAnotherScriptExemptsOnlyItself() throws IOException {
    Settings.Exempt exempt =
        parse(Settings.Exempt.line("users", "josé") + "\n" + Settings.Exempt.line("cgroups", "/模型"))
            .exempt();
    assertThat(exempt.users()).containsExactly("josé");
    assertThat(exempt.cgroups()).containsExactly("/模型");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "exempt: {user: [ben]} | unknown key \"user\"",
        "exempt: {pods: [trainer]} | the pod \"trainer\" must be",
        "exempt: [ben] | exempt must have keys",
        "exempt: &loop {exempt: *loop} | exempt is nested too deeply",
        "report-group: nagios, icinga | report-group must be one group",
        "report-group: [nagios] | report-group must be a single value"
      })
  void aMistakeBetweenThemHasItsLine(String line, String says) {
    assertThatIOException()
        .isThrownBy(() -> parse("exempt: {users: [ana]}\n" + line + "\nexempt: {users: [ben]}"))
        .withMessageStartingWith("c.yaml:2: " + says);
  }

  @Test
  void theGroupOutlastsTheCommandLinesExemptions() throws IOException {
    assertThat(parse("Report_Group: nagios").exempting(List.of("ben"), List.of()).reportGroup())
        .isEqualTo("nagios");
  }

  @Test
  void soDoIgnoredCards() throws IOException {
    assertThat(
            parse(
                    "ignore: [{gpus: ['0000:2b:00.0']}]\n"
                        + "history: off\n"
                        + "ignore: [{gpus: ['0000:3c:00.0']}]")
                .ignored())
        .containsExactly("0000:2b:00.0", "0000:3c:00.0");
  }
}
