package gpuaudit.command.health;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.Drainer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A node's way through a drain. HealthIT has the same under a real Slurm. */
class HealthTest implements Health.Node, Drainer, HealthState {
  private static final Report LEAK = gpus(2).job("ana", "0", opens("0", "1")).report();
  private static final Report IDLE = gpus(2).report();
  private static final Report PROVEN = IDLE.provenIf(true);
  private static final String REASON = "gpu-audit: gpu-leak=1";

  private final Map<Path, String> files = new HashMap<>();
  private final List<String> log = new ArrayList<>();
  private Report report;
  private String reason = "";
  private String acceptAs;
  private boolean canaryPasses;
  private boolean reserved;
  private boolean acts = true;
  private boolean diskIsFull;
  private boolean controllerIsDown;
  private int scans;
  private int questions;

  @Override
  public Optional<Report> scan() {
    scans++;
    return Optional.ofNullable(report);
  }

  @Override
  public Optional<Drainer> drainer() {
    return Optional.of(this);
  }

  @Override
  public String node() {
    return "gpu01";
  }

  @Override
  public State state(Deadline deadline) throws IOException {
    questions++;
    if (controllerIsDown) {
      throw new IOException("sinfo did not answer in time");
    }
    return new State(reason.isEmpty(), !reason.isEmpty(), reason);
  }

  @Override
  public void drain(String why, Deadline deadline) {
    reason = why;
  }

  @Override
  public void resume(Deadline deadline) {
    reason = "";
  }

  @Override
  public String reserve(String user, Deadline deadline) {
    reserved = true;
    return "ours";
  }

  @Override
  public void unreserve(Deadline deadline) {
    reserved = false;
  }

  @Override
  public Hooks hooks() {
    return new Hooks(true, false, List.of(), "");
  }

  @Override
  public boolean prove(String user) {
    log.add("canary of " + user);
    return canaryPasses;
  }

  @Override
  public void acted(String what, String text) {
    log.add(what);
  }

  @Override
  public Optional<String> read(Path file) {
    return Optional.ofNullable(files.get(file)).map(String::strip);
  }

  @Override
  public void write(Path file, String text) throws IOException {
    if (diskIsFull) {
      throw new IOException(file + ": No space left on device");
    }
    files.put(file, text);
  }

  @Override
  public void remove(Path file) {
    files.remove(file);
  }

  /** One check for each report. Returns the last one's answer. */
  private Optional<String> check(Report... reports) {
    Optional<String> answer = Optional.empty();
    for (Report each : reports) {
      report = each;
      HealthConf conf =
          new HealthConf(List.of(Rule.GPU_LEAK, Rule.OUTSIDE_JOB), 2, acceptAs, List.of());
      answer =
          new Health(conf, this, this, acts, Deadline.in(Duration.ofMinutes(1)), log::add).check();
    }
    return answer;
  }

  @Test
  void onlyScansInARowDrain() {
    check(LEAK, IDLE, LEAK, IDLE);
    assertThat(questions).isZero();
    assertThat(files).isEmpty();
    check(LEAK, null, LEAK); // another audit held the lock in between
    assertThat(reason).isEqualTo(REASON);
  }

  @Test
  void aWaivedLeakNeverDrains() {
    Report waived =
        gpus(2)
            .job("ana", "0", opens("0", "1"))
            .report("waivers: {rule: gpu-leak, user: ana, reason: r, expires: 2999-01-01}");
    assertThat(check(waived, waived, waived)).isEmpty();
  }

  @Test
  void theDrainOutlastsTheJobsUntilTheNodeIsProven() {
    assertThat(check(LEAK, LEAK, IDLE, IDLE, IDLE)).contains(REASON);
    assertThat(log).filteredOn(line -> line.contains("stays drained")).hasSize(1);
    assertThat(check(gpus(2).fault(Cause.PBS_DEVICES_OFF).report().provenIf(true)))
        .as("still wrong")
        .isPresent();
    assertThat(reason).isEqualTo(REASON);
    assertThat(check(PROVEN)).isEmpty();
    assertThat(reason).isEmpty();
    assertThat(files).isEmpty();
    assertThat(log).containsSubsequence("drained", "resumed");
  }

