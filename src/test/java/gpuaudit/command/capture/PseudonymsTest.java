package gpuaudit.command.capture;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Aliases;
import gpuaudit.text.HostRange;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class PseudonymsTest {
  private final Pseudonyms pseudonyms = new Pseudonyms();

  private String host(String name) {
    return pseudonyms.of(Aliases.Kind.HOST, name);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "gpu[01-04]|gpu02",
        "login1,gpu[1-3,7]|gpu7",
        "rack[1-2]n[01-08]|rack2n03",
        "a100-[8-11]|a100-10",
        "n[1-2].example.org|n2.example.org",
        "knoten-ü[1-2]|knoten-ü1",
        "cpu[1-2],gpu[1-2]|gpu1"
      })
  void aRangeStillHoldsItsHostInTheSamePlace(String range, String name) {
    List<String> before = HostRange.expand(range);
    List<String> after = HostRange.expand(host(range));

    assertThat(after)
        .hasSameSizeAs(before)
        .doesNotHaveDuplicates()
        .doesNotContainAnyElementsOf(before);
    assertThat(after.get(before.indexOf(name))).isEqualTo(host(name));
  }

  @Test
  void manyHostsKeepApart() {
    assertThat(IntStream.range(1, 200).mapToObj(length -> host("n".repeat(length) + "1")))
        .doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "10.77.88.99",
        "10.77.88.[1-99]",
        "10.77.88.1,10.77.88.2",
        "10.77.[88-89].[1,99]",
        "fd77:88::99"
      })
  void noPartOfAnAddressIsKept(String address) {
    assertThat(host(address)).doesNotContain("77", "88", "99");
  }

  @ParameterizedTest
  @CsvSource({"HOST,ALL", "HOST,DEFAULT", "HOST,localhost", "USER,root", "USER,4001", "JOB,''"})
  void whatMeansSomethingToTheAuditIsKept(Aliases.Kind kind, String name) {
    assertThat(pseudonyms.of(kind, name)).isEqualTo(name);
    assertThat(pseudonyms.names()).isEmpty();
  }

  static Stream<Arguments> forms() {
    return Stream.of(
        Arguments.of("whole words only", "ana", "/home/ana/banana ana2", "/home/X/banana ana2"),
        Arguments.of("regex characters", "a.*(b[$1\\E", "/a.*(b[$1\\E/axb", "/X/axb"),
        Arguments.of("a line break", "one\ntwo", "is one\ntwo, not one", "is X, not one"),
        Arguments.of("other letters", "józef", "józef józefów", "X józefów"),
        Arguments.of("as in a cgroup's path", "józef", "/j%C3%B3zef/0", "/X/0"),
        Arguments.of("as in a unit's name", "ana-b", "run-ana\\x2db.scope", "run-X.scope"),
        Arguments.of("after systemd's escape", "ana", "run\\x2dana.scope", "run\\x2dX.scope"),
        Arguments.of("after a percent escape", "ana", "/%C3%A9%20ana", "/%C3%A9%20X"),
        Arguments.of("cut as a process's name", "protein-folding-run", "protein-folding", "X"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("forms")
  void aNameIsReplacedWhereverItStands(String what, String name, String text, String expected) {
    String alias = pseudonyms.of(Aliases.Kind.JOB, name);

    assertThat(pseudonyms.replacing(pseudonyms.names()).apply(text))
        .isEqualTo(expected.replace("X", alias));
  }
}
