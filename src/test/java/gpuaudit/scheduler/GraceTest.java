package gpuaudit.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.capture.Saved;
import gpuaudit.host.TestHost;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Made-up nodes on which a job that was given GPU 0 seems to be starting or ending. */
class GraceTest {
  private static final String STEP = "/slurm/uid_4001/job_7/step_batch";
  private static final String SLOT = "/htcondor/condor_execute_slot1_1@wren04";
  private static final String SPOOL = "/spool/wren04/active_jobs/7.1";
  private static final String SHEPHERDS = "/ocs.slice/ocs-shepherds.scope";
  private static final String SCOPE = "/ocs.slice/ocs-jobs.slice/ocs.7.scope";
  private static final String CONTAINER = "0123456789abcdef".repeat(4);

  @TempDir Path root;
  @TempDir Path out;

  /** The jobs' verdicts, "passing" for each that has none, and the findings above info. */
  private String scan(TestHost node) throws IOException {
    Saved saved = Saved.of(node, true, out);
    saved.assertSameFindings();
    Report report = saved.capture().report();
    return Stream.of(
            report.jobs().stream().map(job -> job.verdict().toString()),
            report.evidence().passing().stream().map(job -> "passing"),
            report.findings().stream().map(it -> it.rule() + " " + it.cause()))
        .flatMap(Function.identity())
        .collect(Collectors.joining("; "));
  }

  /** The node has been up for 1000 seconds, and its other processes since then. */
  private static TestHost aged(TestHost node, int pid, int parent, String name, int seconds) {
    return node.file(
        "/proc/" + pid + "/stat",
        "%d (%s) S %d%s %d 0 0\n"
            .formatted(pid, name, parent, " 0".repeat(17), (1000 - seconds) * 100));
  }

  private static TestHost open(TestHost node, String cgroup) {
    return node.file("/sys/fs/cgroup/devices" + cgroup + "/devices.list", "c 195:* rw\n");
  }

  private static long ago(Long seconds) {
    return seconds == null ? 0 : Instant.now().getEpochSecond() - seconds;
  }

  private TestHost slurm(String state, Long endedAgo, int stepAge) {
    TestHost node =
        new TestHost(root)
            .daemon(10, "slurmd", "slurmd")
            .daemon(11, "slurmstepd", "slurmstepd: [7.batch]")
            .file(
                "/etc/slurm/slurm.conf",
                "GresTypes=gpu\nTaskPlugin=task/cgroup\nNodeName=wren04 Gres=gpu:2\n")
            .file("/etc/slurm/cgroup.conf", "ConstrainDevices=yes\n")
            .file("/etc/slurm/gres.conf", "Name=gpu File=/dev/nvidia[0-1]\n")
            .prints(
                "scontrol -d show job 7",
                """
                JobId=7 JobName=train
                   UserId=alice(4001)
                   JobState=%s
                   SubmitTime=MARK1 EndTime=MARK%d
                     Nodes=wren04 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)
                   MinCPUsNode=1
                """
                    .formatted(state, ago(endedAgo))
                    .replace("MARK", "T" + TestHost.NONCE + "T"));
    // It has loaded the files that have just been written.
    aged(node, 10, 1, "slurmd", -5);
    return aged(node, 11, 1, "slurmstepd", stepAge);
  }

  @ParameterizedTest
  @CsvSource({
    "COMPLETING, 5, 900, passing",
    "STAGE_OUT, 5, 900, passing",
    "COMPLETING, -120, 900, passing",
    "COMPLETING, 100, 900, outside-job left-over",
    "COMPLETING, -86400, 900, unverified; unverified state-unknown",
    "CONFIGURING, -86400, 2, passing",
    "CONFIGURING, -86400, 900, leaking; gpu-leak",
    "HIBERNATING, -86400, 900, unverified; unverified state-unknown",
    "HIBERNATING, , 900, unverified; unverified state-unknown",
    "HIBERNATING, 100, 900, unverified; unverified state-unknown"
  })
  void slurmExcusesAJobOnlyInAKnownStateThatHasJustBegun(
      String state, Long endedAgo, int stepAge, String expected) throws IOException {
    TestHost node = slurm(state, endedAgo, stepAge).process(100, 11, "python", 4001, STEP);

    assertThat(scan(open(node, STEP))).startsWith(expected);
  }

  @Test
  void aSoundJobThatIsLongInConfiguringIsIsolated() throws IOException {
    assertThat(scan(slurm("CONFIGURING", -86400L, 900).process(100, 11, "bash", 4001, STEP)))
        .isEqualTo("isolated");
  }

