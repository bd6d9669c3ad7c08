package gpuaudit.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.demo.Demo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Exit codes and messages, which scripts and Nagios rely on. */
class MainTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "scna",
        "scan --format yaml",
        "scan --timeout 0",
        "scan --output report.pdf",
        "scan --job 1 --cgroup /a",
        "explain",
        "accept"
      })
  void aUsageErrorIsUnknownAndOneLine(String command) {
    Cli.Result result = Cli.run(command.split(" "));
    assertThat(result.code()).isEqualTo(3);
    assertThat(result.err()).startsWith("gpu-audit: ").hasLineCount(1).doesNotContain("Exception");
    assertThat(result.out()).isEmpty();
  }

  @Test
  void onlyThePluginsHelpIsUnknown() {
    assertThat(Cli.run("--help")).extracting(Cli.Result::code).isEqualTo(0);
    assertThat(Cli.run("scan", "-h").out()).contains("--probe", "(default open)", "(default 30)");
    assertThat(Cli.run("check", "-h"))
        .satisfies(help -> assertThat(help.out()).contains("(default access)", "(default 8)"))
        .extracting(Cli.Result::code)
        .isEqualTo(3);
    assertThat(Cli.run("check", "-V"))
        .satisfies(version -> assertThat(version.out()).startsWith("gpu-audit "))
        .extracting(Cli.Result::code)
        .isEqualTo(3);
    assertThat(Cli.run("check", "-c", "5"))
        .satisfies(error -> assertThat(error.out()).startsWith("GPU_AUDIT UNKNOWN: "))
        .extracting(Cli.Result::code)
        .isEqualTo(3);
  }

  @ParameterizedTest
  @CsvSource({
    "-14,1.0,2,CRITICAL: gpu-leak",
    "-16,1.0,3,is stale",
    "5,1.0,3,in the future",
    "0,0.5,3,cut short",
    "0,0.0,3,empty"
  })
  void aSavedReportCountsOnlyIfWholeAndFresh(
      int minutes, double kept, int code, String text, @TempDir Path dir) throws IOException {
    String json =
        new String(Demo.recorded(), UTF_8)
            .replaceFirst(
                "\"time\": \"[^\"]*", "\"time\": \"" + Instant.now().plusSeconds(60L * minutes));
    Path file =
        Files.writeString(
            dir.resolve("last.json"), json.substring(0, (int) (json.length() * kept)));
    Cli.Result result = Cli.run("check", "--from", file.toString(), "--max-age", "15m");
    assertThat(result.code()).isEqualTo(code);
    assertThat(result.out()).contains(text).hasLineCount(1);
    assertThat(Cli.run("check", "--from", dir + "/none.json").out())
        .startsWith("GPU_AUDIT UNKNOWN")
        .contains("none.json: No such file");
  }
}
