package gpuaudit.scheduler.kubernetes;

import static gpuaudit.scheduler.kubernetes.PodNode.UUID0;
import static gpuaudit.scheduler.kubernetes.PodNode.row;
import static gpuaudit.scheduler.kubernetes.PodsTest.CLAIM;
import static gpuaudit.scheduler.kubernetes.PodsTest.DRIVER;
import static gpuaudit.scheduler.kubernetes.PodsTest.dra;

import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Pods that are starting or ending, and those that only look so. */
class PassingPodsTest {
  @TempDir Path root;
  @TempDir Path out;

  static Stream<Arguments> passing() {
    return Stream.of(
        row(
            "deleted by force",
            "new=0; (old)",
            node ->
                node.admitted(5, "new")
                    .pod("t/old")
                    .passed(0)
                    .and()
                    .pod("t/new")
                    .aged(4)
                    .booked(UUID0)
                    .passed(0)),
        row(
            "the same under an older kubelet, by variable",
            "new=0; (old)",
            node ->
                node.checkpointAged(5)
                    .pod("t/old")
                    .sees(UUID0)
                    .opens(0)
                    .and()
                    .pod("t/new")
                    .aged(4)
                    .booked(UUID0)
                    .opens(0)),
        row(
            "its claim's card is claimed again",
            "new=0; (old)",
            node ->
                dra(node)
                    .claim(DRIVER, CLAIM + "a", "old")
                    .claim(DRIVER, CLAIM + "b", "new")
                    .admitted(5, "new")
                    .pod("t/old")
                    .passed(0)
                    .and()
                    .pod("t/new")
                    .aged(4)
                    .passed(0)),
        row(
            "its claim has gone first",
            "(old)",
            node ->
                dra(node)
                    .claim(DRIVER, CLAIM + "c", "other")
                    .admitted(700, "old")
                    .pod("t/old")
                    .passed(0)),
        row(
            "past its grace time, on a busy node",
            "new=0; old=; gpu-leak pod-outlived-allocation old",
            node ->
                node.admitted(1, "new")
                    .pod("t/old")
                    .passed(0)
                    .and()
                    .pod("t/new")
                    .aged(120)
                    .booked(UUID0)
                    .passed(0)),
        row(
            "within a grace time of its own",
            "new=0; (old)",
            node -> {
              node.admitted(121, "new").pod("t/new").aged(120).booked(UUID0).passed(0);
              node.pod("t/old")
                  .passed(0)
                  .spec
                  .withObject("/annotations")
                  .put("io.kubernetes.pod.terminationGracePeriod", "300");
            }));
  }

  static Stream<Arguments> notPassing() {
    return Stream.of(
        row(
            "a live pod that names a GPU itself",
            "new=0; sly=; gpu-leak visible-devices-variable sly",
            node ->
                node.admitted(5, "new", "sly")
                    .pod("t/sly")
                    .sees(UUID0)
                    .opens(0)
                    .and()
                    .pod("t/new")
                    .aged(4)
                    .booked(UUID0)
                    .opens(0)),
        row(
            "the same under an older kubelet, with an older owner",
            "owner=0; sly=; gpu-leak visible-devices-variable sly",
            node ->
                node.checkpointAged(1)
                    .pod("t/sly")
                    .aged(9)
                    .sees(UUID0)
                    .opens(0)
                    .and()
                    .pod("t/owner")
                    .booked(UUID0)
                    .opens(0)),
        row(
            "a live pod whose variable got it every node, beside a new claim",
            "sly=; gpu-leak visible-devices-variable sly",
            node ->
                dra(node)
                    .claim(DRIVER, CLAIM + "c", "other")
                    .admitted(5, "sly")
                    .pod("t/sly")
                    .sees("all")
                    .passed(0, 1)),
        row(
            "the same with one GPU",
            "sly=; gpu-leak visible-devices-variable sly",
            node ->
                dra(node)
                    .claim(DRIVER, CLAIM + "c", "other")
                    .admitted(5, "sly")
                    .pod("t/sly")
                    .sees(UUID0)
                    .passed(0)),
        row(
            "being set up",
            "(a)",
            node -> node.pod("t/a").runs("runc:[2:INIT]").underRunc().aged(1).opens(0, 1)),
        row(
            "a sandbox that waits to be started",
            "(a/POD)",
            node -> node.pod("t/a").sandbox().runs("runc:[2:INIT]").aged(1)),
        row(
            "a sandbox that does a pod's work",
            "a/POD=; gpu-leak no-policy a/POD",
            node -> node.pod("t/a").sandbox().runs("runsc").aged(1).opens(0, 1)),
        row(
            "for too long",
            "a=; gpu-leak no-policy a",
            node -> node.pod("t/a").underRunc().opens(0, 1)),
        row(
            "only named like that",
            "a=; gpu-leak no-policy a",
            node -> node.pod("t/a").runs("runc:[2:INIT]").aged(1).opens(0, 1)));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"passing", "notPassing"})
  void anExcuseNeedsEvidenceAndEnds(Consumer<PodNode> setUp, String expected) throws IOException {
    PodNode.assertJudged(setUp, expected, root, out);
  }
}
