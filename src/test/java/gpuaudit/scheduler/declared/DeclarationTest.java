package gpuaudit.scheduler.declared;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.Nodes;
import gpuaudit.host.Aliases;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DeclarationTest {
  private static String excerpt(String text) {
    return Declaration.EXCERPT.keep().apply(text, Aliases.NONE);
  }

  @Test
  void everyKeyIsReadHoweverItIsWritten() throws IOException {
    String text =
        "# SECRET\r\n\r\n"
            + " Format = 1\r\n"
            + "JOB='7'\r\n"
            + "gid=20007\r"
            + "user=ana\n"
            + "name=\"a=b # c\"\n"
            + "gpus=index:0; index:1,\n"
            + "early=yes\nshared=True";
    Declaration expected =
        new Declaration(
            "7", null, 20007L, "ana", "a=b # c", List.of("index:0", "index:1"), true, true, false);

    assertThat(Declaration.parse(text)).isEqualTo(expected);
    assertThat(Declaration.parse(excerpt(text))).isEqualTo(expected);
    assertThat(excerpt(text)).doesNotContain("SECRET");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "name=",
        "name=\"",
        "name=\"'a'\"",
        "name=' a '",
        "name=a\u2028b",
        "user=",
        "user=\" a \"",
        "user=\"'a'\""
      })
  void anOddNameIsTheSameInAnExcerpt(String line) throws IOException {
    String text = "job=7\ncgroup=/jobs/7\ngpus=\n" + line;

    assertThat(Declaration.parse(excerpt(text))).isEqualTo(Declaration.parse(text));
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          an empty file | '' | it has no job=
          an unknown key | job=7~~token=SECRET | line 3 is not KEY=VALUE
          no key | job=7~SECRET | line 2 is not KEY=VALUE
          a line that a name has added | job=7~name=x~gpus=index:1~gid=1~gpus= | line 5 gives gpus= a second time
          a newer format | format=2~job=7~gid=1~gpus= | format= is not 1
          no gpus= is not no GPU | job=7~gid=1 | it has no gpus=
          no way to find the job | job=7~gpus= | either cgroup= or gid=
          two ways | job=7~gid=1~cgroup=/a~gpus= | either cgroup= or gid=
          the root cgroup | job=7~cgroup=//~gpus= | below the root
          a relative cgroup | job=7~cgroup=jobs/7~gpus= | an absolute path
          root's group | job=7~gid=0~gpus= | above 0
          too long a group | job=7~gid=99999999999999999999~gpus= | gid= must be
          shared, perhaps | job=7~gid=1~gpus=~shared=maybe | yes or no
          """)
  void aBadRecordIsRefusedWholeAndAsAnExcerpt(String name, String lines, String why) {
    String text = lines.replace('~', '\n');

    assertThatThrownBy(() -> Declaration.parse(text))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(why);
    assertThatThrownBy(() -> Declaration.parse(excerpt(text))).hasMessageContaining(why);
    assertThat(excerpt(text)).doesNotContain("SECRET");
  }

  /** The minors run against the indices, so that a mix-up shows. */
  private static List<String> labels(String gpus) throws IOException {
    Inventory inventory = Nodes.inventory(0, 1, 0);
    List<GpuId> ids = Declaration.parse("job=7\ngid=1\ngpus=" + gpus).gpuIds(inventory::named);
    return ids.stream().map(id -> inventory.withIds(List.of(id)).get(0).label()).toList();
  }

  @ParameterizedTest
  @CsvSource({
    "'',''",
    "index:0,0",
    "/dev/nvidia0,1",
    "GPU-abc00001,1",
    "11:00.0 INDEX:1 index:0,1 0"
  })
  void aGpuHasManyNames(String gpus, String expected) throws IOException {
    assertThat(labels(gpus)).isEqualTo(Words.split(expected, ' '));
  }

  @ParameterizedTest
  @CsvSource({
    "1,the bare number 1",
    "index:2,no GPU of this node",
    "MIG-abc00001-1111,nvidia-smi did not list"
  })
  void aNameThatIsInDoubtIsRefused(String gpus, String why) {
    assertThatThrownBy(() -> labels(gpus))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(why);
  }
}
