package gpuaudit.command.health;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.TestCase;
import gpuaudit.model.settings.Settings;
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

/** A node's way through a drain. HealthIT has the same under a real Slurm. */
class HealthTest implements Health.Node, Drainer, HealthState {
  private static final Report LEAK = gpus(2).job("ana", "0", opens("0", "1")).report();
  private static final Report IDLE = gpus(2).report();
  private static final String REASON = "gpu-audit: gpu-leak=1";

  private final Map<Path, String> files = new HashMap<>();
  private final List<String> log = new ArrayList<>();
  private Report report;
  private String reason = "";
  private String settings = "old";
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
  public Optional<String> loadedSettings() {
    return Optional.ofNullable(settings);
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
      HealthConf conf = new HealthConf(List.of(Rule.GPU_LEAK, Rule.OUTSIDE_JOB), 2);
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
  void theDrainOutlastsTheJobsUntilChangedSettingsAreLoaded() {
    assertThat(check(LEAK, LEAK, IDLE, IDLE, IDLE)).contains(REASON);
    assertThat(log).filteredOn(line -> line.contains("stays drained")).hasSize(1);
    settings = null;
    assertThat(check(IDLE)).as("changed, and not loaded").contains(REASON);
    settings = "new";
    assertThat(check(gpus(2).fault(Cause.PBS_DEVICES_OFF).report())).as("still wrong").isPresent();
    assertThat(reason).isEqualTo(REASON);
    assertThat(check(IDLE)).isEmpty();
    assertThat(reason).isEmpty();
    assertThat(files).isEmpty();
  }

  @Test
  void aFixWhileTheOldJobStillLeaksCounts() {
    check(LEAK, LEAK);
    settings = "new";
    assertThat(check(LEAK)).isPresent();
    assertThat(check(IDLE)).isEmpty();
  }

  @Test
  void whatAnIdleNodeShowsNeedsNoOtherProof() {
    Report login = gpus(2).outsider("bo", Origin.SSH_NOT_ADOPTED, opens("0")).report();
    assertThat(check(login, login)).contains("gpu-audit: outside-job=1");
    assertThat(check(IDLE)).isEmpty();
    assertThat(reason).isEmpty();
  }

  @Test
  void onlyAnAcceptanceTestThatPassesIsProof() throws IOException {
    TestCase passed = new TestCase("one-gpu", TestCase.Result.PASSED, null, "", List.of());
    check(LEAK, LEAK);
    Health.accepted(
        gpus(2).problem(Cause.NODE_UNAVAILABLE).report("gpu01", Settings.DEFAULT, passed), this);
    assertThat(check(IDLE)).isPresent();
    Health.accepted(gpus(2).report("gpu01", Settings.DEFAULT, passed), this);
    assertThat(check(IDLE)).isEmpty();
  }

  @Test
  void aPersonsWordStands() {
    check(LEAK, LEAK, IDLE);
    reason = "";
    assertThat(check(IDLE)).isEmpty();
    check(LEAK, LEAK);
    reason = "bad fan";
    settings = "new";
    check(LEAK, IDLE);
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
    settings = "new";
    controllerIsDown = true;
    assertThat(check(IDLE)).contains(REASON);
    controllerIsDown = false;
    assertThat(check(IDLE)).isEmpty();
    assertThat(reason).isEmpty();
  }
}
