package gpuaudit.command.watch;

import gpuaudit.audit.Scan;
import gpuaudit.audit.opens.Ledger;
import gpuaudit.command.history.store.Fact;
import gpuaudit.command.history.store.Mark;
import gpuaudit.command.history.store.Trigger;
import gpuaudit.command.monitor.Heartbeat;
import gpuaudit.command.monitor.Monitor;
import gpuaudit.host.Deadline;
import gpuaudit.host.Stat;
import gpuaudit.host.live.LiveHost;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Audits when a job starts or ends, when an open calls for it, and at a fixed interval. One thread
 * does it all.
 */
final class Watch {
  /** The pause between polls. Jobs that start within it share one audit. */
  private static final Duration POLL = Duration.ofMillis(500);

  /** How long an attempt waits that wants an audit, but not at once. */
  private static final Duration SOON = Duration.ofSeconds(3);

  /** An audit abandons a thread that is stuck in a dead mount. They must not pile up for ever. */
  private static final int MOST_THREADS = 500;

  /** What the command line asks for. */
  interface Options {
    /** Reads the config. */
    Scan.Request request() throws IOException;

    /** The state of the config's file, if there is one. */
    Optional<Stat> config();

    /** Returns a message for each output that failed. */
    List<String> publish(Report report);

    void say(String message);
  }

  private final Options options;
  private final Duration interval;
  private final Duration timeout;
  private final Monitor monitor;
  private final NodeChanges changes;
  private final Opens opens;
  private final OpenRecord record = new OpenRecord();
  private final FollowUp followUp = new FollowUp();
  private final Semaphore wakeUp = new Semaphore(0);
  private final AtomicBoolean reloading = new AtomicBoolean();
  private final AtomicBoolean wantedNow = new AtomicBoolean();
  private final AtomicBoolean wantedSoon = new AtomicBoolean();
  private final Set<String> complaints = new LinkedHashSet<>();
  private final List<Fact> unwritten = new ArrayList<>();
  private Set<String> lastComplaints = Set.of();
  private @Nullable String announced;
  private long heapBytes = Runtime.getRuntime().totalMemory();
  private Scan.Request request;
  private volatile LastAudit state;
  private volatile boolean stopping;

  /** It fails if the config is bad. {@code timeout} bounds each audit. */
  Watch(LiveHost host, Options options, Duration interval, Duration timeout) throws IOException {
    this.options = options;
    this.interval = interval;
    this.timeout = timeout;
    monitor = new Monitor(host, true, complaints::add);
    changes = new NodeChanges(host, options::config);
    opens = new Opens(host, record, this::want);
    request = options.request();
    state = new LastAudit(null, 0, true, false, record, Deadline.in(timeout));
  }

  /** Any thread may call this and the next three. */
  LastAudit state() {
    return state;
  }

  void reload() {
    reloading.set(true);
    wakeUp.release();
  }

  /** An audit in progress is finished, since it may have to tidy up after its probes. */
  void stop() {
    stopping = true;
    wakeUp.release();
  }

  private void want(Ledger.Urgency urgency) {
    if (urgency == Ledger.Urgency.SOON) {
      wantedSoon.set(true);
    } else if (urgency == Ledger.Urgency.NOW && !wantedNow.getAndSet(true)) {
      wakeUp.release();
    }
  }

  /** Returns once it has been stopped. */
  void run() throws IOException, InterruptedException {
    try (opens) {
      opens.follow(null, request.settings());
      loop();
      if (opens.ledger().hasUnrecorded()) {
        audit(Set.of());
      }
      note(Mark.Kind.STOP, job -> true);
      LocalFiles.remove(Heartbeat.FILE);
    }
  }

  private void loop() throws IOException, InterruptedException {
    Deadline regular = Deadline.in(Duration.ZERO);
    Deadline next = regular;
    while (!stopping) {
      boolean changed = wantedNow.getAndSet(false);
      changed |= changes.ofJobs();
      boolean reload = reloading.getAndSet(false);
      changed |= (changes.ofConfig() || reload) && readConfig();
      next = wantedSoon.getAndSet(false) ? next.atMost(SOON) : next;
      if (opens.hasDied()) {
        opens.follow(null, request.settings());
        changed = true;
      }
      if (changed || next.passed()) {
        // A job that is known to leak is asked about again at the interval, not at each job's
        // start.
        boolean afresh = regular.passed();
        regular = afresh ? Deadline.in(interval) : regular;
        long start = System.nanoTime();
        next = audit(afresh ? Set.of() : leaking()).map(regular::atMost).orElse(regular);
        collectGarbageIfTheHeapGrew();
        // However many places a flood of attempts comes from, audits take half of the time at most.
        TimeUnit.NANOSECONDS.sleep(Math.min(System.nanoTime() - start, POLL.toNanos()));
      } else {
        note(Mark.Kind.NOTE, job -> false);
      }
      LocalFiles.touch(Heartbeat.FILE);
      if (wakeUp.tryAcquire(Math.min(POLL.toMillis(), next.millisLeft()), TimeUnit.MILLISECONDS)) {
        wakeUp.drainPermits();
      }
    }
  }

