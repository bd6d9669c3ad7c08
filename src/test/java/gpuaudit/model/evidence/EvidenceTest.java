package gpuaudit.model.evidence;

import static gpuaudit.model.evidence.TestNode.cap;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.id;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.Nodes;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class EvidenceTest {

  @ParameterizedTest
  @CsvSource({
    "slurm:42,42,true",
    "slurm:42,slurm:42,true",
    "slurm:42,4,false",
    "slurm:42,pbs:42,false",
    "cgroup:/a:b,/a:b,true"
  })
  void aJobAnswersToItsIdWithOrWithoutItsScheduler(String id, String typed, boolean answers) {
    assertThat(JobId.parse(id).answersTo(typed)).isEqualTo(answers);
  }

  @Test
  void aBareCgroupIsNotCalledAJob() {
    assertThat(Job.of(JobId.ofCgroup("/a"), "ana").title()).isEqualTo("cgroup /a (ana)");
  }

  @Test
  void aCardCoversItsPartsButNotTheOtherWayRound() {
    GpuId card = GpuId.ofCard("0000:10:00.0");
    GpuId part = GpuId.ofPartition("0000:10:00.0", 1);

    assertThat(GpuId.parse("0000:10:00.0/p1")).isEqualTo(part);
    assertThat(card.covers(part)).isTrue();
    assertThat(part.covers(card)).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "3,ESRCH",
    "4,EINTR",
    "7,E2BIG",
    "11,EAGAIN",
    "30,EROFS",
    "36,ENAMETOOLONG",
    "38,ENOSYS",
    "95,EOPNOTSUPP",
    "110,ETIMEDOUT",
    "77,errno 77"
  })
  void anErrnoHasItsName(int number, String name) {
    assertThat(Errno.of(number)).hasToString(name);
  }

  @ParameterizedTest
  @CsvSource({"/a/b,/a,true", "/a,/a,true", "/ab,/a,false", "/a,/,true", ",/,false"})
  void aCgroupIsWithinOnlyItsAncestors(String path, String top, boolean within) {
    assertThat(Cgroups.within(path, top)).isEqualTo(within);
  }

  @ParameterizedTest
  @CsvSource({"/,/", "/a/b,/ /a /a/b", "/../a,/.. /../a"})
  void theLevelsOfACgroupLeadDownToIt(String path, String levels) {
    assertThat(Cgroups.levels(path)).containsExactly(levels.split(" "));
  }

  static Stream<Arguments> grants() {
    return Stream.of(
        arguments("the card", List.of("/dev/nvidia0"), List.of("0/7/0", "0/8/0")),
        arguments("a GPU instance", List.of("/dev/nvidia0", cap(75)), List.of("0/8/0")),
        arguments(
            "a compute instance", List.of("/dev/nvidia0", cap(75), cap(67)), List.of("0/7/0")),
        arguments("a stale capability", List.of("/dev/nvidia0", cap(9)), List.of()));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("grants")
  void theNarrowestNodeSaysWhatIsGranted(String name, List<String> nodes, List<String> labels) {
    assertThat(mig().evidence().inventory().grantedBy(nodes)).map(Gpu::label).isEqualTo(labels);
  }

  @Test
  void manyInstancesAreCountedByCard() {
    assertThat(Gpu.describe(Nodes.inventory(3, 0, 1).gpus()))
        .isEqualTo("6 MIG instances on GPUs 0 and 1");
  }

  @Test
  void aJobThatIsLeftOutTakesItsPlacesAndProblemsWithIt() {
    Evidence rest =
        gpus(2)
            .problem(Cause.HOLDERS_UNKNOWN)
            .job("ana", "0", opens("0"))
            .problem(Cause.BAD_RECORD)
            .job("bo", "1", opens("1"))
            .evidence()
            .without(Set.of(id(1)));

    assertThat(rest.jobs()).map(Job::id).containsExactly(id(2));
    assertThat(rest.passing()).containsExactly(id(1));
    assertThat(rest.observations()).map(seen -> seen.place().job()).containsExactly(id(2));
    assertThat(rest.problems()).map(Problem::cause).containsExactly(Cause.HOLDERS_UNKNOWN);
  }
}