  @Test
  void aCanaryBringsAMendedNodeBack() {
    acceptAs = "ana";
    assertThat(check(LEAK, LEAK, LEAK)).isPresent();
    assertThat(log).as("not while it leaks").doesNotContain("canary of ana");
    assertThat(check(IDLE)).isPresent();
    canaryPasses = true;
    assertThat(check(IDLE)).isEmpty();
    assertThat(reason).isEmpty();
  }

  @Test
  void aTrialDoesNotEndTheDrain() throws IOException {
    check(LEAK, LEAK);
    try (Trial trial =
        Trial.begin(this, "ana", this, Deadline.in(Duration.ofMinutes(1)), log::add)
            .orElseThrow()) {
      assertThat(reason).isEmpty();
      assertThat(reserved).isTrue();
      assertThat(check(IDLE)).contains(REASON);
    }
    assertThat(reason).isEqualTo(REASON);
    assertThat(reserved).isFalse();
    assertThat(check(IDLE)).contains(REASON);
  }

  @Test
  void aTrialThatDiedIsClearedUp() {
    check(LEAK, LEAK);
    files.put(TRIAL, "1@0\n" + REASON + "\n");
    reason = "";
    reserved = true;
    assertThat(check(IDLE)).contains(REASON);
    assertThat(reason).isEqualTo(REASON);
    assertThat(reserved).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "bad fan, false",
    "gpu-audit: gpu-leak=1 and the fan, false",
    "NHC: check_gpu_audit: gpu-audit: gpu-leak=1, true"
  })
  void onlyOurOwnDrainIsLiftedForATrial(String given, boolean lifted) {
    assertThat(Trial.isNeeded(new State(false, true, given))).isEqualTo(lifted);
  }

  @Test
  void aDryRunChangesNothing() {
    report = LEAK;
    DryRun dry = new DryRun(this, this, log::add);
    assertThat(
            new Health(
                    new HealthConf(List.of(Rule.GPU_LEAK), 1, null, List.of()),
                    dry,
                    dry,
                    true,
                    Deadline.in(Duration.ofMinutes(1)),
                    log::add)
                .check())
        .contains(REASON);
    assertThat(log).contains("the node would be drained");
    assertThat(reason).isEmpty();
    assertThat(files).isEmpty();
  }

  @Test
  void aPersonsWordStands() {
    check(LEAK, LEAK, IDLE);
    reason = "";
    assertThat(check(IDLE)).isEmpty();
    check(LEAK, LEAK);
    reason = "bad fan";
    check(LEAK, PROVEN);
    assertThat(reason).isEqualTo("bad fan");
    assertThat(files).isEmpty();
  }

  @Test
  void underNhcItOnlyAnswers() {
    acts = false;
    assertThat(check(LEAK, LEAK)).contains(REASON);
    assertThat(reason).isEmpty();
    reason = "NHC: check_fs_free: / is full";
    assertThat(check(IDLE)).as("NHC would resume it").contains(REASON);
    reason = "";
    assertThat(check(IDLE)).as("NHC must not undo a person's resume").isEmpty();
  }

  @Test
  void aFullDiskMakesTheScansAtOnce() {
    diskIsFull = true;
    check(LEAK);
    assertThat(scans).isEqualTo(2);
    assertThat(reason).isEqualTo(REASON);
    assertThat(log).anyMatch(line -> line.contains("No space left on device"));
  }

  @Test
  void aSilentControllerIsLoggedAndTriedAgain() {
    controllerIsDown = true;
    check(LEAK, LEAK);
    assertThat(log).anyMatch(line -> line.endsWith("sinfo did not answer in time"));
    controllerIsDown = false;
    check(LEAK);
    controllerIsDown = true;
    assertThat(check(PROVEN)).contains(REASON);
    controllerIsDown = false;
    assertThat(check(PROVEN)).isEmpty();
    assertThat(reason).isEmpty();
  }
}
