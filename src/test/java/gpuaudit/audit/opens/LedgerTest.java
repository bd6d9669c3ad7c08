package gpuaudit.audit.opens;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.Proof;
import gpuaudit.audit.Scan;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.audit.reach.Decision;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.Report;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.Proc;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Attempts between two audits of a recorded node. OpensIT has them from the real kernel. */
class LedgerTest {
  private static final String SOUND = "slurm-v2-healthy";
  private static final String LEAKING = "slurm-v2-constrain-devices-off";
  private static final long STRANGER = 4002;

  private final List<Ruling> rulings = new ArrayList<>();
  private Host host;
  private Ledger ledger;
  private Report first;

  private void watch(String fixture) throws IOException {
    host = BundleFile.read(Path.of("src/test/fixtures", fixture)).host();
    ledger = new Ledger(host, rulings::add);
    first = audit();
  }

  private Report audit() {
    Scan.Request request =
        new Scan.Request(Scope.NODE, ProbeMode.OPEN, Settings.DEFAULT, Scan.Detail.VERDICTS);
    return Scan.run(
            host,
            request,
            new Scan.Earlier(new AnswerCache(host.now()), Set.of(), ledger, Proof.NONE),
            Deadline.in(Duration.ofMinutes(1)))
        .report();
  }

  private Proc ofJob(int position) throws IOException {
    int pid =
        first.evidence().observations().stream()
            .map(Observation::place)
            .filter(place -> first.jobs().get(position).id().equals(place.job()))
            .findFirst()
            .orElseThrow()
            .pids()
            .get(0);
    return host.processes(Set.of(), Deadline.in(Duration.ofMinutes(1))).find(pid).orElseThrow();
  }

  private String nodeOfJob(int position) {
    return first
        .evidence()
        .inventory()
        .withIds(first.jobs().get(position).given())
        .get(0)
        .ownNode();
  }

  private static Proc gone(int pid, long uid, String cgroup) {
    return new Proc(
        pid,
        pid,
        0,
        0,
        "sh",
        0,
        uid,
        uid == 0,
        new Credentials(uid, uid, List.of()),
        cgroup == null ? Map.of() : Map.of("", cgroup));
  }

  private Optional<Ledger.Urgency> attempt(Proc process, String node) {
    return ledger.add(
        new OpenAttempt(
            process, process.startTicks() > 0, node, host.now(), host.now(), 1, Decision.UNKNOWN));
  }

  private List<Ruling.Kind> kinds() {
    return rulings.stream().map(Ruling::kind).toList();
  }

  @Test
  void aJobsOwnOpensAndItsRefusalsNeedNoAudit() throws IOException {
    watch(SOUND);
    for (String node : List.of(nodeOfJob(0), nodeOfJob(1), nodeOfJob(1), "/dev/nvidiactl")) {
      assertThat(attempt(ofJob(0), node)).contains(Ledger.Urgency.NEVER);
    }
    assertThat(ledger.hasUnrecorded()).isFalse();
    assertThat(audit().findings()).isEmpty();
    assertThat(kinds())
        .containsExactly(
            Ruling.Kind.OWN, Ruling.Kind.REFUSED, Ruling.Kind.REFUSED, Ruling.Kind.HARMLESS);
  }

  @Test
  void anOpenOfAnothersGpuIsAFindingOnceItIsClosed() throws IOException {
    watch(LEAKING);
    assertThat(attempt(ofJob(1), nodeOfJob(0))).contains(Ledger.Urgency.NOW);
    attempt(ofJob(1), nodeOfJob(0));
    assertThat(ledger.hasUnrecorded()).isTrue();
    assertThat(audit().findings()).map(Finding::rule).contains(Rule.FOREIGN_HOLDER);
    assertThat(rulings)
        .singleElement()
        .extracting(Ruling::kind, it -> it.attempt().count())
        .containsExactly(Ruling.Kind.INTRUSION, 2L);
    assertThat(attempt(ofJob(1), nodeOfJob(0)))
        .as("a known intruder")
        .contains(Ledger.Urgency.SOON);
  }

  @Test
  void aStrangerWhoHasGoneIsJudgedByTheCgroup() throws IOException {
    watch(SOUND);
    assertThat(attempt(gone(9000, STRANGER, "/"), nodeOfJob(0))).contains(Ledger.Urgency.NOW);
    assertThat(audit().findings()).map(Finding::rule).containsExactly(Rule.FOREIGN_HOLDER);
    assertThat(kinds()).containsExactly(Ruling.Kind.INTRUSION);
  }

  @Test
  void theSameOpenByRootIsHarmless() throws IOException {
    watch(SOUND);
    attempt(gone(9000, 0, "/"), nodeOfJob(0));
    assertThat(audit().findings()).isEmpty();
    assertThat(kinds()).containsExactly(Ruling.Kind.HARMLESS);
  }

  @Test
  void whereTheCgroupHasGoneTooTheOutcomeIsUnknown() throws IOException {
    watch(SOUND);
    attempt(gone(9000, STRANGER, null), nodeOfJob(0));
    assertThat(audit().findings()).isEmpty();
    assertThat(kinds()).containsExactly(Ruling.Kind.UNKNOWN);
  }

  @Test
  void aFloodOfProcessesIsCountedWithoutTheirPids() throws IOException {
    watch(SOUND);
    IntStream.range(0, 6000).forEach(i -> attempt(gone(9000 + i, STRANGER, null), nodeOfJob(0)));
    audit();
    assertThat(rulings).hasSizeLessThan(5000);
    assertThat(rulings.stream().mapToLong(it -> it.attempt().count()).sum()).isEqualTo(6000);
  }

  @ParameterizedTest
  @CsvSource({"-60, false", "60, true"})
  void aLeftOverProcessIntrudesOnlyOnceItsJobIsKnownToHaveEnded(int seconds, boolean intrudes)
      throws IOException {
    watch("slurm-v1-left-over-holder");
    Holder holder =
        first.evidence().holders().stream()
            .filter(it -> it.origin() == Origin.LEFT_OVER)
            .findFirst()
            .orElseThrow();
    Proc process =
        host.processes(Set.of(), Deadline.in(Duration.ofMinutes(1)))
            .find(holder.pid())
            .orElseThrow();
    Instant when = host.now().plusSeconds(seconds);
    ledger.add(
        new OpenAttempt(process, true, holder.nodes().get(0), when, when, 1, Decision.ALLOW));
    audit();
    assertThat(kinds())
        .singleElement()
        .matches(kind -> (kind == Ruling.Kind.INTRUSION) == intrudes);
  }
}
