package gpuaudit.audit;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.audit.attribute.Selection;
import gpuaudit.audit.config.ConfigFile;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.evidence.TestPlace;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.time.LocalDate;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What stands after two passes. Each node has three GPUs; ana's job is 1, and bob's is 2. */
class ConfirmationTest {
  private static final String LEAK_1 = "gpu-leak slurm:1";
  private static final String LEAK_2 = "gpu-leak slurm:2";
  private static final double PLENTY = 10;
  private static final double SHORT = 1.5;

  private static TestNode node(TestPlace... jobs) {
    TestNode node = TestNode.gpus(3);
    for (int i = 0; i < jobs.length; i++) {
      node.job(i == 0 ? "ana" : "bob", String.valueOf(i), jobs[i]);
    }
    return node;
  }

  private static TestPlace confined(int gpu) {
    return TestPlace.opens(String.valueOf(gpu));
  }

  private static TestPlace leaking(int gpu) {
    return TestPlace.opens(String.valueOf(gpu), "2");
  }

  private static TestPlace lost() {
    return TestPlace.opens().probe(Probe.Outcome.LOST);
  }

  private static TestNode withLogin(TestNode node) {
    return node.outsider("eve", Origin.SSH_NOT_ADOPTED, TestPlace.opens("2"));
  }

  /** Job 1 has gone, and job 2 has come. */
  private static Judgement afterJob1(TestPlace next) {
    return judged(
        node(confined(0), next).evidence().without(Set.of(TestNode.id(1))), true, Settings.DEFAULT);
  }

  /** Job 1 is running, and its one process ended before its probe. */
  private static TestNode missingJob1() {
    return TestNode.gpus(3)
        .outsider("ana", null, TestPlace.opens())
        .classed(Classification.inJob(Basis.IN_JOB, TestNode.id(1)))
        .passing(1);
  }

  private static Judgement judged(TestNode node) {
    return judged(node.evidence(), true, Settings.DEFAULT);
  }

  private static Judgement judged(Evidence evidence, boolean ran, Settings settings) {
    return Judgement.of(
        new Pass(evidence, Selection.NODE, List.of(), ran), settings, LocalDate.of(2027, 1, 12));
  }

  private static Judgement failed() {
    Problem problem = Pass.unfinished(new IOException("it hung"));
    return judged(
        Evidence.incomplete(ProbeMode.OPEN, Inventory.EMPTY, List.of(problem)),
        false,
        Settings.DEFAULT);
  }

  private static Judgement waivingJob1(TestNode node) throws IOException {
    return judged(
        node.evidence(),
        true,
        ConfigFile.parse(
            "config",
            "waivers: {rule: gpu-leak, job: 'slurm:1', reason: known, expires: 2999-01-01}",
            "node",
            List.of()));
  }

  /** "RULE WHO", or "CAUSE WHO" for a doubt. */
  private static List<String> brief(Judgement settled) {
    return settled.findings().stream()
        .map(
            it ->
                (it.rule() == Rule.UNVERIFIED ? it.cause() : it.rule())
                    + " "
                    + Objects.toString(it.job(), Objects.toString(it.user(), "node")))
        .toList();
  }

  private static Arguments after(String name, TestNode first, TestNode second, String... expected) {
    return after(name, first, judged(second), expected);
  }

  private static Arguments after(
      String name, TestNode first, Judgement second, String... expected) {
    return Arguments.of(Named.of(name, judged(first)), second, List.of(expected));
  }

