package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.text.Words;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Runs a program without a shell, with only the given environment, under a deadline. */
public final class Subprocess {
  private static final int OUTPUT_LIMIT = 64 << 20;
  private static final int ERROR_LIMIT = 64 << 10;
  private static final Duration GRACE = Duration.ofMillis(150);
  private static final List<String> SYSTEM_PATH =
      List.of("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin");

  private Subprocess() {}

  /**
   * Looks in {@code first}, then the system's directories, then on PATH, which cron leaves bare.
   */
  static Optional<Path> find(Root root, String name, List<Path> first) {
    Stream<String> path = Words.split(System.getenv().getOrDefault("PATH", ""), ':').stream();
    return Stream.concat(first.stream(), Stream.concat(SYSTEM_PATH.stream(), path).map(Path::of))
        .filter(Path::isAbsolute)
        .map(dir -> dir.resolve(name))
        .filter(
            file ->
                Files.isRegularFile(root.resolve(file)) && Files.isExecutable(root.resolve(file)))
        .findFirst();
  }

  static Command.Result run(Command command, Deadline deadline) throws IOException {
    String name = String.valueOf(command.program().getFileName());
    if (deadline.passed() || Thread.currentThread().isInterrupted()) {
      return new Command.Result(name, false, -1, "", "");
    }
    Process process = builder(command).directory(new File("/")).start();

    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    Future<Boolean> outRead =
        deadline.start(() -> copy(process.getInputStream(), out, OUTPUT_LIMIT));
    Future<Boolean> errRead =
        deadline.start(() -> copy(process.getErrorStream(), err, ERROR_LIMIT));
    Future<Boolean> fed = deadline.start(() -> feed(process.getOutputStream(), command.input()));
    boolean finished;
    try {
      finished = deadline.await(name, outRead) && exited(process, deadline);
      if (finished) {
        deadline.await(name, errRead);
      }
    } catch (IOException late) {
      finished = false;
    }
    if (!finished) {
      end(process);
    }
    fed.cancel(false); // a program need not read its input
    return new Command.Result(
        name,
        finished,
        finished ? process.exitValue() : -1,
        out.toString(UTF_8),
        err.toString(UTF_8));
  }

  /** Hands over a program's lines as they come. Returns false if it was ended for being late. */
  public static boolean stream(
      Command command, Deadline deadline, Consumer<String> out, Consumer<String> err)
      throws IOException {
    Process process = builder(command).start();
    process.getOutputStream().close();
    List<Future<Boolean>> readers =
        List.of(
            deadline.start(() -> forward(process.inputReader(UTF_8), out)),
            deadline.start(() -> forward(process.errorReader(UTF_8), err)));
    try {
      for (Future<Boolean> reader : readers) {
        deadline.await(String.valueOf(command.program().getFileName()), reader);
      }
      return true;
    } catch (IOException e) {
      end(process);
      if (!deadline.passed()) {
        throw e;
      }
      return false;
    }
  }

  private static boolean forward(BufferedReader lines, Consumer<String> to) {
    lines.lines().forEach(to);
    return true;
  }

  static ProcessBuilder builder(Command command) {
    ProcessBuilder builder = new ProcessBuilder(command.program().toString());
    builder.command().addAll(command.arguments());
    builder.environment().clear();
    builder.environment().put("PATH", String.join(":", SYSTEM_PATH));
    builder.environment().putAll(command.environment());
    return builder;
  }

  static boolean feed(OutputStream to, String input) throws IOException {
    try (to) {
      to.write(input.getBytes(UTF_8));
    }
    return true;
  }

  private static boolean copy(InputStream from, ByteArrayOutputStream to, int limit)
      throws IOException {
    try (from) {
      byte[] buffer = new byte[8192];
      for (int n; (n = from.read(buffer)) > 0; ) {
        to.write(buffer, 0, n);
        if (to.size() > limit) {
          return false;
        }
      }
      return true;
    }
  }

  private static boolean exited(Process process, Deadline deadline) {
    try {
      return process.waitFor(deadline.millisLeft(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  /** SIGTERM first, so that a probe can leave its job; then SIGKILL, for what it started too. */
  static void end(Process process) {
    List<ProcessHandle> started = process.descendants().toList();
    process.toHandle().destroy();
    // A scan that is cancelled owes the probe its grace all the same.
    boolean cancelled = Thread.interrupted();
    if (!exited(process, Deadline.in(GRACE))) {
      process.toHandle().destroyForcibly();
    }
    started.forEach(ProcessHandle::destroyForcibly);
    if (cancelled) {
      Thread.currentThread().interrupt();
    }
  }
}
