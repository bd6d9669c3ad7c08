package gpuaudit.node.process;

import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.Users;
import gpuaudit.text.Words;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.regex.Pattern;

/**
 * One of root's daemons. Only these are asked for their command line or environment, since reading
 * those takes the process's memory lock.
 */
public record Daemon(Host host, Proc process) {
  /** The oldest of this name. The others are its short-lived forks. */
  public static Optional<Daemon> oldest(Host host, ProcessTable processes, String name) {
    return processes.roots().stream()
        .flatMap(process -> named(host, process, name).stream())
        .min(Comparator.comparing(daemon -> daemon.process.startTicks()));
  }

  /** By its name alone, which asks nothing of the host. Some run under an account of their own. */
  public static Optional<Proc> oldestOf(ProcessTable processes, Users users, String name) {
    return processes.all().stream()
        .filter(process -> isCalled(process, name) && !users.isOrdinary(process.realUid()))
        .min(Comparator.comparing(Proc::startTicks));
  }

  /**
   * The process, if it is this daemon and root runs it on this system. We take paths from its
   * command line, so the name is not enough: a user can run a setuid program, or a container, under
   * any name.
   */
  public static Optional<Daemon> named(Host host, Proc process, String name) {
    if (process.realUid() != 0 || !isCalled(process, name)) {
      return Optional.empty();
    }
    return Optional.of(new Daemon(host, process)).filter(daemon -> daemon.isGenuine(name));
  }

  /** Whether it runs a program whose name starts so, on this system's own root. */
  public boolean isGenuine(String program) {
    return executable()
            .filter(file -> String.valueOf(file.getFileName()).startsWith(program))
            .isPresent()
        && host.stat(file("root"))
            .flatMap(root -> host.stat(Path.of("/")).filter(root::isSameFile))
            .isPresent();
  }

  /**
   * Debian's slurmd is a link to slurmd-wlm, and takes that name when `scontrol reconfigure` makes
   * it run itself anew.
   */
  public static boolean isCalled(Proc process, String name) {
    return process.name().equals(name) || process.name().equals(name + "-wlm");
  }

  public Optional<Path> executable() {
    return host.linkTarget(file("exe"))
        .map(path -> Path.of(path.toString().replace(" (deleted)", "")));
  }

  public Optional<Path> workingDirectory() {
    return host.linkTarget(file("cwd"));
  }

  /**
   * Its command line.
   *
   * @param used picks out the arguments that the caller reads, which are all that a bundle keeps
   */
  public List<String> arguments(
      String purpose, BiFunction<List<String>, Aliases, List<String>> used) {
    Excerpt excerpt =
        new Excerpt(
            purpose,
            (text, aliases) -> String.join("\0", used.apply(Words.split(text, '\0'), aliases)));
    return strings("cmdline", excerpt);
  }

  /** The value of a long option, given as "--name value" or "--name=value". */
  public Optional<String> option(String name) {
    return option(
        arguments(
            name,
            (all, aliases) ->
                option(all, name).map(value -> List.of(name, value)).orElse(List.of())),
        name);
  }

  /** The value after a flag, or after its "=". */
  public static Optional<String> option(List<String> arguments, String name) {
    int at = arguments.indexOf(name);
    return at >= 0 ? arguments.stream().skip(at + 1L).findFirst() : valueOf(arguments, name);
  }

  public Optional<String> variable(String name) {
    Excerpt excerpt =
        new Excerpt(
            name,
            (text, aliases) ->
                valueOf(Words.split(text, '\0'), name).map(value -> name + "=" + value).orElse(""));
    return valueOf(strings("environ", excerpt), name);
  }

  /** Whether a variable is set. A bundle keeps no value of it. */
  public boolean hasVariable(String name) {
    Excerpt excerpt =
        new Excerpt(
            name + " is set",
            (text, aliases) ->
                valueOf(Words.split(text, '\0'), name).map(value -> name + "=-").orElse(""));
    return valueOf(strings("environ", excerpt), name).isPresent();
  }

  /** Text in which the pattern finds the files that it has mapped. Only root may look. */
  public String mappings(Pattern wanted) {
    return host.ifReadable(file("maps"), Excerpt.matching(wanted)).orElse("");
  }

  /** A daemon that is exiting has none left to show. */
  private List<String> strings(String entry, Excerpt excerpt) {
    try {
      return Words.split(host.value(file(entry), excerpt).orElse(""), '\0');
    } catch (UncheckedIOException e) {
      if (host.isRunning(process.pid())) {
        throw e;
      }
      return List.of();
    }
  }

  private static Optional<String> valueOf(List<String> entries, String name) {
    return entries.stream()
        .filter(entry -> entry.startsWith(name + "="))
        .map(entry -> entry.substring(name.length() + 1))
        .findFirst();
  }

  private Path file(String entry) {
    return Path.of("/proc/" + process.tid(), entry);
  }
}
