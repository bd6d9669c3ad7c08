package gpuaudit.scheduler.slurm.conf;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Aliases;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ConfExcerptTest {
  static Stream<Named<String>> files() {
    return Stream.of(
        Named.of("nothing", ""),
        Named.of(
            "passwords",
            "StoragePass=SECRET\nGresTypes=gpu AuthInfo=\"a SECRET\" TaskPlugin=cgroup"),
        Named.of("a line about something else", "DownNodes=SECRET Gres=gpu:1 Reason=SECRET"),
        Named.of(
            "continuations", "NodeName=n1 \\\n Reason=SECRET \\\n\\\n Gres=gpu:\\\n2 Type=a \\"),
        Named.of("a continuation before the first key", " \\\nName=gpu"),
        Named.of("CRLF", "NodeName=n1 \\ \r\n Gres=gpu:2\r\n\r\nGresTypes=gpu\r\n"),
        Named.of("escapes", "Type=a\\#b File=c\\\\\nName=d\\\\\\#e"),
        Named.of("escaped quotes", "Type=\\\"a\\\" Name=\\\"b File=c\""),
        Named.of("quotes", "Type=\"a b\" Name=\"\" File=\"c\\#d \\\\\" Gres="),
        Named.of("operators", "Gres+=gpu:1 TaskPlugin = cgroup"),
        Named.of("NULs", "GresTypes=gpu\nStoragePass=SECRET\0\0\n\0\nName=gpu"),
        Named.of("lines that are no settings", "the SECRET \\\n goes on\nName=gpu\n=SECRET"),
        Named.of(
            "includes", "include %c.conf # SECRET\n INCLUDE \\\n /etc/*.conf\nInclude a SECRET"),
        Named.of("an include that ends in a backslash", "Include a\\ \\\n\nInclude b\\\\\nName=c"),
        Named.of(
            "comments",
            "# SECRET\n##ConstrainDevices=SECRET\n#StoragePass=SECRET\nName=a #TaskPlugin=x"),
        Named.of("a comment on a continued line", "Name=a \\ #GresTypes=SECRET\n Type=b"),
        Named.of("two settings in a comment", "# TaskPlugin=cgroup GresTypes=gpu"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("files")
  void itReadsTheSameAndKeepsNoSecret(String text) {
    assertThat(SameAsWhole.conf(text)).doesNotContain("SECRET");
  }

  @Property(tries = 2000, seed = "1")
  void anyTextReadsTheSame(@ForAll("texts") String text) {
    SameAsWhole.conf(text);
  }

  @Provide
  Arbitrary<String> texts() {
    return Arbitraries.of(
            "NodeName=",
            " Gres=",
            " TaskPlugin=",
            " GresTypes=",
            " Pass=",
            "Include ",
            "a",
            "n[1-2]",
            "=",
            " ",
            "\t",
            "\n",
            "\n",
            "\r\n",
            "\\\n",
            "\\",
            "\"",
            "#",
            "\0")
        .list()
        .ofMaxSize(14)
        .map(pieces -> String.join("", pieces));
  }

  @Test
  void aDynamicNodesSettingsAreCutDownToo() {
    List<ConfSetting> whole =
        ConfText.pairs("Reason=SECRET Gres=gpu:2 Type=\"a b\"", "", 0).orElseThrow();
    String excerpt = ConfExcerpt.ofPairs(whole, Aliases.NONE);

    assertThat(excerpt).doesNotContain("SECRET");
    assertThat(ConfText.pairs(excerpt, "", 0).orElseThrow())
        .hasSize(3)
        .endsWith(whole.get(1), whole.get(2));
  }
}
