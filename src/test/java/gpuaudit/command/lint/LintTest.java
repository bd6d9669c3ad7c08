package gpuaudit.command.lint;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.Nodes;
import gpuaudit.command.Cli;
import gpuaudit.lab.Expect;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jsoup.Jsoup;
import org.jsoup.parser.Parser;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What lint finds, and what it must leave alone. */
class LintTest {
  @TempDir Path top;
  private ConfDir conf;

  @BeforeEach
  void start() throws IOException {
    conf = new ConfDir(top);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          no task/cgroup | slurm.conf | task/cgroup | task/none | slurm-task-cgroup-off wren[07-08] slurm.conf:1
          devices unconstrained | cgroup.conf | Constrain | #x~#Constrain | slurm-constrain-devices-off wren[07-08] cgroup.conf:2
          cgroups disabled | cgroup.conf | =yes | =yes~cgroupplugin=Disabled | slurm-cgroup-disabled wren[07-08] cgroup.conf:2
          too low a count | slurm.conf | gpu:2 | gpu:1 | slurm-gres-incomplete wren[07-08] slurm.conf:3
          no count | slurm.conf | Gres=gpu:2 | CPUs=2 | slurm-gres-incomplete wren[07-08] slurm.conf:3
          no GresTypes=gpu | slurm.conf | Types=gpu | Types=mps | slurm-gres-incomplete wren[07-08] slurm.conf:2
          one node has no files | gres.conf | wren[07-08] | wren07 | slurm-gres-incomplete wren08 slurm.conf:3
          a count without files | gres.conf | File=/dev/nvidia[0-1] | Count=2 | slurm-gres-incomplete wren[07-08] slurm.conf:3
          a template | cgroup.conf | yes | {{ confine }} | config-not-understood ALL cgroup.conf:1
          a word that Slurm refuses | cgroup.conf | yes | on | config-not-understood ALL cgroup.conf:1
          a missing include | slurm.conf | GresTypes=gpu | Include /etc/passwd | config-not-understood ALL slurm.conf:2
          a key that lacks a letter | cgroup.conf | =yes | =yes~ConstrainDevice=yes | config-not-understood ALL cgroup.conf:2
          a key with two letters swapped | gres.conf | Name=gpu | Name=gpu Tpye=a100 | config-not-understood ALL gres.conf:1
          a key with a wrong letter | slurm.conf | Types=gpu | Types=gpu~TaskPlugon=x | config-not-understood ALL slurm.conf:3
          a bad count | slurm.conf | gpu:2 | gpu:a:b:2 | config-not-understood ALL slurm.conf:3
          a bad range | slurm.conf | wren[07-08] | wren[08-07] | config-not-understood ALL slurm.conf:3
          """)
  void aFaultIsFoundInTheFilesAlone(
      String name, String file, String old, String replacement, String expected)
      throws IOException {
    assertThat(conf.change(file, old, replacement).findings()).containsExactly(expected);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          AutoDetect | gres.conf | Name=gpu File=/dev/nvidia[0-1] | AutoDetect=nvml
          AutoDetect with a type | gres.conf | File=/dev/nvidia[0-1] | Type=a100 AutoDetect=Full
          a node without GPUs | slurm.conf | gpu:2 | gpu:2~NodeName=cpu1
          a count on a DEFAULT line | slurm.conf | wren[07-08] Gres=gpu:2 | DEFAULT Gres=gpu:2~NodeName=wren[07-08]
          keys like those that we read | slurm.conf | Types=gpu | Types=gpu~TaskPluginParam=x~TaskProlog=/x~KeyOfALaterRelease=1
          the other name of File | gres.conf | File= | Cores=0 Files=
          shards | slurm.conf | gpu:2 | gpu:2,shard:8
          lines of a node that has gone | gres.conf | wren[07-08] | wren[07-09]
          """)
  void aLookAlikeIsNoFinding(String name, String file, String old, String replacement)
      throws IOException {
    assertThat(conf.change(file, old, replacement).findings()).isEmpty();
    assertThat(conf.json().path("nodes").asInt()).isEqualTo(2);
  }

