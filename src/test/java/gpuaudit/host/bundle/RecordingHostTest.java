package gpuaudit.host.bundle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.host.Aliases;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.TestHost;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecordingHostTest {
  private static final Path FILE = Path.of("/etc/site.conf");

  @TempDir Path root;

  /** Through the bundle's text, as a replay gets it. */
  private static Host replayOf(RecordingHost host) throws IOException {
    host.auditor();
    host.now();
    host.later(Duration.ZERO, Deadline.in(Duration.ZERO));
    Bundle.Manifest manifest =
        new Bundle.Manifest(Bundle.FORMAT, "0.1.0", ProbeMode.NONE, Settings.DEFAULT);
    return host.bundle(manifest, Aliases.NONE).edited(UnaryOperator.identity()).host();
  }

  @Test
  void eachPassSeesOneSteadyNode() throws IOException {
    TestHost node = new TestHost(root).file(FILE.toString(), "first");
    RecordingHost host = new RecordingHost(node.host());
    Deadline deadline = Deadline.in(Duration.ZERO);
    host.value(FILE);
    node.file(FILE.toString(), "second");
    host.later(Duration.ZERO, deadline).value(FILE);

    for (Host each : List.of(host, replayOf(host))) {
      assertThat(each.value(FILE)).contains("first");
      assertThat(each.later(Duration.ZERO, deadline).value(FILE)).contains("second");
    }
  }

  @Test
  void missingFailedAndNeverAskedStayApart() throws IOException {
    RecordingHost host = new RecordingHost(new TestHost(root).host());
    host.value(FILE);
    host.ifReadable(Path.of("/etc"), Excerpt.WHOLE);
    Host replay = replayOf(host);

    assertThat(replay.read(FILE, Excerpt.WHOLE)).isEmpty();
    assertThatThrownBy(() -> replay.read(Path.of("/etc"), Excerpt.WHOLE))
        .isInstanceOf(IOException.class)
        .hasMessageEndingWith("not a regular file");
    // It exists on the recorded node, and on the machine that runs this test.
    assertThatThrownBy(() -> replay.value(Path.of("/etc/passwd")))
        .hasMessage("the bundle has no answer to \"read /etc/passwd\"");
    assertThatThrownBy(() -> replay.exists(Path.of("/"))).hasMessageContaining("has no answer");
    assertThatThrownBy(() -> replay.list(Path.of("/"))).hasMessageContaining("has no answer");
    assertThatThrownBy(() -> replay.variable("PATH")).hasMessageContaining("has no answer");
    assertThatThrownBy(() -> replay.find("sh", List.of())).hasMessageContaining("has no answer");
    assertThat(replay.cleanup()).isEmpty();
  }

  @Test
  void aReplayRunsNoCommand() throws IOException {
    Path trace = root.resolve("ran");
    Command touch = Command.of(Path.of("/usr/bin/touch"), List.of(trace.toString()), Map.of());
    Deadline deadline = Deadline.in(Duration.ofMinutes(1));
    RecordingHost host = new RecordingHost(new TestHost(root).prints("touch", "private").host());
    Host unasked = replayOf(host);
    host.run(touch, deadline);

    assertThat(replayOf(host).run(touch, deadline))
        .isEqualTo(new Command.Result("touch", true, 0, "", ""));
    assertThatThrownBy(() -> unasked.run(touch, deadline)).hasMessageContaining("has no answer");
    assertThat(unasked.shortcut(touch, deadline)).isEmpty();
    assertThat(trace).doesNotExist();
  }

  @Test
  void aReadThatHungIsNotTakenForAMissingFile() throws IOException, InterruptedException {
    RecordingHost host = new RecordingHost(new TestHost(root).hangsOn(FILE.toString()).host());
    FutureTask<Optional<String>> read = new FutureTask<>(() -> host.value(FILE));
    Thread reader = new Thread(read);
    reader.start();
    try {
      while (reader.getState() != Thread.State.WAITING && !read.isDone()) {
        Thread.sleep(5);
      }
      Host replay = replayOf(host);

      assertThatThrownBy(() -> replay.value(FILE))
          .hasMessage("read " + FILE + " did not finish in time");
    } finally {
      read.cancel(true);
    }
  }
}
