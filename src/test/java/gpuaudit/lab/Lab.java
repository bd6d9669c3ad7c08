package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.security.auth.module.UnixSystem;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.replay.Fixture;
import gpuaudit.text.Words;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/**
 * A throwaway GPU node on the real kernel. Scripts run inside it as root, with the functions of
 * src/test/lab/node.sh, and the installed program on the path.
 */
public final class Lab extends Node {
  /** Which cgroup hierarchies the node mounts. */
  public enum Layout {
    V1,
    V2,
    HYBRID
  }

  public static final Path CACHE = Path.of("/var/cache/gpu-audit-lab");

  private static final Path PROJECT = Path.of("").toAbsolutePath();
  private static final String PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  private static boolean toolsBuilt;

  private final Layout layout;
  private final Process enclosure;
  private final String cgroups;
  private final String join;
  private final String init;

  /** The report of a plain scan, while nothing has run since. It saves {@link #keep} a scan. */
  private Report lastScan;

  private Lab(Layout layout, Path root) throws IOException {
    this.layout = layout;
    enclosure =
        new ProcessBuilder(
                "bash",
                PROJECT + "/src/test/lab/enclose.sh",
                Words.kebab(layout),
                PROJECT.toString(),
                root.toString())
            .start();
    BufferedReader lines = enclosure.inputReader();
    cgroups = lines.readLine();
    join = lines.readLine();
    init = lines.readLine();
    if (init == null) {
      throw new IOException(new String(enclosure.getErrorStream().readAllBytes(), UTF_8).strip());
    }
  }

  /** {@code programs} are those that the test needs besides the basics. */
  public static Lab start(Layout layout, String... programs) {
    return start(layout, Path.of("/"), programs);
  }

  /** A v2 node on the Debian 13 root that {@code run-tests --all} builds. */
  public static Lab onDebian13() {
    require(Files.exists(CACHE.resolve("debian13.done")), "there is no Debian 13 root in " + CACHE);
    return start(Layout.V2, CACHE.resolve("debian13"));
  }

  /**
   * A node on the root of Debian unstable, which has the newest Slurm, HTCondor, OAR and systemd.
   */
  public static Lab onSid(Layout layout) {
    require(
        Files.exists(CACHE.resolve("sid.done")), "there is no Debian unstable root in " + CACHE);
    return start(layout, CACHE.resolve("sid"));
  }

  private static Lab start(Layout layout, Path root, String... programs) {
    if (layout != Layout.V2 && !hasV1Devices()) {
      // Nothing that could be installed would help, so this is no failure even in CI.
      skip(
          "a "
              + Words.kebab(layout)
              + " node needs the cgroup v1 devices hierarchy, which this host lacks");
    }
    require(isRoot(), "the lab needs root");
    for (String program : Stream.concat(Stream.of("ip", "bpftool"), Stream.of(programs)).toList()) {
      require(isInstalled(program), program + " is not installed");
    }
    try {
      buildTools();
      return new Lab(layout, root);
    } catch (IOException e) {
      require(false, "a " + layout + " node can't be set up here: " + e.getMessage());
      throw new AssertionError(e);
    }
  }

  public static Lab withSlurm(Layout layout, String... programs) {
    return start(
        layout,
        Stream.concat(Stream.of("slurmd", "slurmctld", "sbatch"), Stream.of(programs))
            .toArray(String[]::new));
  }

  static boolean isRoot() {
    return new UnixSystem().getUid() == 0;
  }

  private static boolean hasV1Devices() {
    try (Stream<String> mounts = Files.lines(Path.of("/proc/self/mounts"), ISO_8859_1)) {
      return mounts.anyMatch(mount -> mount.matches("\\S+ \\S+ cgroup \\S*\\bdevices\\b.*"));
    } catch (IOException e) {
      return false;
    }
  }

  private static boolean isInstalled(String program) {
    return Words.split(PATH, ':').stream()
        .anyMatch(dir -> Files.isExecutable(Path.of(dir, program)));
  }

