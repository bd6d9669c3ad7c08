package gpuaudit.audit.attribute;

import static gpuaudit.audit.attribute.TestSnapshot.ANA;
import static gpuaudit.audit.attribute.TestSnapshot.BO;
import static gpuaudit.audit.attribute.TestSnapshot.JOB;
import static gpuaudit.audit.attribute.TestSnapshot.LOGIN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Probed;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProbePlanTest {
  /** Job 7 has pids 50 and 51 and root's 52. Pid 100 is a login, and 101 a service of bo's. */
  private static TestSnapshot node() {
    return new TestSnapshot()
        .child(50, 51, "step", ANA, JOB + "/step_0")
        .child(1, 52, "sshd", 0, JOB + "/extern")
        .job()
        .process(ANA, LOGIN)
        .child(1, 101, "notebook", BO, "/system.slice/n.service");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      value = {
        "7|slurm:7|51 50|",
        "slurm:7|slurm:7|51 50|",
        "51|slurm:7|51 50|",
        "100||100|",
        "pid:101||101|",
        "pid:1||1|",
        "pid:52|cgroup:/slurm/job_7/extern|52|",
        "/sys/fs/cgroup/slurm/job_7/step_0|cgroup:/slurm/job_7/step_0|51|",
        "cgroup:/user.slice|cgroup:/user.slice|100|",
        "/empty|cgroup:/empty||",
        "/nowhere|||not-found",
        "slurm:8|||not-found",
        "999|||not-found"
      })
  void aTargetSelectsItsJobsAndPlaces(String target, String job, String pids, String problem) {
    Attribution attribution = node().attribution(Scope.of(target));
    ProbePlan plan = ProbePlan.of(attribution);

    assertThat(attribution.selection().jobs()).map(JobId::toString).isEqualTo(words(job));
    assertThat(plan.places())
        .flatMap(Place::pids)
        .map(String::valueOf)
        .containsExactlyInAnyOrderElementsOf(words(pids));
    assertThat(
            attribution
                .evidence(
                    ProbeMode.NONE,
                    plan,
                    new Probed(List.of(), List.of(), new OpenNodes(Map.of(), null)),
                    Map.of(),
                    null)
                .problems())
        .map(Problem::cause)
        .map(Cause::id)
        .isEqualTo(words(problem));
  }

  private static List<String> words(String text) {
    return text == null ? List.of() : Words.split(text, ' ');
  }

  @Test
  void onlyThoseWhoAnswerForTheirReachAreProbedUnlessEveryoneIsAskedFor() {
    assertThat(ProbePlan.of(node().attribution(Scope.NODE)).places())
        .flatMap(Place::pids)
        .containsExactlyInAnyOrder(50, 51, 100);
    assertThat(ProbePlan.of(node().attribution(Scope.EVERYONE)).places())
        .flatMap(Place::pids)
        .containsExactlyInAnyOrder(1, 50, 51, 100, 101);
  }

  @Test
  void aJobWithEndlessCgroupsCostsOnlyItself() {
    TestSnapshot node = new TestSnapshot().process(BO, "/login");
    IntStream.range(0, 1030).forEach(i -> node.child(1, 1000 + i, "flood", ANA, JOB + "/" + i));
    ProbePlan plan =
        ProbePlan.of(
            node.child(1, 999, "deep", ANA, JOB + "/d".repeat(40)).job().attribution(Scope.NODE));

    assertThat(plan.places().subList(0, 2)).flatMap(Place::pids).contains(100);
    assertThat(plan.places())
        .hasSizeLessThanOrEqualTo(1025)
        .flatMap(Place::pids)
        .doesNotContain(999);
    assertThat(plan.problems())
        .extracting(Problem::cause, Problem::job)
        .containsExactly(tuple(Cause.TOO_MANY_PLACES, JobId.parse("slurm:7")));
  }
}
