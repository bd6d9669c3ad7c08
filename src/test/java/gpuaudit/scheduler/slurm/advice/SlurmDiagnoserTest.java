package gpuaudit.scheduler.slurm.advice;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import gpuaudit.Nodes;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.scheduler.Diagnoses;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import gpuaudit.scheduler.slurm.conf.Slurmd;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each case changes one thing on a sound node with two GPUs. */
class SlurmDiagnoserTest {
  private static final Instant WRITTEN = Instant.parse("2027-01-12T09:00:00Z");
  private static final SlurmDiagnoser.SinceLoaded NO_HISTORY =
      new SlurmDiagnoser.SinceLoaded(null, null, Map.of());
  private static final Inventory TWO = Nodes.inventory(0, 0, 1);

  @TempDir Path dir;
  private final Map<String, String> files =
      new HashMap<>(
          Map.of(
              "slurm.conf",
                  "TaskPlugin=task/affinity,task/cgroup\nGresTypes=gpu\nNodeName=n1 Gres=gpu:2\n",
              "cgroup.conf", "ConstrainDevices=yes\n",
              "gres.conf", "Name=gpu File=/dev/nvidia[0-1]\n"));

  /** A "~" in the replacement starts a new line. */
  private void change(String old, String replacement) {
    assertThat(files.values()).anyMatch(text -> text.contains(old));
    files.replaceAll(
        (name, text) -> text.replace(old, Objects.toString(replacement, "").replace('~', '\n')));
  }

