package gpuaudit.command.explain;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.Expect;
import gpuaudit.model.finding.Rule;
import gpuaudit.output.Style;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@code explain CAUSE} must have something to say about every name that a report can print. */
class RulesPageTest {
  private static RulesPage page() throws IOException {
    return new RulesPage(Files.readString(Path.of("docs/rules.md")));
  }

  @Test
  void everyRuleAndCauseHasAnEntry() throws IOException {
    RulesPage page = page();
    assertThat(
            Stream.of(Rule.values())
                .flatMap(rule -> Stream.concat(Stream.of(rule), rule.causes().stream()))
                .map(Object::toString))
        .allMatch(RulesPage::covers)
        .allSatisfy(name -> assertThat(page.entry(name)).as(name).isPresent());
  }

  @Test
  void anEntryIsItsRowWithLinksAsText() throws IOException {
    assertThat(
            Expect.flat(
                ExplainText.render(
                    page().entry("Slurm-Gres-Incomplete").orElseThrow(), Style.PLAIN)))
        .startsWith("The cause slurm-gres-incomplete Confirm with")
        .contains("Fix Apply the printed", "patch (docs/lint.md)", "A cause of gpu-leak:");
    assertThat(RulesPage.covers("42")).isFalse();
  }
}
