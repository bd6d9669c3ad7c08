package gpuaudit.host.live;

import gpuaudit.host.Auditor;
import gpuaudit.host.Cleanup;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.DriverFiles;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.ProbeRequest;
import gpuaudit.host.ProcessFeed;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.ProgramListing;
import gpuaudit.text.Errors;
import gpuaudit.text.Io;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A running machine. */
public final class LiveHost implements Host {
  private final Root root;
  private final @Nullable HostRoot hostRoot;
  private @Nullable Auditor auditor;

  private LiveHost(Root root, @Nullable HostRoot hostRoot) {
    this.hostRoot = hostRoot;
    this.root = root;
  }

  /** The machine as this process sees it. */
  public static LiveHost local() {
    return new LiveHost(Root.OURS, null);
  }

  /** The node to audit: the host, if we run in a container that shares its processes. */
  public static LiveHost node() {
    return behind(HostRoot.find());
  }

  /** The node whose root directory is mounted here, as in a container. */
  public static LiveHost through(Path dir) throws IOException {
    return behind(HostRoot.to(dir));
  }

  private static LiveHost behind(Optional<HostRoot> hostRoot) {
    return new LiveHost(hostRoot.map(HostRoot::root).orElse(Root.OURS), hostRoot.orElse(null));
  }

  /** The files below a directory, taken as they are. */
  public static LiveHost at(Path dir) {
    return new LiveHost(new Root(LocalFiles.realPath(dir).orElse(dir.toAbsolutePath())), null);
  }

  /** Where this process finds a file of the node. */
  public Path locate(Path file) {
    return root.resolve(file);
  }

  Root root() {
    return root;
  }

  @Override
  public synchronized Auditor auditor() {
    if (auditor == null) {
      try {

        String uuid = LocalFiles.text(Path.of("/proc/sys/kernel/random/uuid"));
        auditor =
            new Auditor(
                hostRoot == null ? Self.pid() : hostRoot.pid(),
                Self.isRoot(),
                ifReadable(Path.of("/proc/sys/kernel/hostname"), Excerpt.WHOLE).orElse("unknown"),
                System.getProperty("os.version"),
                uuid.replace("-", "").substring(16, 32));
      } catch (IOException e) {
        throw Io.unchecked(e);
      }
    }
    return auditor;
  }

  @Override
  public Instant now() {
    return Instant.now();
  }

  @Override
  public ZoneId zone() {
    return ZoneId.systemDefault();
  }

  @Override
  public Host later(Duration pause, Deadline deadline) {
    deadline.pause(pause.toMillis());
    return this;
  }

  @Override
  public HostFacts describe() {
    return root.isOurs() ? Machine.describe(auditor()) : auditor().hostFacts();
  }

  @Override
  public Optional<String> variable(String name) {
    return Optional.ofNullable(System.getenv(name));
  }

  @Override
  public Optional<String> read(Path file, Excerpt excerpt) throws IOException {
    Optional<String> asOnNode = hostRoot == null ? Optional.empty() : hostRoot.read(file);
    if (asOnNode.isPresent()) {
      return asOnNode;
    }
    Path here = reach(file);
    boolean regular = Files.isRegularFile(here);
    // Many are missing, and an exception for each would be slow.
    if (!regular && isMissing(here)) {
      return Optional.empty();
    }
    try {
      return Optional.of(regular ? LocalFiles.textOfRegular(here) : LocalFiles.text(here));
    } catch (IOException e) {
      if (Files.notExists(here)) {
        return Optional.empty(); // its process or its cgroup has just gone
      }
      throw e;
    }
  }

  @Override
  public DriverFiles driverFiles(List<String> patterns, Deadline deadline) {
    return new DriverReader(root, patterns, deadline);
  }

  /** For the questions that fail with an IOException. */
  private Path reach(Path file) throws IOException {
    try {
      return root.resolve(file);
    } catch (UncheckedIOException e) {
      throw new IOException(Errors.reason(e), e);
    }
  }