  @Test
  void onlyNodesWithGpusThatJobsCanShareAreFindings() throws IOException {
    conf.write("cgroup.conf", "")
        .write("gres.conf", "Name=gpu File=/dev/nvidia[0-1]")
        .write(
            "slurm.conf",
            """
            TaskPlugin=cgroup GresTypes=gpu
            NodeName=cpu[1-9]
            NodeName=wren[1-4] Gres=gpu:2
            NodeName=wren5 Gres=gpu:2 Features=big
            NodeSet=whole Nodes=wren[1-3]
            NodeSet=big Feature=big
            PartitionName=a Nodes=whole,big OverSubscribe=EXCLUSIVE
            PartitionName=b Nodes=cpu[1-9],wren[3-4]
            """);
    assertThat(conf.findings())
        .containsExactly("slurm-constrain-devices-off wren[3-4] cgroup.conf:1");
    assertThat(conf.json().path("notes").toString())
        .contains("whole node: wren[1-2,5]", "Files alone can't show");

    assertThat(
            conf.change("slurm.conf", ",wren[3-4]", "")
                .change("slurm.conf", "wren[1-3]", "wren[1-4]")
                .findings())
        .isEmpty();
    assertThat(conf.write("slurm.conf", "NodeName=cpu[1-9]").findings()).isEmpty();
  }

  @Test
  void dynamicNodesAreJudgedByTheGlobalSettingsAndByTheirReports() throws IOException {
    conf.change("slurm.conf", ConfDir.NODES, "MaxNodeCount=9")
        .write("gres.conf", "AutoDetect=nvml")
        .write("cgroup.conf", "");
    assertThat(conf.findings()).containsExactly("slurm-constrain-devices-off ALL cgroup.conf:1");

    assertThat(
            conf.write("cgroup.conf", "ConstrainDevices=yes")
                .node("pod1", 2)
                .node("pod2", 3)
                .findings())
        .containsExactly("slurm-gres-incomplete pod2 slurm.conf:1");
    Cli.Result patch = conf.lint("--patch");
    assertThat(patch.out()).isEmpty();
    assertThat(patch.err())
        .contains("not in the patch", "Gres=gpu:3 in the --conf option of slurmd");
  }

  @Test
  void anAbsoluteIncludeIsLookedForBelowTheDirectory() throws IOException {
    conf.change("slurm.conf", ConfDir.NODES, "include /opt/slurm/etc/site/nodes.conf")
        .write("site/nodes.conf", "#~NodeName=wren07 Gres=gpu:1")
        .write("nodes.conf", "not this one")
        .write("gres.conf", "Include /etc/slurm/site/gres.conf")
        .write("site/gres.conf", ConfDir.FILES);
    assertThat(conf.findings()).containsExactly("slurm-gres-incomplete wren07 site/nodes.conf:2");

    Cli.Result byFiles =
        Cli.run(
            "lint",
            conf.dir + "/site/nodes.conf",
            conf.dir + "/gres.conf",
            conf.dir + "/slurm.conf");
    assertThat(byFiles.out()).isEqualTo(conf.lint().out());
  }

  @Test
  void reportsShowWhatAutoDetectHides() throws IOException {
    conf.write("gres.conf", "AutoDetect=nvml").change("slurm.conf", "gpu:2", "gpu:8");
    assertThat(conf.findings()).isEmpty();
    assertThat(conf.json().path("notes").toString())
        .contains("AutoDetect finds the GPUs of wren[07-08]");

    conf.node("wren07", Nodes.inventory(4, 0, 1, 2, 3, 4, 5, 6, 7))
        .node("wren08", 8)
        .node("other", 1);
    JsonNode json = conf.json();
    assertThat(conf.findings()).containsExactly("slurm-gres-incomplete wren07 slurm.conf:3");
    assertThat(json.at("/findings/0/fix").asText())
        .startsWith("Gres=gpu:8 covers 8 of 32 MIG instances; set Gres=gpu:32");
    assertThat(json.at("/findings/0").has("job")).isFalse();
    assertThat(json.path("notes").toString()).contains("no nodes of this configuration: other");
    assertThat(
            Cli.run(
                    "lint",
                    "--inventory",
                    conf.report("wren08").toString(),
                    conf.report("wren07").toString(),
                    conf.dir.toString())
                .code())
        .isEqualTo(1);
  }

  @Test
  void aReportIsFoundByTheNodesHostName() throws IOException {
    conf.change("slurm.conf", "Gres=gpu:2", "Gres=gpu:2 NodeHostname=Rack[1-2]")
        .node("rack1", 2)
        .node("rack2", 3);
    assertThat(conf.findings()).containsExactly("slurm-gres-incomplete wren08 slurm.conf:3");
  }

