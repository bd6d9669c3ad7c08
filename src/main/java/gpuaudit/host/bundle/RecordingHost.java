package gpuaudit.host.bundle;

import gpuaudit.host.Aliases;
import gpuaudit.host.Auditor;
import gpuaudit.host.Cleanup;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.DriverFiles;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.ProbeRequest;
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
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListSet;
import org.jspecify.annotations.Nullable;

/**
 * Asks a live host whatever its transcript lacks, and then answers as a replay would. So each pass
 * sees one steady node, however often it is scanned.
 */
public final class RecordingHost extends ReplayHost {
  private final Host live;
  private final Transcript transcript;
  private final @Nullable RecordingHost second;

  /** What has been asked, answered or not: a read from a sick driver never returns. */
  private final Set<Question<?>> asked = new ConcurrentSkipListSet<>();

  private interface Source<T> {
    Optional<T> ask() throws IOException;
  }

  public RecordingHost(Host live) {
    this(live, new Transcript(), new RecordingHost(live, new Transcript(), null));
  }

  private RecordingHost(Host live, Transcript transcript, @Nullable RecordingHost second) {
    super(transcript, second);
    this.live = live;
    this.transcript = transcript;
    this.second = second;
  }

  /** What has been recorded so far, cut down to what a bundle may keep. */
  public Bundle bundle(Bundle.Manifest manifest, Aliases aliases) {
    // Every report needs these, also of a scan that ended before it asked for them.
    auditor();
    noteClock();
    return new Bundle(
        manifest, excerpted(aliases), (second == null ? this : second).excerpted(aliases));
  }

  private Transcript excerpted(Aliases aliases) {
    Transcript kept = transcript.excerpted(aliases);
    asked.forEach(
        question ->
            kept.add(question, Transcript.Recorded.hung(question + " did not finish in time")));
    return kept;
  }

  private <T> void note(Question<T> question, Source<T> source) {
    note(question, Excerpt.WHOLE, source);
  }

  private <T> void note(Question<T> question, Excerpt excerpt, Source<T> source) {
    if (!transcript.has(question)) {
      asked.add(question);
      try {
        transcript.add(question, new Transcript.Recorded(source.ask().orElse(null), null, excerpt));
      } catch (IOException | UncheckedIOException e) {
        transcript.add(question, Transcript.Recorded.failed(Errors.reason(e)));
      }
    }
  }

  private <T> void keep(Question<T> question, T value) {
    transcript.add(question, Transcript.Recorded.of(value));
  }

  private void noteClock() {
    note(
        Topic.CLOCK.about(""),
        () -> Optional.of(new Topic.Clock(live.now().toString(), live.zone().getId())));
  }

  @Override
  public Auditor auditor() {
    note(Topic.AUDITOR.about(""), () -> Optional.of(live.auditor()));
    return super.auditor();
  }

  @Override
  public Instant now() {
    noteClock();
    return super.now();
  }

  @Override
  public ZoneId zone() {
    noteClock();
    return super.zone();
  }

  @Override
  public Host later(Duration pause, Deadline deadline) {
    deadline.pause(pause.toMillis());
    return super.later(pause, deadline);
  }

  @Override
  public HostFacts describe() {
    note(Topic.MACHINE.about(""), () -> Optional.of(live.describe()));
    return super.describe();
  }

  @Override
  public Optional<String> variable(String name) {
    note(Topic.VARIABLE.about(name), () -> live.variable(name));
    return super.variable(name);
  }

  @Override
  public Optional<String> read(Path file, Excerpt excerpt) throws IOException {
    note(Question.read(file, excerpt), excerpt, () -> live.read(file, excerpt));
    return super.read(file, excerpt);
  }

  @Override
  public DriverFiles driverFiles(List<String> patterns, Deadline deadline) {
    DriverFiles files = live.driverFiles(patterns, deadline);
    return (file, excerpt) -> {
      note(Question.read(file, excerpt), excerpt, () -> files.read(file, excerpt));
      return super.read(file, excerpt);
    };
  }

  @Override
  public List<Path> list(Path dir) throws IOException {
    note(Topic.LIST.about(dir), () -> Optional.of(Topic.Listing.of(live.list(dir))));
    return super.list(dir);
  }

