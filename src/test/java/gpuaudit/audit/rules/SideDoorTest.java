package gpuaudit.audit.rules;

import static gpuaudit.audit.rules.RuleCase.finds;
import static gpuaudit.audit.rules.RuleCase.quiet;
import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static gpuaudit.model.evidence.TestPlace.opens;

import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.TestNode;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class SideDoorTest {
  private static final String CHANNEL = "/dev/nvidia-caps-imex-channels/channel";

  static Stream<RuleCase> cases() {
    return Stream.of(
        finds(
            "another card's DRM node",
            gpus(2).job("ana", "0", opens("0").gets(Errno.OK, "/dev/dri/card1")),
            "side-door drm-node-open slurm:1 [1]"),
        finds(
            "a leak of the card says more",
            gpus(2).job("ana", "0", opens("0", "1").gets(Errno.OK, "/dev/dri/card1")),
            "gpu-leak no-policy slurm:1 [1]"),
        quiet(
            "its own card's DRM node",
            gpus(2).job("ana", "0", opens("0").gets(Errno.OK, "/dev/dri/card0"))),
        quiet(
            "the DRM node of its instance's card",
            mig().job("ana", "0/7/0", opens("0/7/0").gets(Errno.OK, "/dev/dri/card0"))),
        finds(
            "two users open one IMEX channel",
            channels("bo", 0),
            "side-door imex-channel-shared slurm:1 []",
            "side-door imex-channel-shared slurm:2 []"),
        quiet("one user's jobs open one channel", channels("ana", 0)),
        quiet("each user has a channel", channels("bo", 1)));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void findsExactly(RuleCase each) {
    each.check();
  }

  private static TestNode channels(String secondUser, int secondChannel) {
    return gpus(2)
        .device(CHANNEL + 0, 234, 0, DeviceNode.Role.IMEX_CHANNEL)
        .device(CHANNEL + 1, 234, 1, DeviceNode.Role.IMEX_CHANNEL)
        .job("ana", "0", opens("0").gets(Errno.OK, CHANNEL + 0))
        .job(secondUser, "1", opens("1").gets(Errno.OK, CHANNEL + secondChannel));
  }
}
