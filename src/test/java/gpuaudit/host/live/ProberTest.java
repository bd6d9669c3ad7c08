package gpuaudit.host.live;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.ProbeRequest;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Probe;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ProberTest {
  private static Probe parse(String line) {
    List<DeviceNode> nodes =
        IntStream.range(0, 4)
            .mapToObj(
                minor ->
                    new DeviceNode(
                        "/dev/nvidia" + minor,
                        195,
                        minor,
                        DeviceNode.Role.GPU,
                        new FileMode(0666, 0, 0),
                        null,
                        false,
                        true))
            .toList();
    return new Prober(Root.OURS, new ProbeRequest(nodes, List.of(), List.of()))
        .parse(1, Wire.Response.of(line, null))
        .get(0);
  }

  @Test
  void anEmptyResultRepeatsTheOneBeforeIt() {
    assertThat(parse("done\t9\topen,1,1,1\topen,6,6,6\t\topen,1,1,1\n").attempts())
        .containsExactly(
            new Probe.Attempt(
                "open",
                Errno.EPERM,
                Errno.EPERM,
                Errno.EPERM,
                List.of("/dev/nvidia0", "/dev/nvidia3")),
            new Probe.Attempt(
                "open",
                Errno.ENXIO,
                Errno.ENXIO,
                Errno.ENXIO,
                List.of("/dev/nvidia1", "/dev/nvidia2")));
  }

  @Test
  void aLineWithNothingToRepeatOrTooFewResultsIsNoAnswer() {
    assertThat(parse("done\t9\t\topen,1,1,1\t\t\n").outcome()).isEqualTo(Probe.Outcome.LOST);
    assertThat(parse("done\t9\topen,1,1,1\t\t\n").outcome()).isEqualTo(Probe.Outcome.LOST);
  }
}
