package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.health.SettingsFuzzer;
import gpuaudit.command.history.HistoryFuzzer;
import gpuaudit.command.lint.LintFuzzer;
import gpuaudit.host.bundle.BundleFuzzer;
import gpuaudit.host.live.AnswerFuzzer;
import gpuaudit.model.evidence.DeviceRuleFuzzer;
import gpuaudit.node.bpf.ProgramFuzzer;
import gpuaudit.node.bpf.RandomProgram;
import gpuaudit.scheduler.kubernetes.RuntimeFilesFuzzer;
import gpuaudit.scheduler.slurm.conf.ConfigFuzzer;
import gpuaudit.scheduler.slurm.jobs.OutputFuzzer;
import gpuaudit.text.RangeFuzzer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs Jazzer on each parser of our own. An input that fails is kept in target/fuzz. */
@Tag("stress")
class FuzzIT {
  private static final int SECONDS = Integer.getInteger("fuzz.seconds", 60);

  static Stream<Arguments> targets() {
    return Stream.of(
        target(
            ConfigFuzzer.class,
            "ClusterName=c\n"
                + "TaskPlugin=task/cgroup\n"
                + "GresTypes=gpu\n"
                + "NodeName=DEFAULT CPUs=8\n"
                + "NodeName=gpu[01-04] \\\n"
                + " Gres=gpu:a100:2,shard:8\n"
                + "PartitionName=p Nodes=ALL OverSubscribe=NO\n"
                + "\fConstrainDevices=\"yes\" # on\n"
                + "\fName=gpu Type=a100 File=/dev/nvidia[0-1]\n",
            "NodeName=gpu01 Gres=gpu:1\nInclude cgroup.conf\n\f\fAutoDetect=nvml",
            "NodeName=gpu01 Gres=gpu:4\n"
                + "\f\fNodeName=gpu01 Name=gpu"
                + " MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap[66-67]"),
        target(
            OutputFuzzer.class,
            "JobId=7 ArrayJobId=7 JobName=x\n"
                + "   UserId=v(4001)\n"
                + "   JobState=RUNNING \n"
                + "   SubmitTime=MARK1 EndTime=MARK9\n"
                + "     Nodes=gpu[01-02] CPU_IDs=0 Mem=0 GRES=gpu:t4:2(IDX:0-1),shard:2(0/4,2/4)\n"
                + "   MinCPUsNode=1\n"
                + "   OverSubscribe=NO Exclusive=NODE\n"
                + "   Command=x",
            "/system.slice/n_slurmstepd.scope/job_7/step_batch/slurm"),
        target(BundleFuzzer.class, "0\n1 a=b [0-1] \"x\" -1 99999999999999999999 /dev/nvidia0"),
        target(
            LintFuzzer.class,
            "TaskPlugin=task/affinity\n"
                + "GresTypes=gpu\n"
                + "NodeSet=s Nodes=wren[07-08]\n"
                + "NodeName=wren[07-09] Gres=gpu:a:2,shard:4 # x\n"
                + "PartitionName=p Nodes=s\n"
                + "\fConstrainDevices=no\r\n"
                + "\fNodeName=wren[07-08] Name=gpu Type=a File=/dev/nvidia[0-1]",
            "NodeName=DEFAULT \\\n"
                + " Gres=gpu:1\n"
                + "NodeName=wren07\n"
                + "Include gres.conf\f\fAutoDetect=nvml\n"),
        target(
            HistoryFuzzer.class,
"""
gpu-audit history 2 h
+gpu\t\t\tg\t\t0\tGPU-1\t\t/dev/n
+job\tslurm:1\tana\tg\tisolated\t0\tn\t\t
!open\t\tbo\tg\tforeign\t9\tp\t3\t990,995
@1000\twhole\t300\tstart\topens
-2
!gap\t\t\t\t\t0\t\t\t1001,1002
@1300\tstop\t300\t-
""",
            "gpu-audit history 1 h\n"
                + "+gpu\t\t\tg\t\t0\tGPU-1\t\t/dev/n\n"
                + "+job\tslurm:1\tana\tg\tisolated\t0\tn\t\t\n"
                + "@1000\twhole\t0\t-\n"
                + "+holder\t\tbo\tg\tforeign\t9\tp%0A\t\t\n"
                + "+finding\t\tbo\tg\tcritical\t0\ta/b\tm\tslurm:1\n"
                + "@1300\twhole\t300\tstart\n"
                + "-job\tslurm:1\tana\tg\tisolated\t0\tn\t\t\n"
                + "@9000\tblind\t0\t-\n"),
        target(
            RuntimeFilesFuzzer.class,
            "\n"
                + "\u001b\n"
                + "\u0016NVIDIA_VISIBLE_DEVICES\u0012\u00010\u001a\u000e\n"
                + "\f/dev/nvidia0*\u0007\n"
                + "\u0005a/b=c",
            "deviceNodes:\n"
                + "- {path: /dev/nvidia0, type: c, major: 195}\n"
                + "- &a {hostPath: /dev/kfd}\n"
                + "- *a\n",
            "{\"Entries\": [{\"PodUIDs\": {\"a\": {}}, \"DriverState\": {\"d\": {\"Devices\":"
                + " [{\"CDIDeviceIDs\": []}]}}}]}"));
  }

