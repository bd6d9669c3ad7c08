package gpuaudit.host;

import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.ProgramListing;
import gpuaudit.text.Io;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * The node under audit, and the only way to its files, processes, commands, probe and clock. It is
 * the live machine, a recording of it in progress, or a replay. Any thread may ask.
 */
public interface Host {
  Auditor auditor();

  Instant now();

  ZoneId zone();

  /** The same node a moment later, for a second pass. */
  Host later(Duration pause, Deadline deadline);

  /** The operating system and the hardware. This is slow, and keeps no deadline. */
  HostFacts describe();

  /** A variable of the auditor's own environment. */
  Optional<String> variable(String name);

  /**
   * A regular file's text, or nothing if there is no such file.
   *
   * @param excerpt what the caller uses of it, which is all that a bundle keeps
   */
  Optional<String> read(Path file, Excerpt excerpt) throws IOException;

  /**
   * Starts to read the files that match these patterns, in which * stands for any part of a name. A
   * live host does that in one disposable child, and knows of no other file.
   */
  default DriverFiles driverFiles(List<String> patterns, Deadline deadline) {
    return this::read;
  }

  /** A directory's entries, sorted. A missing directory has none. */
  List<Path> list(Path dir) throws IOException;

  /**
   * Nothing if there is no such file. Any other failure is an UncheckedIOException, here and in the
   * next three. To an auditor that is not root, what is closed to it is not there.
   */
  Optional<Stat> stat(Path file);

  /** Like {@link #stat}, but of a symbolic link itself. */
  Optional<Stat> lstat(Path file);

  Optional<Path> linkTarget(Path link);

  Optional<Path> realPath(Path file);

  /** Every process but the {@code skipped} pids. */
  ProcessTable processes(Set<Integer> skipped, Deadline deadline) throws IOException;

  /** True if that can't be told, since only a process that has ended is excused. */
  boolean isRunning(int pid);

  /** Looks up users or groups, each by name or number, in one go. */
  Account.Search accounts(Account.Database database, Collection<String> keys, Deadline deadline);

  /** Looks for a program in {@code first}, then in the system's directories, then on PATH. */
  Optional<Path> find(String program, List<Path> first);

  Command.Result run(Command command, Deadline deadline) throws IOException;

  /**
   * Runs a command that only saves time, by putting many questions at once. A bundle keeps each
   * answer apart, so a recording and a replay decline, and the caller asks one by one.
   */
  Optional<Command.Result> shortcut(Command command, Deadline deadline) throws IOException;

  /** The device programs of these cgroup v2 directories. */
  ProgramListing programs(List<String> directories, Deadline deadline);

  /** One result for each visit, in order. */
  List<Probe> probe(ProbeRequest request, Deadline deadline) throws IOException;

  /** It is a failure only if the descriptors of one of {@code vital} can't be listed. */
  OpenNodes openNodes(
      List<DeviceNode> nodes, List<Integer> threads, Set<Integer> vital, Deadline deadline);

  /** Nothing in a replay, where no probe has been anywhere. */
  Optional<Cleanup> cleanup();

  /** The text of a file that must be there. */
  default String text(Path file, Excerpt excerpt) throws IOException {
    return read(file, excerpt)
        .orElseThrow(() -> new IOException(file + ": No such file or directory"));
  }

  /**
   * A file's text without the space around it, or nothing if there is no such file. One that can't
   * be read fails the phase of the scan that asked, with an UncheckedIOException.
   */
  default Optional<String> value(Path file, Excerpt excerpt) {
    try {
      return read(file, excerpt).map(String::strip);
    } catch (IOException e) {
      throw Io.unchecked(e);
    }
  }

  /** The same, but also nothing if it can't be read. Only for where that can't turn into a pass. */
  default Optional<String> ifReadable(Path file, Excerpt excerpt) {
    return Io.ifPossible(() -> read(file, excerpt)).map(String::strip);
  }

  /**
   * An answer that only sharpens a cause or a fix. Nothing if it can't be had, as from a bundle
   * that was made before the question was asked.
   */
  static <T> Optional<T> ifKnown(Supplier<Optional<T>> question) {
    try {
      return question.get();
    } catch (UncheckedIOException e) {
      return Optional.empty();
    }
  }

  /** The value of a file of the kernel's that holds nothing private. */
  default Optional<String> value(Path file) {
    return value(file, Excerpt.WHOLE);
  }

  default boolean exists(Path file) {
    return stat(file).isPresent();
  }

  /** Every process, read on a thread of its own, since a read of /proc can hang. */
  default ProcessTable allProcesses(Deadline deadline) throws IOException {
    return deadline.call(
        "reading the process list", () -> processes(Set.of(), Budget.PROCESSES.of(deadline)));
  }

  /** Like {@link #find}, for a program that must be there. */
  default Path require(String program, List<Path> first) throws IOException {
    return find(program, first).orElseThrow(() -> new IOException(program + " is not installed"));
  }
}
