package gpuaudit.command.lint;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.Nodes;
import gpuaudit.Scanned;
import gpuaudit.command.Cli;
import gpuaudit.model.evidence.Inventory;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each patch goes through the real patch, after which lint must find nothing. */
class LintPatchTest {
  private static final String MIG =
      "Name=gpu Type=%s"
          + " MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap%d,/dev/nvidia-caps/nvidia-cap%d~";

  @TempDir Path top;
  private ConfDir conf;

  @BeforeEach
  void start() throws IOException {
    conf = new ConfDir(top);
  }

  @Test
  void nodesThatAreAlikeKeepTheirRange() throws Exception {
    conf.change("slurm.conf", "gpu:2", "mps:100,gpu:2 # racked in May")
        .node("wren07", 4)
        .node("wren08", 4)
        .patch();

    assertThat(conf.read("slurm.conf"))
        .contains("~NodeName=wren[07-08] Gres=gpu:4,mps:100 # racked in May~");
    assertThat(conf.read("gres.conf"))
        .isEqualTo(ConfDir.FILES + "~NodeName=wren[07-08] Name=gpu File=/dev/nvidia[2-3]~");
  }

  @Test
  void aRangeIsSplitWhereItsNodesDifferAndEachKeepsItsAddress() throws Exception {
    conf.change(
            "slurm.conf",
            ConfDir.NODES,
            "nodename=wren[07-09] NodeAddr=10.0.0.9,10.0.0.[1-2] \\~  Port=7007-7009 GRES ="
                + " \"gpu:2\"")
        .change("gres.conf", "08]", "09]")
        .node("wren07", 3)
        .node("wren08", 2)
        .node("wren09", 3)
        .patch();

    assertThat(conf.read("slurm.conf"))
        .contains(
            "~nodename=wren[07,09] NodeAddr=10.0.0.9,10.0.0.2 \\~  Port=[7007,7009] GRES ="
                + " \"gpu:3\"~nodename=wren08 NodeAddr=10.0.0.1 \\~  Port=7008 GRES = \"gpu:2\"~P");
    assertThat(conf.read("gres.conf"))
        .endsWith("[0-1]~NodeName=wren[07,09] Name=gpu File=/dev/nvidia2~");
  }

  @Test
  void nodesThatNeedTheSameCountForOtherGpusShareIt() throws Exception {
    conf.node("wren07", Nodes.inventory(0, 0, 1, 2)).node("wren08", Nodes.inventory(0, 0, 1, 5));
    assertThat(conf.json().toString()).doesNotContain("splitting");
    conf.patch();

    assertThat(conf.read("slurm.conf")).contains("NodeName=wren[07-08] Gres=gpu:3~");
    assertThat(conf.read("gres.conf"))
        .contains("wren07 Name=gpu File=/dev/nvidia2~", "wren08 Name=gpu File=/dev/nvidia5~");
  }

  @Test
  void aNodeWithoutAReportFollowsItsLineOnlyIfTheOthersAgree() throws Exception {
    conf.change("slurm.conf", "08]", "09]").change("gres.conf", "08]", "09]").node("wren07", 3);
    Cli.Result alone = conf.lint("--patch");
    assertThat(alone.out()).contains("+NodeName=wren[07-09] Gres=gpu:3\n");
    assertThat(alone.err()).contains("no report of the GPUs of wren[08-09]");

    conf.node("wren08", 2).patch();
    assertThat(conf.read("slurm.conf"))
        .contains("NodeName=wren07 Gres=gpu:3~NodeName=wren[08-09] Gres=gpu:2~");
  }