  /** In CI a lab test that can't run has failed. Elsewhere it is skipped, and says why. */
  public static void require(boolean possible, String otherwise) {
    if (!possible) {
      assertThat(System.getenv("CI"))
          .as("a lab test can't run in CI: " + otherwise)
          .isNullOrEmpty();
      skip(otherwise);
    }
  }

  /** Maven prints only how many tests were skipped, so this prints which, and why. */
  private static void skip(String reason) {
    String test =
        StackWalker.getInstance()
            .walk(
                frames ->
                    frames
                        .filter(frame -> frame.getClassName().endsWith("IT"))
                        .reduce((inner, outer) -> outer))
            .map(frame -> frame.getFileName().replace("java", frame.getMethodName()))
            .orElse("a lab test");
    System.err.println("skipping " + test + ": " + reason);
    Assumptions.abort(reason);
  }

  static synchronized void buildTools() throws IOException {
    if (!toolsBuilt) {
      Run built = execute(new ProcessBuilder("sh", "src/test/lab/build-tools.sh"), "");
      require(built.exitCode() == 0, "the lab's tools can't be built: " + built.err());
      toolsBuilt = true;
    }
  }

  @Override
  public Report scan(String... arguments) {
    Report report = super.scan(arguments);
    lastScan = arguments.length == 0 ? report : null;
    return report;
  }

  @Override
  public Run run(String script) {
    lastScan = null;
    ProcessBuilder builder =
        new ProcessBuilder(
            "env",
            "--default-signal", // under nohup or &, a test's Ctrl-C would be ignored
            "nsenter",
            "-t",
            init,
            "-p", // first, so that no process from outside joins the cgroups
            "sh",
            "-c",
            join,
            "sh",
            "nsenter",
            "-t",
            init,
            "-m",
            "-C",
            "-u",
            "-n",
            "-i",
            "bash",
            "-c",
            "set -e; shopt -s inherit_errexit; . /lab/node.sh; script=$(cat); exec </dev/null; eval"
                + " \"$script\"");
    builder.environment().clear();
    builder.environment().putAll(Map.of("PATH", PATH, "LAB_CGROUPS", cgroups));
    try {
      return execute(builder, script);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * Keeps the node, as it is now, as the fixture of this name: its replay, plain and redacted, must
   * agree with a live scan. With {@code -Drecord=NAME} this also writes the fixture.
   */
  public void keep(String fixture) {
    keepUnder("", fixture);
  }

  /** For a test that runs on several layouts, of which one is worth keeping. */
  public void keepOn(Layout only, String fixture) {
    if (layout == only) {
      keep(fixture);
    }
  }

  /** {@code wrapper} is shell text that runs the command after it in other surroundings. */
  public void keepUnder(String wrapper, String fixture) {
    try {
      Report live =
          wrapper.isEmpty() && lastScan != null
              ? lastScan
              : report(wrapper + " gpu-audit scan --format json");
      Recorder.keep(this, live, new Fixture(fixture), wrapper);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Output goes to files, since a daemon that a script starts would keep a pipe open. */
  private static Run execute(ProcessBuilder builder, String input) throws IOException {
    Path out = Files.createTempFile("lab", ".out");
    Path err = Files.createTempFile("lab", ".err");
    try {
      Instant start = Instant.now();
      Process process = builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
      try (OutputStream stdin = process.getOutputStream()) {
        stdin.write(input.getBytes(UTF_8));
      }
      boolean ended = process.waitFor(30, TimeUnit.MINUTES);
      process.destroyForcibly();
      return new Run(
          ended ? process.exitValue() : -1,
          new String(Files.readAllBytes(out), UTF_8),
          new String(Files.readAllBytes(err), UTF_8),
          Duration.between(start, Instant.now()));
    } catch (InterruptedException e) {
      throw new IOException(e);
    } finally {
      Files.delete(out);
      Files.delete(err);
    }
  }

  @Override
  public void close() {
    try {
      enclosure.getOutputStream().close();
      assertThat(enclosure.waitFor(1, TimeUnit.MINUTES)).as("the lab node has ended").isTrue();
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
    Words.split(cgroups, ' ').forEach(dir -> assertThat(Path.of(dir)).doesNotExist());
  }
}
