package gpuaudit.command.watch;

import gpuaudit.audit.Scan;
import gpuaudit.command.history.Trigger;
import gpuaudit.command.monitor.Monitor;
import gpuaudit.host.Deadline;
import gpuaudit.host.Stat;
import gpuaudit.host.live.LiveHost;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;

/** Audits when a job starts or ends, and at a fixed interval. One thread does it all. */
public final class Watch {
  /** The pause between polls, and after an audit. Jobs that start within it share one audit. */
  private static final Duration POLL = Duration.ofMillis(500);

  /** A prolog may declare a job whose processes are there already. */
  private static final Path DECLARED = Path.of("/run/gpu-audit/allocations");

  /** An audit abandons a thread that is stuck in a dead mount. They must not pile up for ever. */
  private static final int MOST_THREADS = 500;

  /** What the command line asks for. */
  public interface Options {
    /** Reads the config. */
    Scan.Request request() throws IOException;

    /** Returns a message for each output that failed. */
    List<String> publish(Report report);

    void say(String message);
  }

  private final LiveHost host;
  private final Options options;
  private final Duration interval;
  private final Duration timeout;
  private final Monitor monitor;
  private final JobChanges jobs = new JobChanges();
  private final FollowUp followUp = new FollowUp();
  private final Semaphore wakeUp = new Semaphore(0);
  private final AtomicBoolean reloading = new AtomicBoolean();
  private final Set<String> complaints = new LinkedHashSet<>();
  private Set<String> lastComplaints = Set.of();
  private Optional<Instant> lastDeclared = Optional.empty();
  private boolean blind;
  private long heapBytes = Runtime.getRuntime().totalMemory();
  private Scan.Request request;
  private volatile LastAudit state;
  private volatile boolean stopping;

  /** It fails if the config is bad. {@code timeout} bounds each audit. */
  public Watch(LiveHost host, Options options, Duration interval, Duration timeout)
      throws IOException {
    this.host = host;
    this.options = options;
    this.interval = interval;
    this.timeout = timeout;
    monitor = new Monitor(host, true, complaints::add);
    request = options.request();
    state = new LastAudit(null, 0, true, Deadline.in(timeout));
  }

  /** Any thread may call this and the next two. */
  public LastAudit state() {
    return state;
  }

  public void reload() {
    reloading.set(true);
    wakeUp.release();
  }

  /** An audit in progress is finished, since it may have to tidy up after its probes. */
  public void stop() {
    stopping = true;
    wakeUp.release();
  }

  /** Returns once it has been stopped. */
  public void run() throws IOException, InterruptedException {
    Deadline regular = Deadline.in(Duration.ZERO);
    Deadline next = regular;
    while (!stopping) {
      boolean changed = hasNodeChanged();
      boolean reloaded = reloading.getAndSet(false) && readConfig();
      if (changed || reloaded || next.passed()) {
        // A job that is known to leak is asked about again at the interval, not at each job's
        // start.
        boolean afresh = regular.passed();
        regular = afresh ? Deadline.in(interval) : regular;
        next = audit(afresh ? Set.of() : leaking()).map(regular::atMost).orElse(regular);
        collectGarbageIfTheHeapGrew();
      }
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

  /** A node that goes out of sight, or comes back, earns one audit, which says what is wrong. */
  private boolean hasNodeChanged() {
    Optional<Instant> before = lastDeclared;
    boolean wasBlind = blind;
    try {
      lastDeclared = host.stat(DECLARED).map(Stat::modified);
      boolean changed = jobs.poll(host.processFeed());
      blind = false;
      return changed || wasBlind || !lastDeclared.equals(before);
    } catch (UncheckedIOException e) {
      blind = true;
      return !wasBlind;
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
    state = new LastAudit(state.report(), state.audits(), loaded, state.overdue());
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

  /** Returns how soon to look again, if this audit has left something open. */
  private Optional<Duration> audit(Set<JobId> confirmed) throws IOException {
    if (Thread.activeCount() > MOST_THREADS) {
      throw new IOException(
          "stopping, because earlier audits are stuck; look for a hung driver or file system");
    }
    Optional<Report> result =
        monitor.audit(
            request,
            confirmed,
            new Trigger(
                (int) Math.min(Integer.MAX_VALUE, Math.max(1, interval.toSeconds())),
                state.audits() == 0),
            Deadline.in(timeout));
    if (result.isPresent()) {
      complaints.addAll(options.publish(result.get()));
      state =
          new LastAudit(
              result.get(),
              state.audits() + 1,
              state.configLoaded(),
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
}