  @ParameterizedTest
  @CsvSource({
    "slurm-worker, 0, /step_batch/user, 2, passing",
    "slurm-worker, 0, /step_batch/user, 900, leaking",
    "python, 4001, /step_batch/slurm, 2, passing",
    "python, 4001, /step_batch/slurm, 900, leaking",
    "spank-helper, 0, /step_batch/slurm, 900, passing"
  })
  void neitherANameNorANewProcessKeepsASlurmJobStarting(
      String name, int uid, String leaf, int stepAge, String expected) throws IOException {
    String cgroup = "/system.slice/slurmstepd.scope/job_7" + leaf;
    TestHost node = slurm("RUNNING", -86400L, stepAge).process(100, 11, name, uid, cgroup);

    assertThat(scan(open(aged(node, 100, 11, name, 1), cgroup))).startsWith(expected);
  }

  private static TestHost container(TestHost node, String name, String variable, int minor) {
    String scope = "/system.slice/docker-" + CONTAINER + ".scope";
    String files = "/var/lib/docker/containers/" + CONTAINER;
    return node.process(200, 1, "python", 0, scope)
        .file("/sys/fs/cgroup/devices" + scope + "/devices.list", "c 195:" + minor + " rw\n")
        .file(
            files + "/hostconfig.json",
            "{\"DeviceRequests\": [{\"DeviceIDs\": [\"" + minor + "\"]}]}")
        .file(
            files + "/config.v2.json",
            "{\"Name\": \"/%s\", \"Config\": {\"Env\": [\"%s\"]}}".formatted(name, variable));
  }

  @Test
  void aSlurmJobWhoseOnlyProcessesAreAContainersIsJudged() throws IOException {
    TestHost node = slurm("RUNNING", -86400L, 900).daemon(20, "dockerd", "dockerd");
    assertThat(scan(node)).isEqualTo("passing");

    assertThat(scan(container(node, "train", "SLURM_JOB_ID=7", 0))).isEqualTo("isolated");
    assertThat(Scanned.report(container(node, "train", "SLURM_JOB_ID=7", 1)).findings())
        .singleElement()
        .satisfies(finding -> assertThat(finding.message()).contains("Job 7", "open GPU 1"));
  }

  private TestHost htCondor(String attributes, int starterAge) {
    TestHost node =
        new TestHost(root)
            .daemon(10, "condor_startd", "condor_startd")
            .daemon(11, "condor_starter", "condor_starter", "-a", "slot1_1")
            .process(100, 11, "python", TestHost.ALICE, SLOT)
            .file("/var/log/startd", "<127.0.0.1:9618>\n")
            .prints(
                "condor_config_val",
                """
                STARTER_HIDE_GPU_DEVICES = true
                 # at: <Default>
                BASE_CGROUP = htcondor
                 # at: <Default>
                STARTD_ADDRESS_FILE = /var/log/startd
                 # at: <Default>
                """)
            .prints(
                "condor_status",
                ("[{'Name': 'slot1_1@wren04', 'State': 'Claimed', " + attributes + "}]")
                    .replace('\'', '"'));
    return aged(node, 11, 10, "condor_starter", starterAge);
  }