  static Stream<Arguments> wholePasses() {
    return Stream.of(
        after(
            "a login that only the second pass sees",
            node(leaking(0)),
            withLogin(node(leaking(0))),
            LEAK_1,
            "changed-between-looks eve"),
        after("a leak that lasts", node(leaking(0)), node(leaking(0)), LEAK_1),
        after(
            "one that lasts in a new process",
            node(leaking(0)),
            TestNode.gpus(3)
                .outsider("eve", Origin.CRON, TestPlace.opens())
                .job("ana", "0", leaking(0)),
            LEAK_1),
        after(
            "one of two passes",
            node(leaking(0), leaking(1)),
            node(leaking(0), confined(1)),
            LEAK_1),
        after("the job has ended", node(confined(0), leaking(1)), node(confined(0))),
        after(
            "a job in flux is not judged", node(leaking(0)), node(leaking(0), leaking(1)), LEAK_1),
        after("a doubt that passes", node(lost()), node(confined(0))),
        after("a doubt that lasts", node(lost()), node(lost()), "probe-lost slurm:1"),
        after(
            "a doubt, and then a leak",
            node(lost()),
            node(leaking(0)),
            "changed-between-looks slurm:1"),
        after(
            "a leak of another GPU",
            node(leaking(0)),
            node(TestPlace.opens("0", "1")),
            "changed-between-looks slurm:1"),
        after(
            "a leak that can't be checked",
            node(leaking(0), leaking(1)),
            node(lost(), confined(1)),
            "probe-lost slurm:1",
            "not-confirmed slurm:1"),
        after(
            "a leak that can't be checked, in a job that was in doubt anyway",
            TestNode.gpus(3).job("ana", "0", leaking(0), lost().step(0)),
            node(lost()),
            "probe-lost slurm:1",
            "not-confirmed slurm:1"),
        after(
            "the scheduler stops answering",
            node(leaking(0)),
            node().problem(Cause.SCHEDULER_FAILED),
            "scheduler-failed node",
            "not-confirmed slurm:1"),
        after(
            "an old doubt about the node clouds nothing",
            node().problem(Cause.BAD_RECORD).job("ana", "0", leaking(0)),
            node().problem(Cause.BAD_RECORD).job("ana", "0", confined(0)),
            "bad-record node"),
        after("a login that lasts", withLogin(node()), withLogin(node()), "outside-job eve"),
        after("a login that has ended", withLogin(node()), node()),
        after(
            "the pass fails",
            withLogin(node(leaking(0))),
            failed(),
            "not-confirmed slurm:1",
            "not-confirmed eve",
            "scan-failed node"));
  }