  /**
   * Left alone, Java 25 fills a quarter of the node's memory with old audits before it collects.
   */
  private void collectGarbageIfTheHeapGrew() {
    if (Runtime.getRuntime().totalMemory() > heapBytes) {
      System.gc();
      heapBytes = Runtime.getRuntime().totalMemory();
    }
  }

  private boolean readConfig() {
    boolean loaded = false;
    try {
      request = options.request();
      loaded = true;
      options.say("the config was reloaded");
    } catch (IOException e) {
      options.say("the config was not reloaded, and the old one stays in use: " + Errors.reason(e));
    }
    state = state.withConfig(loaded);
    return loaded;
  }

  private Set<JobId> leaking() {
    Report last = state.report();
    return last == null
        ? Set.of()
        : last.jobs().stream()
            .filter(job -> job.verdict() == JobResult.Verdict.LEAKING)
            .map(JobResult::id)
            .collect(Collectors.toSet());
  }

  private Trigger trigger() {
    return new Trigger(
        (int) Math.min(999_999_999, Math.max(1, interval.toSeconds())),
        state.audits() == 0,
        opens.whyNot().isEmpty());
  }

  /** Records what is due between audits, such as a job's refusals. */
  private void note(Mark.Kind kind, Predicate<JobId> ended) {
    unwritten.addAll(record.take(ended));
    if ((kind == Mark.Kind.STOP || !unwritten.isEmpty())
        && state.audits() > 0
        && monitor.note(
            List.copyOf(unwritten), kind, trigger(), request.settings(), Deadline.in(timeout))) {
      unwritten.clear();
    }
  }

  private List<Fact> eventsAfter(Report report) {
    Set<JobId> running = report.jobs().stream().map(JobResult::id).collect(Collectors.toSet());
    List<Fact> events =
        Stream.concat(unwritten.stream(), record.take(job -> !running.contains(job)).stream())
            .toList();
    unwritten.clear();
    return events;
  }

  /** Returns how soon to look again, if this audit has left something open. */
  private Optional<Duration> audit(Set<JobId> confirmed) throws IOException {
    if (Thread.activeCount() > MOST_THREADS) {
      throw new IOException(
          "stopping, because earlier audits are stuck; look for a hung driver or file system");
    }
    Optional<Report> result =
        monitor.audit(
            request,
            new Monitor.Occasion(trigger(), confirmed, opens.ledger(), this::eventsAfter),
            Deadline.in(timeout));
    if (result.isPresent()) {
      Report report = result.get();
      if (report.evidence().coversJobs()) {
        opens.follow(report.evidence().inventory(), request.settings());
      }
      announce();
      complaints.addAll(options.publish(report));
      state =
          new LastAudit(
              report,
              state.audits() + 1,
              state.configLoaded(),
              opens.whyNot().isEmpty(),
              record,
              Deadline.in(interval.plus(timeout.multipliedBy(2))));
    } else {
      complaints.add("an audit was put off, because another gpu-audit is still running");
    }
    // Trouble that lasts, such as a full disk, is told once.
    complaints.stream().filter(text -> !lastComplaints.contains(text)).forEach(options::say);
    lastComplaints = Set.copyOf(complaints);
    complaints.clear();
    return result.isPresent() ? followUp.after(result.get()) : Optional.of(POLL);
  }

  /** Says whether opens are seen, whenever that changes. */
  private void announce() {
    String whyNot = opens.whyNot();
    if (!whyNot.equals(announced)) {
      options.say(
          whyNot.isEmpty()
              ? "every attempt to open a GPU is seen as it happens"
              : "opens are not seen as they happen, only at each audit: " + whyNot);
    }
    try {
      if (!whyNot.equals(announced) || !LocalFiles.touch(Heartbeat.FILE)) {
        announced = whyNot;
        Heartbeat.write(trigger().interval(), whyNot);
      }
    } catch (IOException e) {
      complaints.add("the sign of life was not written: " + Errors.reason(e));
    }
  }
}