  @Test
  void oneGpuOnALineOfCpuNodesChangesNoOther() throws Exception {
    conf.change("slurm.conf", " Gres=gpu:2", " CPUs=4")
        .write("gres.conf", "")
        .node("wren08", 1)
        .patch();

    assertThat(conf.read("slurm.conf"))
        .contains("NodeName=wren07 CPUs=4~NodeName=wren08 CPUs=4 Gres=gpu:1~");
    assertThat(conf.read("gres.conf")).isEqualTo("NodeName=wren08 Name=gpu File=/dev/nvidia0~");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          3 | DEFAULT Gres=gpu:3~NodeName=wren07~NodeName=wren08~
          2 | DEFAULT Gres=gpu:2~NodeName=wren07 Gres=gpu:3~NodeName=wren08~
          """)
  void aDefaultLineChangesOnlyForAllItsNodes(int gpus, String expected) throws Exception {
    conf.change(
            "slurm.conf",
            "wren[07-08] Gres=gpu:2",
            "DEFAULT Gres=gpu:2~NodeName=wren07~NodeName=wren08")
        .write("gres.conf", "AutoDetect=nvml")
        .node("wren07", 3)
        .node("wren08", gpus)
        .patch();
    assertThat(conf.read("slurm.conf")).contains(expected);
  }

  /** The repository shows the gres.conf of wren08 alone. wren07 has one of its own. */
  @ParameterizedTest
  @CsvSource({
    "gpu:1, gpu:2, ''",
    "gpu:v100:2, gpu:a100:2, Type=a100",
    "gpu:v100:1, gpu:a100:2, Type=a100",
    "gpu:v100:2, gpu:2, ''"
  })
  void withoutAReportNoCountOrTypeIsPatched(String wren07, String wren08, String type)
      throws Exception {
    conf.change(
            "slurm.conf",
            ConfDir.NODES,
            "NodeName=wren07 Gres=%s~NodeName=wren08 Gres=%s".formatted(wren07, wren08))
        .write("gres.conf", "Name=gpu %s File=/dev/nvidia[0-1]~".formatted(type));
    assertThat(conf.findings()).containsExactly("slurm-gres-incomplete wren07 slurm.conf:3");
    Cli.Result alone = conf.lint("--patch");
    assertThat(alone).returns("", Cli.Result::out).returns(1, Cli.Result::code);
    assertThat(conf.lint().out()).contains("disagree", "--inventory");

    assertThat(conf.node("wren08", 2).lint("--patch").out()).as("another node's report").isEmpty();
  }

  @Test
  void theChipsOfEveryFamilyAreGpus() throws Exception {
    conf.change("slurm.conf", "Gres=gpu:2", "Gres=npu:2")
        .write("gres.conf", "Name=npu File=/dev/davinci[0-1]")
        .write("cgroup.conf", "")
        .patch();
    assertThat(conf.read("cgroup.conf")).isEqualTo("ConstrainDevices=yes~");
  }

  @Test
  void withoutAReportTheOtherSettingsAreStillPatched() throws Exception {
    conf.change("slurm.conf", "gpu:2", "gpu:1")
        .change("slurm.conf", "Types=gpu", "Types=mps")
        .write("cgroup.conf", "");
    assertThat(conf.lint("--patch").out().lines().filter(line -> line.matches("\\+\\w.*")))
        .containsExactly("+ConstrainDevices=yes", "+GresTypes=mps,gpu");
  }

  @Test
  void underAutoDetectTheModelOfASuspendedGpuIsNeverGuessed() throws Exception {
    conf.change("slurm.conf", "gpu:2", "gpu:a100:1")
        .write("gres.conf", "AutoDetect=nvml")
        .node("wren07", 2);
    String report = Files.readString(conf.report("wren07"));
    Files.writeString(
        conf.report("wren07"),
        report.replaceFirst("(?s)(.*\"model\" ?: ?\")[^\"]*", "$1NVIDIA GPU"));

    Cli.Result unknown = conf.lint("--patch");
    assertThat(unknown.out()).isEmpty();
    assertThat(unknown.err()).contains("under its model");
  }

  @Test
  void aFileThatOneNodeLacksIsTakenFromThatNodeAlone() throws Exception {
    conf.write("gres.conf", "Name=gpu Count=2 File=/dev/nvidia[0-1]~")
        .node("wren07", 2)
        .node("wren08", Nodes.inventory(0, 0, 2))
        .patch();

    assertThat(conf.read("gres.conf"))
        .isEqualTo(
            "NodeName=wren07 Name=gpu Count=2 File=/dev/nvidia[0-1]~NodeName=wren08 Name=gpu"
                + " Count=1 File=/dev/nvidia0~NodeName=wren08 Name=gpu File=/dev/nvidia2~");
  }

  @Test
  void linesWithoutFilesMakeWay() throws Exception {
    conf.write("gres.conf", "NodeName=wren[07-08] Name=gpu Count=2 # as ordered")
        .node("wren07", 2)
        .node("wren08", 2)
        .patch();
    assertThat(conf.read("gres.conf")).isEqualTo("# as ordered~" + ConfDir.FILES + "~");
  }

  @Test
  void aNewInstanceGetsItsOwnProfile() throws Exception {
    Inventory node = Scanned.withProfiles(Nodes.inventory(3, 0), "1g.10gb", "3g.40gb", "1g.10gb");
    conf.change("slurm.conf", "gpu:2", "gpu:Small:2")
        .write("gres.conf", MIG.formatted("Small", 66, 67) + MIG.formatted("Small", 3, 4))
        .node("wren07", node)
        .node("wren08", node)
        .patch();

    assertThat(conf.read("slurm.conf")).contains("wren[07-08] Gres=gpu:Small:2,gpu:3g.40gb:1~");
    assertThat(conf.read("gres.conf").replace("NodeName=wren[07-08] ", ""))
        .isEqualTo(
            MIG.formatted("Small", 66, 67)
                + MIG.formatted("3g.40gb", 75, 76)
                + MIG.formatted("Small", 84, 85));
  }

  @Test
  void underAutoDetectAProfileIsNeverGuessed() throws Exception {
    conf.change("slurm.conf", "gpu:2", "gpu:1g.10gb:1")
        .write("gres.conf", "AutoDetect=nvml")
        .node("wren07", Nodes.inventory(2, 0));
    Cli.Result unknown = conf.lint("--patch");
    assertThat(unknown.out()).isEmpty();
    assertThat(unknown.err()).contains("nvidia-smi -L");

    conf.node("wren07", Scanned.withProfiles(Nodes.inventory(2, 0), "1g.10gb", "3g.40gb")).patch();
    assertThat(conf.read("slurm.conf")).contains("Gres=gpu:1g.10gb:1,gpu:3g.40gb:1~");
  }

  @Test
  void includesAndCommentsStayAndAMissingFileIsMade() throws Exception {
    Files.delete(conf.dir.resolve("cgroup.conf"));
    String main =
        "Include /etc/slurm/conf.d/nodes.conf~#TaskPlugin=task/none~"
            + "#~".repeat(9)
            + "Prolog=x \\";
    conf.write("slurm.conf", main)
        .write("conf.d/nodes.conf", "NodeName=wren[07-08] Gres=gpu:\\~1")
        .node("wren07", 2)
        .node("wren08", 2)
        .patch();

    assertThat(conf.read("slurm.conf"))
        .isEqualTo(main.replace("none~", "none~TaskPlugin=task/cgroup~") + "~~GresTypes=gpu~");
    assertThat(conf.read("conf.d/nodes.conf")).isEqualTo("NodeName=wren[07-08] Gres=gpu:2\\~~");
    assertThat(conf.read("cgroup.conf")).isEqualTo("ConstrainDevices=yes~");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "CRLF,'',true,''",
    "a byte-order mark,\u00ef\u00bb\u00bf,false,''",
    "both,\u00ef\u00bb\u00bf,true,''",
    "Latin-1,'',false,' # caf\u00e9\u0085!'",
    "UTF-8,'',false,' # caf\u00c3\u00a9'"
  })
  void filesStayAsTheyWereSaved(String name, String mark, boolean crlf, String comment)
      throws Exception {
    String end = comment + (crlf ? "\r~" : "~");
    String plainEnd = crlf ? "\r~" : "~";
    conf.write(
            "slurm.conf",
            mark
                + "NODENAME=wren[07-08] gres=GPU:2"
                + end
                + "taskplugin=Task/None"
                + end
                + "GRESTYPES=gpu"
                + end)
        .write("cgroup.conf", mark + "constraindevices=NO" + end)
        .write("gres.conf", mark + ConfDir.FILES + end)
        .node("wren07", 3)
        .node("wren08", 2)
        .patch();

    assertThat(conf.read("slurm.conf"))
        .isEqualTo(
            mark
                + "NODENAME=wren07 gres=gpu:3"
                + end
                + "NODENAME=wren08 gres=GPU:2"
                + end
                + "taskplugin=task/cgroup"
                + end
                + "GRESTYPES=gpu"
                + end);
    assertThat(conf.read("cgroup.conf")).isEqualTo(mark + "constraindevices=yes" + end);
    assertThat(conf.read("gres.conf"))
        .isEqualTo(
            mark + ConfDir.FILES + end + "NodeName=wren07 Name=gpu File=/dev/nvidia2" + plainEnd);
  }

  @Test
  void thereIsNoHalfPatch() throws Exception {
    conf.node("wren07", 3);
    Files.writeString(conf.dir.resolve("gres.conf"), ConfDir.FILES, StandardCharsets.UTF_16);
    assertThat(conf.lint("--patch"))
        .returns("", Cli.Result::out)
        .returns(1, Cli.Result::code)
        .extracting(Cli.Result::err)
        .asString()
        .contains("UTF-16");

    conf.write("gres.conf", "Include ../elsewhere.conf").write("../elsewhere.conf", ConfDir.FILES);
    assertThat(conf.lint("--patch"))
        .returns("", Cli.Result::out)
        .extracting(Cli.Result::err)
        .asString()
        .contains("elsewhere.conf is outside");
  }

  @Test
  void aLinkIsPatchedAtItsTarget() throws Exception {
    conf.write("site/cgroup.conf", "ConstrainDevices=no~");
    Files.delete(conf.dir.resolve("cgroup.conf"));
    Files.createSymbolicLink(conf.dir.resolve("cgroup.conf"), Path.of("site/cgroup.conf"));
    conf.patch();
    assertThat(conf.dir.resolve("cgroup.conf")).isSymbolicLink().hasContent("ConstrainDevices=yes");
  }

  /** Whatever each node has, the patched files fit it, and a second run has nothing to add. */
  @Test
  void anyMixOfNodesIsMended() throws Exception {
    Random random = new Random(14);
    for (int round = 0; round < 25; round++) {
      ConfDir mixed = new ConfDir(Files.createDirectory(top.resolve("round" + round)));
      String type = random.nextBoolean() ? "a100" : "";
      mixed
          .change(
              "slurm.conf",
              ConfDir.NODES,
              "NodeName=n[1-3] Gres=gpu:%s:1~NodeName=n[4-6] Gres=gpu:%s:2"
                  .formatted(type, type)
                  .replace("::", ":"))
          .write(
              "gres.conf",
              List.of(
                      "AutoDetect=nvml",
                      "Name=gpu File=/dev/nvidia[0-1]",
                      "NodeName=n[1-4] Name=gpu Type=a100 File=/dev/nvidia[1-2]~",
                      "")
                  .get(random.nextInt(4)));
      for (int node = 1; node <= 6; node++) {
        mixed.node(
            "n" + node,
            Nodes.inventory(
                0, random.ints(0, 5).distinct().limit(3 + random.nextInt(2)).toArray()));
      }
      mixed.patch();
      assertThat(mixed.lint("--patch")).returns("", Cli.Result::out).returns(0, Cli.Result::code);
    }
  }
}
