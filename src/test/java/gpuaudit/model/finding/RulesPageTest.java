package gpuaudit.model.finding;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Cause;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Holds docs/rules.md against the catalogue of causes, in both directions. */
class RulesPageTest {

  private static final Path PAGE = Path.of("docs/rules.md");
  private static final Pattern CAUSES_IN_PROSE =
      Pattern.compile("[Cc]auses?(?: is)? `[a-z-]+`(?: and `[a-z-]+`)?");
  private static final Pattern FIRST_COLUMN = Pattern.compile("(?m)^\\| `[^|]*\\|");
  private static final Pattern BORROWED =
      Pattern.compile("causes (?:and fixes )?(?:are those )?of `([a-z-]+)`");
  private static final Pattern NAME = Pattern.compile("`([^`]+)`");

  @ParameterizedTest
  @EnumSource(Rule.class)
  void aRulesSectionHasExactlyTheCausesOfTheCatalogue(Rule rule) throws IOException {
    assertThat(documented(rule.toString())).containsExactlyInAnyOrderElementsOf(rule.causes());
  }

  @Test
  void theSummaryHasEveryRuleWithItsSeverity() throws IOException {
    assertThat(
            Pattern.compile("(?m)^\\| \\[`([a-z-]+)`]\\(#\\1\\) \\| (\\w+)")
                .matcher(Files.readString(PAGE))
                .results()
                .map(row -> row.group(1) + " " + row.group(2)))
        .isEqualTo(Stream.of(Rule.values()).map(rule -> rule + " " + rule.severity()).toList());
  }

  @Test
  void everyCauseOfAFindingBelongsToARule() {
    Set<Cause.Group> ofFindings =
        EnumSet.complementOf(EnumSet.of(Cause.Group.TEST_CASE, Cause.Group.HINT));

    assertThat(Stream.of(Rule.values()).flatMap(rule -> rule.causes().stream()))
        .hasSameElementsAs(Cause.in(ofFindings));
  }

  /** A section names causes in its table or after the word "cause", or takes another rule's. */
  private static List<Cause> documented(String rule) throws IOException {
    String section = Files.readString(PAGE).split("\n## " + rule + "\n")[1].split("\n## ")[0];
    String prose = section.replace('\n', ' ');
    List<Cause> causes = new ArrayList<>();
    Stream.concat(FIRST_COLUMN.matcher(section).results(), CAUSES_IN_PROSE.matcher(prose).results())
        .flatMap(found -> NAME.matcher(found.group()).results())
        .forEach(name -> causes.add(new Cause(name.group(1))));
    for (Matcher other = BORROWED.matcher(prose); other.find(); ) {
      causes.addAll(documented(other.group(1)));
    }
    return causes;
  }
}