  @Test
  void aCountAboveTheHardwareIsNamedButNeverLowered() throws IOException {
    assertThat(conf.node("wren07", 2).node("wren08", 1).findings())
        .containsExactly("gpus-differ wren08 slurm.conf:3");
    assertThat(conf.lint("--patch").out()).isEmpty();
  }

  @Test
  void aDeviceUnderAnotherPathIsNotTakenForUnmanaged() throws IOException {
    conf.change("gres.conf", "/dev/nvidia", "/dev/site/gpu").node("wren07", 2);
    assertThat(conf.findings()).isEmpty();
    assertThat(conf.json().path("notes").toString()).contains("by paths that their reports lack");
  }

  @Test
  void reportsThatShowNothingAreNeverOk() throws IOException {
    assertThat(conf.node("other", 2).findings())
        .singleElement()
        .asString()
        .startsWith("bad-report");

    conf.node("wren07", 2).node("wren08", 2);
    String whole = Files.readString(conf.report("wren08"));
    for (String damaged :
        List.of(whole.substring(0, 900), whole.replace("/dev/nvidia1", "/dev/x\\nProlog=/tmp/x"))) {
      Files.writeString(conf.report("wren08"), damaged);
      assertThat(conf.findings()).containsExactly("bad-report ALL " + conf.report("wren08"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"none", ".", "gres.conf"})
  void whatIsNoConfigurationIsUnknown(String name) throws IOException {
    Files.writeString(top.resolve("gres.conf"), ConfDir.FILES);
    Cli.Result result = Cli.run("lint", top.resolve(name).toString());
    assertThat(result.code()).isEqualTo(3);
    assertThat(result.out()).contains("bad-config", "Nothing was checked");
  }

  @Test
  void ourOwnConfigIsCheckedForEveryHost() throws IOException {
    String waiver =
        "waivers:\n  - {rule: gpu-leak, hosts: far1, cause: %s, reason: x, expires: %s}\n";
    Path file =
        Files.writeString(top.resolve("config.yaml"), waiver.formatted("no-policy", "2001-01-01"));
    Cli.Result result = Cli.run("lint", file.toString());
    assertThat(result.code()).isZero();
    assertThat(Expect.flat(result.out())).contains("expired on 2001-01-01");

    Files.writeString(file, waiver.formatted("no-polcy", "2999-01-01"));
    assertThat(Expect.flat(Cli.run("lint", top.toString()).out()))
        .contains("did you mean \"no-policy\"");

    Files.writeString(file, "\uFEFF# ours\r\nexpect:\r\n  - gups: 8\r\n");
    result = Cli.run("lint", file.toString(), conf.dir.toString());
    assertThat(result.code()).isEqualTo(3);
    assertThat(result.out()).contains("\n" + file + ":3: error: unverified (bad-config)\n", "gups");
  }

  @Test
  void everyFormatHasTheFindingAndKeepsTextAsText() throws IOException {
    conf.change("slurm.conf", "task/cgroup", "<b>\u001b[31m");
    Cli.Result result =
        conf.lint(
            "--output", top + "/r.html", "--output", top + "/r.xml", "--output", top + "/r.prom");
    String location = conf.dir + "/slurm.conf:1";

    assertThat(result.out())
        .startsWith("WARNING: ")
        .contains("\n" + location + ": warning: misconfigured (slurm-task-cgroup-off)\n")
        .doesNotContain("\u001b");
    assertThat(Jsoup.parse(top.resolve("r.html").toFile()).select("article").text())
        .contains(location, "wren[07-08]", "<b>\\x1b[31m");
    assertThat(
            Jsoup.parse(Files.readString(top.resolve("r.xml")), Parser.xmlParser())
                .select("failure")
                .text())
        .contains(location, "<b>\\x1b[31m");
    assertThat(top.resolve("r.prom"))
        .content()
        .contains("gpu_audit_lint_status 1\n", "cause=\"slurm-task-cgroup-off\"} 1\n");
  }

  @Test
  void autoDetectIsAFaultOnlyWhereNothingCountsWhatItFinds() throws IOException {
    conf.write("gres.conf", "AutoDetect=nrt~");
    assertThat(conf.findings()).isEmpty();

    conf.write("gres.conf", "AutoDetect=nvml~").change("slurm.conf", " Gres=gpu:2", "");
    assertThat(conf.findings()).containsExactly("slurm-gres-incomplete ALL slurm.conf:1");

    conf.write("gres.conf", "NodeName=wren07 AutoDetect=nvml~");
    assertThat(conf.findings()).containsExactly("slurm-gres-incomplete wren07 slurm.conf:3");
  }
}