  /** As opposed to out of our sight. Below a plain file, nothing exists. */
  private static boolean isMissing(Path file) {
    return Files.notExists(file)
        || (file.getParent() != null && Files.isRegularFile(file.getParent()));
  }

  @Override
  public List<Path> list(Path dir) throws IOException {
    return LocalFiles.list(reach(dir)).stream()
        .map(entry -> dir.resolve(entry.getFileName()))
        .toList();
  }

  @Override
  public Optional<Stat> stat(Path file) {
    Path here = root.resolve(file);
    return FileLookup.ifThere(file, () -> LocalFiles.attributes(here));
  }

  @Override
  public boolean exists(Path file) {
    return Files.exists(root.resolve(file)) || stat(file).isPresent();
  }

  @Override
  public Optional<Stat> lstat(Path file) {
    Path here = root.resolveLink(file);
    return FileLookup.ifThere(file, () -> LocalFiles.attributes(here, LinkOption.NOFOLLOW_LINKS));
  }

  @Override
  public Optional<Path> linkTarget(Path link) {
    Path here = root.resolveLink(link);
    return FileLookup.ifThere(link, () -> Files.readSymbolicLink(here));
  }

  @Override
  public Optional<Path> realPath(Path file) {
    return root.realPath(file);
  }

  @Override
  public ProcessTable processes(Set<Integer> skipped, Deadline deadline) throws IOException {
    return ProcessList.read(root, cgroupRoots(), skipped, deadline);
  }

  /** For one poll, on one thread. It keeps whatever the processes that it reads can share. */
  public ProcessFeed processFeed() {
    return new ProcReader(root);
  }

  /** One process, with its cgroups as the node has them. Nothing if it has ended. */
  public Optional<Proc> process(int pid) throws IOException {
    return new ProcReader(root, cgroupRoots()).read(pid);
  }

  private Map<String, String> cgroupRoots() throws IOException {
    return hostRoot == null ? Map.of() : hostRoot.cgroupRoots();
  }

  @Override
  public boolean isRunning(int pid) {
    return new ProcReader(root).mayRun(pid, process -> true);
  }

  @Override
  public Account.Search accounts(
      Account.Database database, Collection<String> keys, Deadline deadline) {
    return NameService.lookUp(this, database, keys, deadline);
  }

  @Override
  public Optional<Path> find(String program, List<Path> first) {
    return Subprocess.find(root, program, first);
  }

  @Override
  public Command.Result run(Command command, Deadline deadline) throws IOException {
    if (root.isOurs()) {
      return Subprocess.run(command, deadline);
    }
    // The node's programs need the node's libraries and files.
    List<String> arguments =
        Lists.concat(List.of("exec", command.program().toString()), command.arguments());
    Command.Result result =
        Subprocess.run(
            root.probe(arguments, command.environment()).reading(command.input()), deadline);
    return new Command.Result(
        String.valueOf(command.program().getFileName()),
        result.finished(),
        result.exitCode(),
        result.out(),
        result.err());
  }

  @Override
  public Optional<Command.Result> shortcut(Command command, Deadline deadline) throws IOException {
    return Optional.of(run(command, deadline));
  }

  @Override
  public ProgramListing programs(List<String> directories, Deadline deadline) {
    return ProgramDump.of(root, directories, deadline);
  }

  @Override
  public List<Probe> probe(ProbeRequest request, Deadline deadline) throws IOException {
    return new Prober(root, request).probe(deadline);
  }

  @Override
  public OpenNodes openNodes(
      List<DeviceNode> nodes, List<Integer> threads, Set<Integer> vital, Deadline deadline) {
    return Descriptors.find(root, nodes, threads, vital, deadline);
  }

  @Override
  public Optional<Cleanup> cleanup() {
    return Optional.of(new LiveCleanup(root));
  }
}