  @ParameterizedTest
  @CsvSource({
    "7.0, Vacating, 5, 900, true, passing",
    "7.0, Killing, 5, 900, true, passing",
    "'', Idle, 900, 2, true, passing",
    "7.0, Vacating, 120, 900, false, isolated",
    "7.0, Vacating, 120, 900, true, leaking; gpu-leak policy-not-applied",
    "7.0, Vacating, , 900, true, leaking; gpu-leak policy-not-applied",
    "'', Idle, 120, 900, true, unverified; unverified state-unknown",
    "7.0, Dozing, 5, 900, true, unverified; unverified state-unknown"
  })
  void htCondorExcusesASlotForAMinute(
      String job, String activity, Long since, int starterAge, boolean leaks, String expected)
      throws IOException {
    TestHost node =
        htCondor(
            "'JobId': '%s', 'Activity': '%s', 'EnteredCurrentActivity': %d, 'AssignedGPUs': 'CUDA0'"
                .formatted(job, activity, ago(since)),
            starterAge);

    assertThat(scan(leaks ? open(node, SLOT) : node)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'AssignedGPUS': 'GPU-abc00000'   | isolated
          'AssignedGPUs': ['GPU-abc00000'] | isolated
          'GPUs': 1                        | isolated
          'GPUs': 0                        | leaking
          """)
  void aSlotsGpusAreFoundHoweverTheyAreSpelled(String gpus, String expected) throws IOException {
    assertThat(scan(htCondor("'JobId': '7.0', 'Activity': 'Busy', " + gpus, 900)))
        .startsWith(expected);
  }

  @Test
  void anHtCondorJobIsToldHowToHandDockerItsGpu() throws IOException {
    TestHost node =
        htCondor("'JobId': '7.0', 'Activity': 'Busy', 'AssignedGPUs': 'CUDA0'", 900)
            .daemon(20, "dockerd", "dockerd");

    assertThat(Scanned.report(container(node, "eager_cori", "A=b", 1)).findings())
        .singleElement()
        .satisfies(
            finding ->
                assertThat(finding.fix().toString())
                    .contains("--name HTCJob${CLUSTER}_${PROC}_$$", "$NVIDIA_VISIBLE_DEVICES"));
    assertThat(scan(container(node, "HTCJob7_0_100", "A=b", 0))).isEqualTo("isolated");
    assertThat(scan(container(node, "HTCJob7_0_100", "A=b", 1))).startsWith("leaking");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {"device_names": ["nvidia0"]} | isolated
          {"mem": 1}                    | leaking
          {"device_names": "nvidia0"}   | unverified; unverified allocation-unknown
          []                            | unverified; unverified allocation-unknown
          """)
  void aPbsRecordOfAnotherShapeIsNoEmptyAllocation(String record, String expected)
      throws IOException {
    TestHost node =
        new TestHost(root)
            .process(100, 1, "python", TestHost.ALICE, "/pbs_jobs.service/jobid/7.head")
            .file("/var/spool/pbs/mom_priv/hooks/hook_data/7.head", record);

    assertThat(scan(node)).startsWith(expected);
  }

  private TestHost openClusterScheduler() {
    return new TestHost(root)
        .daemon(11, "sge_shepherd", "sge_shepherd-7")
        .process(11, 1, "sge_shepherd", 0, SHEPHERDS)
        .link("/proc/11/cwd", SPOOL)
        .file(SPOOL + "/config", "job_owner=alice\nenable_systemd=1\n")
        .prints("qstat -help", "OCS 9.1.4\n")
        .prints("qconf -sconf", "shepherd_cmd /opt/wrapper\n")
        .prints("qconf -sc", "gpu g RSMAP <= YES\n")
        .prints("qconf -se", "complex_values gpu=2(0 1)\n")
        .prints("qstat -j 7", "resource_map 1: gpu=wren04=(/dev/nvidia0)\n");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "a user's prolog, false, 4001, 5, passing",
    "one that never ends, false, 4001, 700, unverified; unverified state-unknown",
    "root's long prolog, false, 0, 700, passing",
    "an epilog, true, 4001, 5, passing",
    "an epilog that never ends, true, 4001, 700, unverified; unverified state-unknown"
  })
  void gridEngineExcusesAScriptForTenMinutes(
      String name, boolean started, int uid, int age, String expected) throws IOException {
    TestHost node = openClusterScheduler().process(100, 11, "sh", uid, SHEPHERDS);
    // What the script starts anew renews nothing.
    aged(node.process(101, 100, "cp", uid, SHEPHERDS), 101, 100, "cp", 1);
    if (started) {
      node.file(SPOOL + "/addgrpid", "0\n");
    }

    assertThat(scan(open(aged(node, 100, 11, "sh", age), SHEPHERDS))).isEqualTo(expected);
  }

  @Test
  void aJobInAScopeIsJudgedHoweverYoungAndWhoeverItsParent() throws IOException {
    TestHost node =
        openClusterScheduler().file(SPOOL + "/addgrpid", "0\n").process(100, 1, "a", 4001, SCOPE);
    aged(node, 100, 1, "a", 1);

    assertThat(scan(node)).isEqualTo("isolated");
    assertThat(scan(open(node, SCOPE))).isEqualTo("leaking; gpu-leak policy-not-applied");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          gpu=WREN04.ib=(/dev/nvidia0)                       |                    | isolated
          gpu=gpu-a=(/dev/nvidia0)                           | gpu-a=1            | isolated
          gpu=gpu-a=(/dev/nvidia0)                           |                    | unverified; unverified allocation-unknown
          gpu=gpu-a=(/dev/nvidia0),gpu=gpu-b=(/dev/nvidia1)  | gpu-a=1,gpu-b=1    | unverified; unverified allocation-unknown
          gpu=wren04.a=(/dev/nvidia0),gpu=wren04.b=(1)       |                    | unverified; unverified allocation-unknown
          gpu=wren05=(/dev/nvidia0)                          | wren04=1,wren05=4  | leaking
          gpu=wren04=(/dev/nvid                              |                    | unverified; unverified allocation-unknown
          NONE                                               | gpu-a=1            | leaking
          """)
  void aHostThatIsSpelledOtherwiseHasNoEmptyAllocation(String map, String hosts, String expected)
      throws IOException {
    TestHost node =
        openClusterScheduler()
            .file(SPOOL + "/addgrpid", "0\n")
            .process(100, 11, "python", TestHost.ALICE, SCOPE)
            .prints(
                "qstat -j 7",
                (hosts == null ? "" : "exec_host_list          1:   " + hosts + "\n")
                    + "resource_map            1:   "
                    + map
                    + "\n");

    assertThat(scan(node)).startsWith(expected);
  }
}
