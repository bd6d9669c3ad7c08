package gpuaudit.host.bundle;

import gpuaudit.host.Auditor;
import gpuaudit.host.Cleanup;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.ProbeRequest;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.HostFacts;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.Program;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.ProgramListing;
import gpuaudit.text.Io;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers from a transcript, and from nothing else. What that lacks is unknown, never absent. */
class ReplayHost implements Host {
  private final Transcript transcript;
  private final @Nullable Host next;

  /** How a live host is asked a question. */
  interface Source<T> {
    Optional<T> ask(Host live) throws IOException;
  }

  /** {@code next} is the host of the second pass; null if this is that. */
  ReplayHost(Transcript transcript, @Nullable Host next) {
    this.transcript = transcript;
    this.next = next;
  }

  /** For the questions that a live host fails on only with an UncheckedIOException. */
  private <T> Optional<T> optional(Question<T> question) {
    try {
      return transcript.get(question);
    } catch (IOException e) {
      throw Io.unchecked(e);
    }
  }

  private <T> T required(Question<T> question) {
    return optional(question).orElseThrow(() -> Transcript.unanswerable(question));
  }

  private <T> T requiredOrFailed(Question<T> question) throws IOException {
    return transcript.get(question).orElseThrow(() -> Transcript.unanswerable(question));
  }

  /** Comes before an answer. A recording has a live host to ask, and a replay has none. */
  <T> void note(Question<T> question, Excerpt excerpt, Source<T> source) {}

  private <T> Optional<T> optional(Question<T> question, Source<T> source) {
    note(question, Excerpt.WHOLE, source);
    return optional(question);
  }

  private <T> T required(Question<T> question, Function<Host, T> source) {
    note(question, Excerpt.WHOLE, live -> Optional.of(source.apply(live)));
    return required(question);
  }

  @Override
  public Auditor auditor() {
    return required(Topic.AUDITOR.about(""), Host::auditor);
  }

  @Override
  public Instant now() {
    return Instant.parse(clock().time());
  }

  @Override
  public ZoneId zone() {
    return ZoneId.of(clock().zone());
  }

  private Topic.Clock clock() {
    return required(
        Topic.CLOCK.about(""), live -> new Topic.Clock(live.now().toString(), live.zone().getId()));
  }

  @Override
  public Host later(Duration pause, Deadline deadline) {
    return next == null ? this : next;
  }

  @Override
  public HostFacts describe() {
    return required(Topic.MACHINE.about(""), Host::describe);
  }

  @Override
  public Optional<String> variable(String name) {
    return optional(Topic.VARIABLE.about(name), live -> live.variable(name));
  }

  @Override
  public Optional<String> read(Path file, Excerpt excerpt) throws IOException {
    note(Question.read(file, excerpt), excerpt, live -> live.read(file, excerpt));
    return transcript.get(Question.read(file, excerpt));
  }

  @Override
  public List<Path> list(Path dir) throws IOException {
    note(
        Topic.LIST.about(dir),
        Excerpt.WHOLE,
        live -> Optional.of(Topic.Listing.of(live.list(dir))));
    return requiredOrFailed(Topic.LIST.about(dir)).names().stream().map(dir::resolve).toList();
  }

  @Override
  public boolean exists(Path file) {
    return required(Topic.EXISTS.about(file), live -> live.exists(file));
  }

  @Override
  public Optional<Stat> stat(Path file) {
    return optional(Topic.STAT.about(file), live -> live.stat(file));
  }

  @Override
  public Optional<Stat> lstat(Path file) {
    return optional(Topic.LSTAT.about(file), live -> live.lstat(file));
  }

  @Override
  public Optional<Path> linkTarget(Path link) {
    return optional(Topic.LINK.about(link), live -> live.linkTarget(link).map(Path::toString))
        .map(Path::of);
  }

  @Override
  public Optional<Path> realPath(Path file) {
    return optional(Topic.REAL_PATH.about(file), live -> live.realPath(file).map(Path::toString))
        .map(Path::of);
  }

