package gpuaudit.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.model.Words;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
   * What a program printed.
   *
   * @param finished false if it was ended for being late or printing too much
   */
  public record Result(String program, boolean finished, int exitCode, String out, String err) {
    public boolean succeeded() {
      return finished && exitCode == 0;
    }

    /** One line on what went wrong. */
    public String complaint() {
      if (!finished) {
        return program + " did not answer in time";
      }
      List<String> lines = Words.split((err.isBlank() ? out : err).strip(), '\n');
      return lines.isEmpty()
          ? program + " exited with status " + exitCode
          : program + " said: " + lines.get(lines.size() - 1);
    }

    public String outOrThrow() throws IOException {
      if (!succeeded()) {
        throw new IOException(complaint());
      }
      return out;
    }
  }

  /**
   * Looks in {@code first}, then the system's directories, then on PATH, which cron leaves bare.
   */
  public static Optional<Path> find(String name, List<Path> first) {
    Stream<String> path = Words.split(System.getenv().getOrDefault("PATH", ""), ':').stream();
    return Stream.concat(first.stream(), Stream.concat(SYSTEM_PATH.stream(), path).map(Path::of))
        .filter(Path::isAbsolute)
        .map(dir -> dir.resolve(name))
        .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
        .findFirst();
  }

  /** The same, for a program that must be there. */
  public static Path require(String name, List<Path> first) throws IOException {
    return find(name, first).orElseThrow(() -> new IOException(name + " is not installed"));
  }

  /** Runs a program from the system's directories, with no input. */
  public static Result tool(Deadline deadline, String name, String... arguments)
      throws IOException {
    return run(require(name, List.of()), List.of(arguments), Map.of(), "", deadline);
  }

  /** Runs a command as the user of a passwd entry, with that user's groups. */
  public static Result runAs(
      List<String> account,
      List<String> command,
      Map<String, String> environment,
      String input,
      Deadline deadline)
      throws IOException {
    Path setpriv =
        find("setpriv", List.of())
            .orElseThrow(() -> new IOException("setpriv, from util-linux, is not installed"));
    Map<String, String> all = new HashMap<>(environment);
    all.putAll(Map.of("USER", account.get(0), "HOME", account.size() > 5 ? account.get(5) : "/"));
    return run(
        setpriv,
        Stream.concat(
                Stream.of(
                    "--reuid=" + account.get(2), "--regid=" + account.get(3), "--init-groups"),
                command.stream())
            .toList(),
        all,
        input,
        deadline);
  }

  public static Result run(
      Path program,
      List<String> arguments,
      Map<String, String> environment,
      String input,
      Deadline deadline)
      throws IOException {
    String name = HostFiles.name(program);
    if (deadline.passed()) {
      return new Result(name, false, -1, "", "");
    }
    Process process = builder(program, arguments, environment).directory(new File("/")).start();

    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    Future<Boolean> outRead =
        Deadline.start(() -> copy(process.getInputStream(), out, OUTPUT_LIMIT));
    Future<Boolean> errRead =
        Deadline.start(() -> copy(process.getErrorStream(), err, ERROR_LIMIT));
    Future<Boolean> fed = Deadline.start(() -> feed(process.getOutputStream(), input));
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
    return new Result(
        name,
        finished,
        finished ? process.exitValue() : -1,
        out.toString(UTF_8),
        err.toString(UTF_8));
  }

  /** Hands over a program's lines as they come. Returns false if it was ended for being late. */
  public static boolean stream(
      Path program,
      List<String> arguments,
      Map<String, String> environment,
      Deadline deadline,
      Consumer<String> out,
      Consumer<String> err)
      throws IOException {
    Process process = builder(program, arguments, environment).start();
    process.getOutputStream().close();
    List<Future<Boolean>> readers =
        List.of(
            Deadline.start(() -> forward(process.inputReader(UTF_8), out)),
            Deadline.start(() -> forward(process.errorReader(UTF_8), err)));
    try {
      for (Future<Boolean> reader : readers) {
        deadline.await(HostFiles.name(program), reader);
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

  private static ProcessBuilder builder(
      Path program, List<String> arguments, Map<String, String> environment) {
    ProcessBuilder builder = new ProcessBuilder(program.toString());
    builder.command().addAll(arguments);
    builder.environment().clear();
    builder.environment().put("PATH", String.join(":", SYSTEM_PATH));
    builder.environment().putAll(environment);
    return builder;
  }

  private static boolean feed(OutputStream to, String input) throws IOException {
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
  private static void end(Process process) {
    List<ProcessHandle> started = process.descendants().toList();
    process.toHandle().destroy();
    if (!exited(process, Deadline.in(GRACE))) {
      process.toHandle().destroyForcibly();
    }
    started.forEach(ProcessHandle::destroyForcibly);
  }
}
