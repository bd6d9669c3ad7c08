package gpuaudit.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.demo.Demo;
import gpuaudit.command.options.Terminal;
import gpuaudit.output.Style;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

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
  void theHelpOfHistoryOffersOnlyItsFormats() {
    assertThat(Cli.run("history", "--help").out()).contains("html").doesNotContain("junit", ".xml");
    assertThat(Cli.run("scan", "--help").out()).contains("junit");
  }

  @Test
  void aCommandThatJudgesNothingHasItsOwnExitCodes() {
    assertThat(Cli.run("who", "--help").out())
        .contains("Exit codes: 0, or 3")
        .doesNotContain("CRITICAL");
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

  @Test
  void everyCommandsHelpHasExamplesThatParse() throws IOException {
    for (Map.Entry<String, CommandLine> command : commands().getSubcommands().entrySet()) {
      Cli.Result help = Cli.run("help", command.getKey());
      assertThat(help.code()).isZero();
      assertThat(help.out())
          .isEqualTo(Cli.run(command.getKey(), "--help").out())
          .contains("Examples:");
      assertThat(Examples.of(command.getValue()))
          .isNotEmpty()
          .allSatisfy(
              example -> {
                assertThat(help.out()).contains("  " + example.command() + "\n");
                assertThat(
                        commands()
                            .parseArgs(
                                example.command().substring("gpu-audit ".length()).split(" "))
                            .hasSubcommand())
                    .isTrue();
              });
    }
    assertThat(Cli.run("help").out()).contains("Commands:", "gpu-audit help scan");
    assertThat(Cli.run("help", "hisotry").err()).contains("did you mean history?");
  }

  private static CommandLine commands() {
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    return Commands.commandLine("", new Terminal(nowhere, nowhere, Style.PLAIN));
  }

  /** An install has docs, packaging and reports side by side, and nothing else of the checkout. */
  @Test
  void theManualsCommandsParseAndItsLinksLeadSomewhere() throws IOException {
    List<Path> pages;
    try (Stream<Path> files = Files.list(Path.of("docs"))) {
      pages =
          Stream.concat(files, Stream.of(Path.of("README.md")))
              .filter(file -> file.toString().endsWith(".md"))
              .toList();
    }
    for (Path page : pages) {
      String text = Files.readString(page);
      for (MatchResult line :
          Pattern.compile("(?m)^(?:sudo |\\$ )?(?:\\./)?gpu-audit ([^#>|\n]+)")
              .matcher(
                  String.join(
                      "\n",
                      Pattern.compile("(?s)```\\w*\n(.*?)```")
                          .matcher(text)
                          .results()
                          .map(block -> block.group(1))
                          .toList()))
              .results()
              .toList()) {
        String[] words =
            Pattern.compile("'[^']*'|\\S+")
                .matcher(line.group(1))
                .results()
                .map(word -> word.group().replace("'", ""))
                .toArray(String[]::new);
        assertThat(words[0].equals("help") || commands().parseArgs(words).hasSubcommand())
            .as("%s: %s", page, line.group())
            .isTrue();
      }
      for (MatchResult link :
          Pattern.compile("]\\((?!http)([^)#]*)#?([^)]*)\\)").matcher(text).results().toList()) {
        Path target =
            link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1)).normalize();
        assertThat(target).as("in %s", page).exists();
        assertThat(target.toString())
            .as("in %s", page)
            .matches("(docs|packaging|reports)/.*|LICENSE|CHANGELOG.md");
        if (!link.group(2).isEmpty()) {
          assertThat(
                  Files.readAllLines(target).stream()
                      .filter(line -> line.startsWith("#"))
                      .map(
                          line ->
                              line.toLowerCase(Locale.ROOT)
                                  .replaceAll("^#+ |[^\\w -]", "")
                                  .replace(' ', '-')))
              .as("%s in %s", link.group(), page)
              .contains(link.group(2));
        }
      }
    }
  }
}