  @Override
  public ProcessTable processes(Set<Integer> skipped, Deadline deadline) throws IOException {
    Topic.Table table = requiredOrFailed(Topic.PROCESSES.about(""));
    return new ProcessTable(
        table.pids().stream()
            .filter(pid -> !skipped.contains(pid))
            .map(pid -> required(Topic.PROCESS.about(pid)))
            .toList(),
        Instant.parse(table.boot()),
        Set.copyOf(table.unreadUsers()),
        Objects.requireNonNullElse(table.failures(), Map.of()));
  }

  /** If nobody asked, it must count as running: only a process that has ended is excused. */
  @Override
  public boolean isRunning(int pid) {
    note(Topic.RUNNING.about(pid), Excerpt.WHOLE, live -> Optional.of(live.isRunning(pid)));
    return !transcript.has(Topic.RUNNING.about(pid)) || required(Topic.RUNNING.about(pid));
  }

  /** A bundle has the user and the groups of every process, so any other name is of no process. */
  @Override
  public Account.Search accounts(
      Account.Database database, Collection<String> keys, Deadline deadline) {
    Topic<Account> topic = Topic.of(database);
    Map<String, Account> found = new HashMap<>();
    String failure = null;
    for (String key : keys) {
      Transcript.Recorded own = transcript.answers().get(topic.about(key));
      List<Transcript.Recorded> answers =
          own != null
              ? List.of(own)
              : transcript.answers().entrySet().stream()
                  .filter(entry -> entry.getKey().topic().name().equals(topic.name()))
                  .map(Map.Entry::getValue)
                  .toList();
      answers.stream()
          .flatMap(answer -> Stream.ofNullable((Account) answer.value()))
          .filter(account -> own != null || account.answersTo(key))
          .findFirst()
          .ifPresent(account -> found.put(key, account));
      if (!found.containsKey(key)) {
        failure =
            own == null && Words.isNumber(key)
                ? Transcript.lacks(topic.about(key))
                : answers.stream()
                    .flatMap(answer -> Stream.ofNullable(answer.failure()))
                    .findFirst()
                    .orElse(failure);
      }
    }
    return new Account.Search(found, failure);
  }

  @Override
  public Optional<Path> find(String program, List<Path> first) {
    return optional(
            Question.find(program, first), live -> live.find(program, first).map(Path::toString))
        .map(Path::of);
  }

  @Override
  public Command.Result run(Command command, Deadline deadline) throws IOException {
    Question<Command.Result> question = Topic.RUN.about(command.question());
    note(question, command.excerpt(), live -> Optional.of(live.run(command, deadline)));
    return requiredOrFailed(question);
  }

  @Override
  public Optional<Command.Result> shortcut(Command command, Deadline deadline) {
    return Optional.empty();
  }

  @Override
  public ProgramListing programs(List<String> directories, Deadline deadline) {
    Map<String, ProgramListing.Entry> cgroups = new HashMap<>();
    Map<Long, Program> programs = new HashMap<>();
    for (String dir : directories) {
      Question<ProgramListing.Entry> question = Topic.ATTACHED.about(dir);
      ProgramListing.Entry entry =
          transcript.has(question)
              ? required(question)
              : ProgramListing.Entry.failed(Transcript.lacks(question));
      cgroups.put(dir, entry);
      Stream.concat(entry.attached().stream(), entry.effective().stream())
          .forEach(id -> programs.put(id, required(Topic.PROGRAM.about(id))));
    }
    return new ProgramListing(cgroups, programs);
  }

  @Override
  public List<Probe> probe(ProbeRequest request, Deadline deadline) throws IOException {
    return request.visits().stream()
        .map(Question::probe)
        .map(
            question ->
                transcript.has(question)
                    ? required(question)
                    : Probe.without(Probe.Outcome.LOST, "the bundle has no probe of this place"))
        .toList();
  }

  @Override
  public OpenNodes openNodes(
      List<DeviceNode> nodes, List<Integer> threads, Set<Integer> vital, Deadline deadline) {
    return required(
        Question.openNodes(threads), live -> live.openNodes(nodes, threads, vital, deadline));
  }

  @Override
  public Optional<Cleanup> cleanup() {
    return Optional.empty();
  }
}