  static Stream<Arguments> jobsThatComeAndGo() {
    return Stream.of(
        after(
            "one job leaks and ends, and the next leaks too",
            node(leaking(0)),
            afterJob1(leaking(1)),
            "changed-between-looks slurm:2"),
        after(
            "one job leaks and ends, and the next is sound",
            node(leaking(0)),
            afterJob1(confined(1))),
        after(
            "a job that was sound a moment ago is not starting",
            node(lost(), confined(1)),
            node(confined(0), leaking(1)),
            "changed-between-looks slurm:2"),
        after(
            "but a new step of it is",
            node(lost(), confined(1)),
            TestNode.gpus(3)
                .job("ana", "0", confined(0))
                .job("bob", "1", confined(1), leaking(1).step(0))),
        after("so is a new job", node(lost()), node(confined(0), leaking(1))),
        after(
            "a new doubt about a job that was verified",
            node(lost(), confined(1)),
            node(confined(0), lost())),
        after("a job that ends before its probe", missingJob1(), node()),
        after(
            "a job whose processes always do",
            missingJob1(),
            missingJob1(),
            "state-unknown slurm:1"),
        after(
            "one that is caught in the end",
            missingJob1(),
            node(leaking(0)),
            "changed-between-looks slurm:1"),
        after(
            "one that was caught at first",
            node(leaking(0)),
            missingJob1(),
            "not-confirmed slurm:1"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"wholePasses", "jobsThatComeAndGo"})
  void aWholeSecondPass(Judgement first, Judgement second, List<String> expected) {
    Confirmation confirmation = Confirmation.plan(first, PLENTY).orElseThrow();

    assertThat(confirmation.coversTheNode()).isTrue();
    assertThat(brief(confirmation.settle(second))).containsExactlyInAnyOrderElementsOf(expected);
  }

  static Stream<Arguments> partialPasses() {
    return Stream.of(
        after("a leak that lasts", node(leaking(0), confined(1)), node(leaking(0)), LEAK_1),
        after(
            "it clears no job",
            node(leaking(0), confined(1)),
            node(confined(0)),
            "not-confirmed slurm:1"),
        after(
            "a doubt about a skipped job stays",
            node(leaking(0), lost()),
            node(leaking(0)),
            LEAK_1,
            "probe-lost slurm:2"),
        after("the job has ended", node(leaking(0), confined(1)), node()),
        after(
            "it has ended, and a new one leaks",
            node(leaking(0), confined(1)),
            judged(
                node(confined(0), confined(1))
                    .job("eve", "0", leaking(0))
                    .evidence()
                    .without(Set.of(TestNode.id(1), TestNode.id(2))),
                true,
                Settings.DEFAULT),
            "changed-between-looks slurm:3"),
        after(
            "the job may only be hidden",
            node(leaking(0), confined(1)),
            node().problem(Cause.SCHEDULER_FAILED),
            "not-confirmed slurm:1"),
        after("a login that has ended", withLogin(node(confined(0))), node()),
        after(
            "the pass fails",
            withLogin(node(leaking(0), confined(1))),
            failed(),
            "not-confirmed slurm:1",
            "not-confirmed eve"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("partialPasses")
  void aSecondPassOverSomeJobs(Judgement first, Judgement second, List<String> expected) {
    Confirmation confirmation = Confirmation.plan(first, SHORT).orElseThrow();

    assertThat(confirmation.coversTheNode()).isFalse();
    assertThat(brief(confirmation.settle(second))).containsExactlyInAnyOrderElementsOf(expected);
  }

  @Test
  void anotherProcessDoesNotConfirmALogin() {
    Judgement settled =
        Confirmation.plan(judged(withLogin(node())), PLENTY)
            .orElseThrow()
            .settle(judged(withLogin(node(confined(0)))));

    assertThat(settled.findings()).noneMatch(it -> it.rule() == Rule.OUTSIDE_JOB);
  }

  @Test
  void noSecondPassWhereNoneWouldHelp() throws IOException {
    assertThat(Confirmation.plan(judged(node(confined(0))), PLENTY)).as("clean").isEmpty();
    assertThat(Confirmation.plan(judged(node().fault(Cause.SLURM_TASK_CGROUP_OFF)), PLENTY))
        .as("only settings")
        .isEmpty();
    assertThat(Confirmation.plan(waivingJob1(node(leaking(0))), PLENTY)).as("waived").isEmpty();
    assertThat(Confirmation.plan(judged(node(lost())), 0.5)).as("a doubt, and no time").isEmpty();
    assertThat(Confirmation.plan(judged(node(leaking(0))), 0.5))
        .as("a leak, and no time")
        .isPresent();
  }

  @Test
  void everyJobWithAFindingIsAskedAboutAfresh() {
    assertThat(
            Confirmation.plan(judged(node(leaking(0), lost(), confined(2))), PLENTY)
                .orElseThrow()
                .doubted())
        .containsExactlyInAnyOrder(TestNode.id(1), TestNode.id(2));
  }

  /** Without the job, a process on its GPU would seem to be on nobody's. */
  @Test
  void inShortTimeTheJobThatAnOutsiderExposesIsLookedAtAgain() {
    Judgement first =
        judged(
            node(confined(0), confined(1))
                .outsider("eve", Origin.CRON, TestPlace.opens().holds("/dev/nvidia0")));

    Confirmation confirmation = Confirmation.plan(first, SHORT).orElseThrow();

    assertThat(confirmation.doubted()).containsExactly(TestNode.id(1));
    assertThat(confirmation.skipped()).containsExactly(101);
  }

  @Test
  void inShortTimeSixteenJobsAreCheckedAndTheRestStayInDoubt() {
    TestNode all = TestNode.gpus(3);
    TestNode some = TestNode.gpus(3);
    for (int i = 0; i < 20; i++) {
      Stream.of(all, some)
          .limit(i < 16 ? 2 : 1)
          .forEach(node -> node.job("ana", "", TestPlace.opens("2")));
    }
    Confirmation confirmation = Confirmation.plan(judged(all), SHORT).orElseThrow();

    assertThat(confirmation.doubted()).hasSize(16);
    assertThat(confirmation.skipped()).containsExactlyInAnyOrder(116, 117, 118, 119);
    assertThat(brief(confirmation.settle(judged(some))))
        .hasSize(20)
        .filteredOn(it -> it.startsWith("not-confirmed"))
        .hasSize(4);
  }

  @Test
  void aJobThatEndedOrIsInFluxIsCountedAsPassing() {
    Judgement flux =
        Confirmation.plan(judged(node(leaking(0))), PLENTY)
            .orElseThrow()
            .settle(judged(node(leaking(0), leaking(1))));
    Judgement ended =
        Confirmation.plan(judged(node(leaking(0), confined(1))), SHORT)
            .orElseThrow()
            .settle(judged(node()));

    assertThat(flux.judge().evidence().passing()).containsExactly(TestNode.id(2));
    assertThat(flux.judge().evidence().jobs()).map(Job::id).containsExactly(TestNode.id(1));
    assertThat(ended.judge().evidence().passing()).containsExactly(TestNode.id(1));
    assertThat(ended.judge().evidence().jobs()).map(Job::id).containsExactly(TestNode.id(2));
  }

  @Test
  void aWaivedFindingNeedsNoProofAndNeverBecomesADoubt() throws IOException {
    Judgement first = waivingJob1(node(leaking(0), TestPlace.opens("1", "2")));
    Confirmation partial = Confirmation.plan(first, SHORT).orElseThrow();
    // Job 1 was skipped, so the second pass has nothing against it.
    assertThat(partial.skipped()).containsExactly(100);
    assertThat(brief(partial.settle(waivingJob1(node(confined(0), leaking(1))))))
        .containsExactlyInAnyOrder(LEAK_1, LEAK_2);

    assertThat(brief(Confirmation.plan(first, PLENTY).orElseThrow().settle(failed())))
        .containsExactlyInAnyOrder(LEAK_1, "not-confirmed slurm:2", "scan-failed node");
  }
}