  @Override
  public boolean exists(Path file) {
    note(Topic.EXISTS.about(file), () -> Optional.of(live.exists(file)));
    return super.exists(file);
  }

  @Override
  public Optional<Stat> stat(Path file) {
    note(Topic.STAT.about(file), () -> live.stat(file));
    return super.stat(file);
  }

  @Override
  public Optional<Stat> lstat(Path file) {
    note(Topic.LSTAT.about(file), () -> live.lstat(file));
    return super.lstat(file);
  }

  @Override
  public Optional<Path> linkTarget(Path link) {
    note(Topic.LINK.about(link), () -> live.linkTarget(link).map(Path::toString));
    return super.linkTarget(link);
  }

  @Override
  public Optional<Path> realPath(Path file) {
    note(Topic.REAL_PATH.about(file), () -> live.realPath(file).map(Path::toString));
    return super.realPath(file);
  }

  /** It skips no process, since a replay may ask for any. */
  @Override
  public ProcessTable processes(Set<Integer> skipped, Deadline deadline) throws IOException {
    note(
        Topic.PROCESSES.about(""),
        () -> {
          ProcessTable table = live.processes(Set.of(), deadline);
          table.all().forEach(process -> keep(Topic.PROCESS.about(process.pid()), process));
          return Optional.of(
              new Topic.Table(
                  table.boot().toString(),
                  table.all().stream().map(Proc::pid).toList(),
                  table.unreadUsers().stream().sorted().toList(),
                  table.failures().isEmpty() ? null : new TreeMap<>(table.failures())));
        });
    return super.processes(skipped, deadline);
  }

  @Override
  public boolean isRunning(int pid) {
    note(Topic.RUNNING.about(pid), () -> Optional.of(live.isRunning(pid)));
    return super.isRunning(pid);
  }

  @Override
  public Account.Search accounts(
      Account.Database database, Collection<String> keys, Deadline deadline) {
    Topic<Account> topic = Topic.of(database);
    List<String> open = keys.stream().filter(key -> !transcript.has(topic.about(key))).toList();
    Account.Search lookup = live.accounts(database, open, deadline);
    for (String key : open) {
      Account account = lookup.found().get(key);
      transcript.add(
          topic.about(key),
          new Transcript.Recorded(
              account, account == null ? lookup.failure() : null, Excerpt.WHOLE));
    }
    return super.accounts(database, keys, deadline);
  }

  @Override
  public Optional<Path> find(String program, List<Path> first) {
    note(Question.find(program, first), () -> live.find(program, first).map(Path::toString));
    return super.find(program, first);
  }

  @Override
  public Command.Result run(Command command, Deadline deadline) throws IOException {
    note(
        Topic.RUN.about(command.question()),
        command.excerpt(),
        () -> Optional.of(live.run(command, deadline)));
    return super.run(command, deadline);
  }

  @Override
  public ProgramListing programs(List<String> directories, Deadline deadline) {
    ProgramListing listing =
        live.programs(
            directories.stream().filter(dir -> !transcript.has(Topic.ATTACHED.about(dir))).toList(),
            deadline);
    listing.programs().forEach((id, program) -> keep(Topic.PROGRAM.about(id), program));
    listing.cgroups().forEach((dir, entry) -> keep(Topic.ATTACHED.about(dir), entry));
    return super.programs(directories, deadline);
  }

  @Override
  public List<Probe> probe(ProbeRequest request, Deadline deadline) throws IOException {
    List<ProbeRequest.Visit> open =
        request.visits().stream().filter(visit -> !transcript.has(Question.probe(visit))).toList();
    Iterator<Probe> probes = live.probe(request.visiting(open), deadline).iterator();
    open.forEach(visit -> keep(Question.probe(visit), probes.next()));
    return super.probe(request, deadline);
  }

  @Override
  public OpenNodes openNodes(
      List<DeviceNode> nodes, List<Integer> threads, Set<Integer> vital, Deadline deadline) {
    note(
        Question.openNodes(threads),
        () -> Optional.of(live.openNodes(nodes, threads, vital, deadline)));
    return super.openNodes(nodes, threads, vital, deadline);
  }

  @Override
  public Optional<Cleanup> cleanup() {
    return live.cleanup();
  }
}
