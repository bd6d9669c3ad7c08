package gpuaudit.audit.reach;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestPlace.opens;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.audit.rules.Judge;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.TestNode;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jgrapht.Graph;
import org.jheaps.Heap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class InferenceTest {

  static Stream<Arguments> confined() {
    return Stream.of(
        arguments("a sure map is never corrected", gpus(2).job("ana", "0", opens("1")), "[0]"),
        arguments("a map that fits stays", gpus(2).job("ana", "0", opens("0")).inferred(), "[0]"),
        arguments(
            "confined jobs that the map has swapped",
            gpus(2).job("ana", "0", opens("1")).inferred().job("bo", "1", opens("0")).inferred(),
            "[1] [0]"),
        arguments(
            "only the count is known",
            gpus(3).job("ana", "", opens("1", "2")).counted(2),
            "[1, 2]"),
        arguments(
            "it reaches fewer than it has",
            gpus(3).job("ana", "0 1", opens("2")).inferred(),
            "[0, 2]"),
        arguments(
            "it reaches what is surely another's",
            gpus(2).job("ana", "0", opens("1")).inferred().job("bo", "1", opens("1")),
            "[0] [1]"),
        arguments(
            "two confined jobs reach one GPU",
            gpus(3).job("ana", "0", opens("2")).inferred().job("bo", "1", opens("2")).inferred(),
            "[0] [1]"),
        arguments(
            "two jobs with shards reach one GPU",
            gpus(2)
                .job("ana", "0", opens("1"))
                .inferred()
                .sharing()
                .job("bo", "0", opens("1"))
                .inferred()
                .sharing(),
            "[1] [1]"),
        arguments(
            "a GPU is in doubt",
            gpus(3).job("ana", "0", opens("1").gets(Errno.of(12), "/dev/nvidia2")).inferred(),
            "[0]"));
  }

  static Stream<Arguments> leaking() {
    return Stream.of(
        arguments(
            "it leaks, and reaches what the map says",
            gpus(2).job("ana", "1", opens("0", "1")).inferred(),
            "[1]"),
        arguments(
            "a tie goes by inventory order",
            gpus(3).job("ana", "0", opens("1", "2")).inferred(),
            "[1]"),
        arguments(
            "the GPU with the fewest rivals",
            gpus(4)
                .job("ana", "0", opens("1", "2"))
                .inferred()
                .job("bo", "0", opens("1", "3"))
                .inferred(),
            "[2] [3]"),
        arguments(
            "two leaking jobs with the same reach",
            gpus(4)
                .job("ana", "0", opens("2", "3"))
                .inferred()
                .job("bo", "1", opens("2", "3"))
                .inferred(),
            "[2] [3]"),
        arguments(
            "a job with two slots",
            gpus(5)
                .job("ana", "0 1", opens("2", "3", "4"))
                .inferred()
                .job("bo", "1", opens("2", "3"))
                .inferred(),
            "[2, 4] [3]"),
        arguments(
            "the first job gives way",
            gpus(4)
                .job("ana", "0", opens("1", "2"))
                .inferred()
                .job("bo", "0", opens("1", "3"))
                .inferred()
                .job("cy", "3", opens("2", "3")),
            "[2] [1] [3]"),
        arguments(
            "a GPU that the map gives to another leaking job",
            gpus(3)
                .job("ana", "0", opens("1", "2"))
                .inferred()
                .job("bo", "1", opens("1", "2"))
                .inferred(),
            "[2] [1]"),
        arguments(
            "too few GPUs to go round",
            gpus(3)
                .job("ana", "0", opens("1", "2"))
                .inferred()
                .job("bo", "1", opens("1"))
                .job("cy", "2", opens("2")),
            "[1] [1] [2]"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"confined", "leaking"})
  void eachJobIsTakenToOwn(String name, TestNode node, String expected) {
    assertThat(
            new NodeReach(node.evidence())
                .jobs().stream()
                    .map(job -> job.given().stream().map(Gpu::label).toList().toString())
                    .collect(Collectors.joining(" ")))
        .isEqualTo(expected);
  }

  @Test
  void aFullNodeOfLeakingJobsGetsAGpuEach() {
    String[] upperHalf = IntStream.range(28, 56).mapToObj(String::valueOf).toArray(String[]::new);
    TestNode node = gpus(56);
    IntStream.range(0, 28)
        .forEach(gpu -> node.job("ana", String.valueOf(gpu), opens(upperHalf)).inferred());

    assertThat(new NodeReach(node.evidence()).jobs())
        .flatMap(JobReach::given)
        .map(Gpu::label)
        .containsExactly(upperHalf);
  }

  @Test
  void theAllocationSaysHowSureItIs() {
    TestNode node =
        gpus(2).job("ana", "0", opens("1")).inferred().job("bo", "", opens()).counted(1);

    assertThat(new NodeReach(node.evidence()).jobs())
        .map(JobReach::allocationInWords)
        .containsExactly("GPU 1 (inferred)", "1 GPU (the scheduler does not say which)");
  }

  /** Loading JGraphT would slow every scan of a healthy node. */
  @ParameterizedTest
  @CsvSource({"0,false", "1 2,true"})
  void onlyALeakLoadsJGraphT(String opened, boolean loads) throws Exception {
    Set<String> loaded = new HashSet<>();
    List<URL> path = new ArrayList<>();
    for (Class<?> type : List.of(Judge.class, InferenceTest.class, Graph.class, Heap.class)) {
      path.add(type.getProtectionDomain().getCodeSource().getLocation());
    }
    try (URLClassLoader fresh =
        new URLClassLoader(path.toArray(URL[]::new), null) {
          @Override
          protected Class<?> findClass(String name) throws ClassNotFoundException {
            loaded.add(name);
            return super.findClass(name);
          }
        }) {
      fresh.loadClass(Judging.class.getName()).getConstructor(String.class).newInstance(opened);
    }

    assertThat(loaded.stream().anyMatch(name -> name.startsWith("org.jgrapht."))).isEqualTo(loads);
  }

  /** Judges a node, in whichever class loader it is made. */
  public static final class Judging {
    public Judging(String opened) {
      gpus(3).job("ana", "0", opens(opened.split(" "))).inferred().report();
    }
  }
}
