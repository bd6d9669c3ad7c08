package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.ProbeRequest;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.snapshot.ProgramListing;
import gpuaudit.node.bpf.Disassembler;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Whatever the probe prints, each question gets an answer or a failure. */
public final class AnswerFuzzer {
  private static final List<DeviceNode> NODES =
      List.of(
          new DeviceNode(
              "/dev/nvidia0",
              195,
              0,
              DeviceNode.Role.GPU,
              new FileMode(0666, 0, 0),
              null,
              false,
              true));

  private AnswerFuzzer() {}

  public static void fuzzerTestOneInput(byte[] bytes) {
    Counter feed = new Counter();
    OpenFeed.read(new String(bytes, UTF_8), Instant.EPOCH, feed);
    assertThat(feed.calls).as("a line of the feed is an attempt or a loss").isOne();
    Wire.Response answer = Wire.Response.of(new String(bytes, UTF_8), null);
    assertThat(
            new Prober(Root.OURS, new ProbeRequest(NODES, List.of(), List.of())).parse(2, answer))
        .hasSize(2)
        .allMatch(probe -> probe.attempts().isEmpty() == (probe.outcome() != Probe.Outcome.INSIDE));
    ProgramListing listing = ProgramDump.parse(List.of("/a", "/b"), answer);
    assertThat(listing.cgroups()).containsOnlyKeys("/a", "/b");
    listing
        .cgroups()
        .values()
        .forEach(entry -> assertThat(entry.effective()).allMatch(listing.programs()::containsKey));
    listing.programs().values().forEach(program -> Disassembler.lines(program.code()));
    Descriptors.parse(
        Map.of(List.of("195", "0"), List.of("/dev/nvidia0")),
        List.of("/dev/nvidia0"),
        Set.of(1),
        answer);
  }

  private static final class Counter implements OpenFeed.Listener {
    int calls;

    @Override
    public void attempted(OpenFeed.Event event) {
      calls++;
    }

    @Override
    public void lost(long count) {
      calls++;
    }
  }
}
