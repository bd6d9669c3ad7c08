package gpuaudit.host.bundle;

import gpuaudit.host.Aliases;
import gpuaudit.host.Cleanup;
import gpuaudit.host.Deadline;
import gpuaudit.host.DriverFiles;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.ProbeRequest;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.ProgramListing;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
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
    now();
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

  @Override
  <T> void note(Question<T> question, Excerpt excerpt, Source<T> source) {
    if (!transcript.has(question)) {
      asked.add(question);
      try {
        transcript.add(
            question, new Transcript.Recorded(source.ask(live).orElse(null), null, excerpt));
      } catch (IOException | UncheckedIOException e) {
        transcript.add(question, Transcript.Recorded.failed(Errors.reason(e)));
      }
    }
  }

  private <T> void keep(Question<T> question, T value) {
    transcript.add(question, Transcript.Recorded.of(value));
  }

  @Override
  public Host later(Duration pause, Deadline deadline) {
    deadline.pause(pause.toMillis());
    return super.later(pause, deadline);
  }

  @Override
  public DriverFiles driverFiles(List<String> patterns, Deadline deadline) {
    DriverFiles files = live.driverFiles(patterns, deadline);
    return (file, excerpt) -> {
      note(Question.read(file, excerpt), excerpt, unused -> files.read(file, excerpt));
      return read(file, excerpt);
    };
  }

  /** It skips no process, since a replay may ask for any. */
  @Override
  public ProcessTable processes(Set<Integer> skipped, Deadline deadline) throws IOException {
    note(
        Topic.PROCESSES.about(""),
        Excerpt.WHOLE,
        unused -> {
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
  public Optional<Cleanup> cleanup() {
    return live.cleanup();
  }
}