  static Stream<Arguments> smallTargets() {
    return Stream.of(
        target(
            SettingsFuzzer.class,
            "export DRAIN_RULES='gpu-leak, foreign-holder'\nDRAIN_AFTER=3 # x\nACCEPT_AS=ana\n",
            """
            gpus: 8
            exempt: {users: [ana], cgroups: [/a/*], pods: ["t/*"]}
            severity: {outside-job: info}
            waivers: [{rule: gpu-leak, job: 7, gpus: ['0000:2b:00.0/1/0'], reason: x, expires: 2027-01-12}]
            history: {days: 30, megabytes: 10, directory: /h}
            watch: {opens: off}
            """),
        target(RangeFuzzer.class, "gpu[01-04,09],login1 r[1-2]n[8-11]x"),
        target(DeviceRuleFuzzer.class, "a *:* rwm", "deny c 195:0-7 rw"),
        Arguments.of(
            ProgramFuzzer.class,
            LongStream.range(0, 30)
                .mapToObj(seed -> HexFormat.of().parseHex(RandomProgram.hex(seed, seed % 2 == 0)))
                .toList()),
        target(
            AnswerFuzzer.class,
            "open\t3\t1\t4001\t4001\t77\t195\t0\t6162\t2f61",
            "done\t90\topen,6,1,13\nrefused\tjoin\t2\nlost\toverdue\n",
            "program\t5\t0\tab\tn\t9500000000000000\n"
                + "program\t6\t0\tab\tn\t=\n"
                + "cgroup\t0\t2\t5\t5,6\n",
            "holds\t1\t195\t0\ndenied\t1\t13\nhas\t1\t0\t195\t0\t438\t0\t0\ndev\t2\t1\ngone\t3\n"));
  }

  private static Arguments target(Class<?> fuzzer, String... seeds) {
    return Arguments.of(fuzzer, Stream.of(seeds).map(seed -> seed.getBytes(UTF_8)).toList());
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"targets", "smallTargets"})
  void nothingTurnsUp(Class<?> fuzzer, List<byte[]> seeds)
      throws IOException, InterruptedException {
    Path dir = Path.of("target/fuzz", fuzzer.getSimpleName()).toAbsolutePath();
    Path corpus = Files.createDirectories(dir.resolve("corpus"));
    for (int i = 0; i < seeds.size(); i++) {
      Files.write(corpus.resolve("seed" + i), seeds.get(i));
    }
    Path log = dir.resolve("log");
    int code =
        new ProcessBuilder(
                System.getProperty("java.home") + "/bin/java",
                "-Xmx1g",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                "com.code_intelligence.jazzer.Jazzer",
                "--target_class=" + fuzzer.getName(),
                "--instrumentation_includes=gpuaudit.**",
                // That hook fails on any template that Freemarker loads.
                "--disabled_hooks=com.code_intelligence.jazzer.sanitizers.TemplateInjection",
                "-seed=1",
                "-max_len=1024",
                "-timeout=60",
                "-max_total_time=" + SECONDS,
                "corpus")
            .directory(dir.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start()
            .waitFor();
    List<String> lines = Files.readAllLines(log, ISO_8859_1);
    assertThat(code).as("see %s", log).isZero();
    String done = lines.stream().filter(line -> line.startsWith("Done ")).findFirst().orElseThrow();
    System.out.println(fuzzer.getSimpleName() + ": " + done);
  }
}