  private List<Diagnosis> diagnoses(Inventory inventory, SlurmDiagnoser.SinceLoaded history)
      throws IOException {
    for (Map.Entry<String, String> file : files.entrySet()) {
      Files.setLastModifiedTime(
          Files.writeString(dir.resolve(file.getKey()), file.getValue()), FileTime.from(WRITTEN));
    }
    NodeConfig config =
        NodeConfig.read(
            new Install(
                LiveHost.local(),
                dir.resolve("slurm.conf"),
                null,
                Install.Registration.STATIC,
                List.of(),
                List.of()),
            List.of("n1"));
    GresMap map = GresMap.of(config, inventory, UnaryOperator.identity(), Slurmd.UNKNOWN);
    return new SlurmDiagnoser(
            config,
            map,
            inventory,
            history,
            true,
            new SlurmDiagnoser.Lookups(() -> false, () -> inventory))
        .diagnoses();
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          no task/cgroup | ,task/cgroup | | fault slurm-task-cgroup-off | TaskPlugin=task/affinity,task/cgroup in slurm.conf (line 1)
          task/none | task/affinity,task/cgroup | task/none | fault slurm-task-cgroup-off | TaskPlugin=task/cgroup in
          TaskPlugin commented out | TaskPlugin | #TaskPlugin | fault slurm-task-cgroup-off | TaskPlugin=task/cgroup in slurm.conf (line 1)
          cgroups disabled | =yes | =yes~CgroupPlugin=disabled | fault slurm-cgroup-disabled | cgroup.conf (line 2)
          devices unconstrained | =yes | =no | fault slurm-constrain-devices-off | cgroup.conf (line 1)
          the last duplicate wins | =yes | =yes~ConstrainDevices=0 | fault slurm-constrain-devices-off | cgroup.conf (line 2)
          ConstrainDevices unset | ConstrainDevices | ConstrainCores | fault slurm-constrain-devices-off | in cgroup.conf and
          too low a count | gpu:2 | gpu:1 | fault slurm-gres-incomplete 1 | set Gres=gpu:2 in slurm.conf (line 3)
          a file left out | [0-1] | 1 | fault slurm-gres-incomplete 0 | add `Name=gpu File=/dev/nvidia0` to gres.conf
          a file of no GPU | [0-1] | [0,7] | fault slurm-gres-incomplete 1 | no GPU has /dev/nvidia7 now; set File=/dev/nvidia0 in gres.conf (line 1)
          another node's files | Name=gpu | NodeName=n2 Name=gpu | fault slurm-gres-incomplete 0 1 | `NodeName=n1 Name=gpu File=/dev/nvidia[0-1]`
          no GresTypes=gpu | Types=gpu | Types=mps | fault slurm-gres-incomplete 0 1 | set GresTypes=mps,gpu in slurm.conf (line 2)
          a typed count | gpu:2 | gpu:a100:1,mps:100 | fault slurm-gres-incomplete 0 1 | set Type=a100 in gres.conf (line 1); set Gres=gpu:a100:2,mps:100
          """)
  void aFaultIsNamedWithThePlaceToMendIt(
      String name, String old, String replacement, String expected, String fix) throws IOException {
    change(old, replacement);
    List<Diagnosis> found = diagnoses(TWO, NO_HISTORY);

    assertThat(Diagnoses.brief(found, TWO)).containsExactly(expected);
    assertThat(found.get(0).fix().toString().replace(dir + "/", "")).contains(fix);
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a plugin without its prefix | task/cgroup | Cgroup
          another word for yes | =yes | =True
          a cgroup plugin by name | =yes | =yes~CgroupPlugin=cgroup/v2
          a commented-out no | =yes | =yes~#ConstrainDevices=no
          a count on a DEFAULT line | n1 Gres=gpu:2 | DEFAULT Gres=gpu:2~NodeName=n[1-4]
          a lower count on another node | gpu:2 | gpu:2~NodeName=n2 Gres=gpu:1
          AutoDetect in place of files | Name=gpu File=/dev/nvidia[0-1] | AutoDetect=nvml
          a node that slurm.conf lacks | n1 Gres=gpu:2 | n2 Gres=gpu:1
          slurm.conf not understood | ,task/cgroup | ~what is this
          cgroup.conf not understood | =yes | =no~Include missing.conf
          gres.conf not understood | [0-1] | 0~what is this
          """)
  void aLookAlikeIsNoFault(String name, String old, String replacement) throws IOException {
    change(old, replacement);

    assertThat(Diagnoses.brief(diagnoses(TWO, NO_HISTORY), TWO)).isEmpty();
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          PartitionName=a Nodes=n1 OverSubscribe=EXCLUSIVE | explanation
          PartitionName=a Nodes=ALL Exclusive=NODE | explanation
          PartitionName=a Nodes=n[1-2]~SelectType=select/linear | explanation
          PartitionName=a Nodes=n1 Shared=EXCLUSIVE~PartitionName=b Nodes=n2 | explanation
          PartitionName=a Nodes=n1 Shared=EXCLUSIVE~PartitionName=b Nodes=n1 | fault
          PartitionName=a Nodes=n1 Shared=EXCLUSIVE~NodeSet=s Nodes=n[1-2]~PartitionName=b Nodes=s | fault
          PartitionName=a Nodes=n1 OverSubscribe=YES~SelectType=select/linear | fault
          PartitionName=a Nodes=n1 Exclusive=USER | fault
          PartitionName=a Nodes=n2 OverSubscribe=EXCLUSIVE | fault
          """)
  void laxSettingsAreNoFaultWhereJobsNeverShareTheNode(String partitions, String kind)
      throws IOException {
    change("=yes", "=no");
    change("gpu:2", "gpu:2~" + partitions);

    assertThat(Diagnoses.brief(diagnoses(TWO, NO_HISTORY), TWO))
        .containsExactly(kind + " slurm-constrain-devices-off");
  }

  @Test
  void onlyWhatStartedBeforeTheFilesChangedIsBlamedOnThat() throws IOException {
    JobId old = SlurmNames.ALL.job("1");
    Map<JobId, Instant> starts =
        Map.of(old, WRITTEN.minusSeconds(1), SlurmNames.ALL.job("2"), WRITTEN.plusSeconds(1));

    assertThat(diagnoses(TWO, new SlurmDiagnoser.SinceLoaded(null, WRITTEN.plusSeconds(1), starts)))
        .filteredOn(it -> !it.cause().equals(Cause.POLICY_NOT_APPLIED))
        .extracting(Diagnosis::cause, Diagnosis::jobs)
        .containsOnly(tuple(Cause.JOB_PREDATES_CONFIG, List.of(old)));
    assertThat(
            Diagnoses.brief(
                diagnoses(
                    TWO, new SlurmDiagnoser.SinceLoaded(null, WRITTEN.minusSeconds(1), Map.of())),
                TWO))
        .containsOnly("hint slurm-restart-needed", "explanation slurm-config-not-loaded");
  }

  @Test
  void soundSettingsAreClaimedOnlyIfEveryFileWasUnderstood() throws IOException {
    assertThat(diagnoses(TWO, NO_HISTORY))
        .map(Diagnosis::cause)
        .containsExactly(Cause.POLICY_NOT_APPLIED);
    change("=yes", "=on");
    assertThat(diagnoses(TWO, NO_HISTORY)).isEmpty();
  }

  @Test
  void withAutoDetectAndMigNoInstanceIsSingledOutAsUnmanaged() throws IOException {
    Inventory mig = Nodes.inventory(2, 0);
    String late = "explanation slurm-gres-incomplete 0/7/0 0/8/0";
    change("Name=gpu File=/dev/nvidia[0-1]", "AutoDetect=nvml");
    assertThat(Diagnoses.brief(diagnoses(mig, NO_HISTORY), mig)).containsExactly(late);

    change("gpu:2", "gpu:1");
    assertThat(Diagnoses.brief(diagnoses(mig, NO_HISTORY), mig))
        .containsExactly("fault slurm-gres-incomplete", late);
  }

  @ParameterizedTest(name = "{0} with {1}")
  @CsvSource({
    ",CGROUP_V2 DETECTED_MIG,''",
    "25.05.0,CGROUP_V2 DETECTED_MIG SHARDS,''",
    "24.11.5,CGROUP_V2,25.05.0",
    "24.11.5,DETECTED_MIG,''",
    "23.11.10,SHARDS,''",
    "23.11.4,SHARDS,23.11.5",
    "23.11.4,MPS,''",
    "23.02.3,CGROUP_V2,23.02.4 25.05.0",
    "22.05.5,DETECTED_MIG,23.02.7 23.02.7",
    "22.05.5,DETECTED_MIG DETECTED_MIG_OUT_OF_ORDER,22.05.6 23.02.7 23.02.7",
    "17.11.0,MPS,17.11.1 19.05.3"
  })
  void aKnownBugIsAHintBeforeItsFixAndWhereItCanOccur(String version, String node, String fixedIn) {
    assertThat(
            KnownBugs.of(
                version,
                Words.split(node, ' ').stream()
                    .map(KnownBugs.Needs::valueOf)
                    .collect(Collectors.toSet())))
        .allMatch(bug -> bug instanceof Diagnosis.Hint && bug.cause().equals(Cause.SLURM_KNOWN_BUG))
        .map(bug -> Words.split(bug.fix().toString(), ' ').get(2))
        .isEqualTo(Words.split(fixedIn, ' '));
  }
}
