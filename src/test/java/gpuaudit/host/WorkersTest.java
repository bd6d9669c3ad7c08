package gpuaudit.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.host.live.LiveHost;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WorkersTest {
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  @TempDir Path dir;

  /** Closes the workers while they run a shell with this trap, and waits for all to end. */
  private void closeDuring(String trap) throws Exception {
    Path pid = dir.resolve("pid");
    Files.deleteIfExists(pid);
    String script =
        "cd \"$0\"; trap '" + trap + "' TERM; sleep 600 & echo $$ >draft; mv draft pid; wait";
    Command shell = Command.of(Path.of("/bin/sh"), List.of("-c", script, dir.toString()), Map.of());
    CompletableFuture<Thread> thread = new CompletableFuture<>();
    Future<Command.Result> result;
    List<ProcessHandle> processes = new ArrayList<>();
    try (Workers workers = new Workers()) {
      Deadline deadline = workers.until(Deadline.in(PATIENCE.multipliedBy(5)));
      result =
          deadline.start(
              () -> {
                thread.complete(Thread.currentThread());
                return LiveHost.local().run(shell, deadline);
              });
      await(() -> Files.exists(pid));
      processes.add(ProcessHandle.of(Long.parseLong(Files.readString(pid).strip())).orElseThrow());
      processes.addAll(processes.get(0).children().toList());
    }
    assertThat(result.get(PATIENCE.toSeconds(), TimeUnit.SECONDS).finished()).isFalse();
    assertThat(processes).hasSizeGreaterThan(1);
    await(() -> processes.stream().noneMatch(it -> LiveHost.local().isRunning((int) it.pid())));
    await(() -> !thread.join().isAlive());
  }

  private static void await(BooleanSupplier condition) {
    Deadline deadline = Deadline.in(PATIENCE);
    while (!condition.getAsBoolean()) {
      assertThat(deadline.pause(5)).as("it happened within %s", PATIENCE).isTrue();
    }
  }

  @Test
  void closingAsksAProgramToEndBeforeItKills() throws Exception {
    // On a busy machine the shell may not get to run within its short grace.
    for (int tries = 0; tries < 10 && Files.notExists(dir.resolve("asked")); tries++) {
      closeDuring(": >asked; exit");
    }

    assertThat(dir.resolve("asked")).exists();
  }

  @Test
  void closingKillsAProgramThatIgnoresTheRequest() throws Exception {
    closeDuring("");
  }

  @Test
  void workThatComesAfterTheCloseIsNotDone() {
    Deadline deadline;
    try (Workers workers = new Workers()) {
      deadline = workers.until(Deadline.in(PATIENCE));
    }

    assertThatThrownBy(() -> deadline.call("late work", () -> "done"))
        .hasMessage("late work did not finish in time");
  }
}
