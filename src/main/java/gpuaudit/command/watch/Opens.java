package gpuaudit.command.watch;

import gpuaudit.audit.opens.Ledger;
import gpuaudit.audit.opens.OpenAttempt;
import gpuaudit.audit.reach.Decision;
import gpuaudit.host.Deadline;
import gpuaudit.host.Workers;
import gpuaudit.host.live.LiveHost;
import gpuaudit.host.live.OpenFeed;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.snapshot.CgroupMounts;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.node.cgroup.MountReader;
import gpuaudit.node.gpu.Gpus;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Keeps the kernel's reports of opens coming, and passes them to the ledger. */
final class Opens implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  /** Repeats are reported up to this late, and so are lost with their feed. */
  private static final Duration REPEATS = Duration.ofSeconds(2);

  private final LiveHost host;
  private final OpenRecord record;
  private final Ledger ledger;
  private final Consumer<Ledger.Urgency> wanted;
  private @Nullable OpenFeed feed;
  private Map<List<Integer>, String> watched = Map.of();
  private String whyNot = "the first audit has not begun";
  private Instant lastRunning = Instant.EPOCH;

  /** {@code wanted} is called on another thread, for each attempt that wants an audit. */
  Opens(LiveHost host, OpenRecord record, Consumer<Ledger.Urgency> wanted) {
    this.host = host;
    this.record = record;
    this.wanted = wanted;
    ledger = new Ledger(host, record::add);
  }

  Ledger ledger() {
    return ledger;
  }

  /** Empty while every attempt is seen. */
  String whyNot() {
    return whyNot;
  }

  /** Whether the feed has ended by itself, since the last call. */
  boolean hasDied() {
    if (feed == null || feed.isRunning()) {
      lastRunning = host.now();
      return false;
    }
    return true;
  }

  /** Watches the nodes of this inventory from now on, or of the node's own if there is none yet. */
  void follow(@Nullable Inventory known, Settings settings) {
    Instant since = lastRunning;
    boolean died = hasDied();
    try (Workers workers = new Workers()) {
      if (!settings.seesOpens()) {
        throw new IOException("the config turns that off");
      }
      Deadline deadline = workers.until(Deadline.in(PATIENCE));
      Inventory inventory =
          known == null ? settings.audited(Gpus.inventory(host, deadline)) : known;
      List<DeviceNode> nodes = inventory.nodes().stream().filter(OpenNodes::isSought).toList();
      Map<List<Integer>, String> byNumbers =
          nodes.stream()
              .collect(
                  Collectors.toMap(
                      node -> List.of(node.major(), node.minor()),
                      DeviceNode::path,
                      (one, other) -> one));
      if (feed == null || died || !byNumbers.equals(watched)) {
        // The old feed ends only once the new one runs, so nothing falls between them.
        OpenFeed next = start(nodes, byNumbers, deadline);
        close();
        feed = next;
        watched = byNumbers;
      }
      whyNot = "";
    } catch (IOException | UncheckedIOException e) {
      close();
      whyNot = Errors.reason(e);
    }
    if (died) {
      record.lose(0, since.minus(REPEATS), host.now());
    }
  }

  private OpenFeed start(
      List<DeviceNode> nodes, Map<List<Integer>, String> byNumbers, Deadline deadline)
      throws IOException {
    CgroupMounts mounts =
        MountReader.read(
            host,
            deadline.call("reading the process list", () -> host.processes(Set.of(), deadline)));
    String top = mounts.top(2).orElseThrow(() -> new IOException("cgroup v2 is not mounted"));
    return new OpenFeed(host, top, nodes, new Arrivals(byNumbers, mounts.pathOf(top)), deadline);
  }

  /** Turns one feed's events into attempts. */
  private final class Arrivals implements OpenFeed.Listener {
    private final Map<List<Integer>, String> nodes;
    private final String top;
    private Instant last = host.now();

    Arrivals(Map<List<Integer>, String> nodes, String top) {
      this.nodes = nodes;
      this.top = top;
    }

    @Override
    public void attempted(OpenFeed.Event event) {
      Optional<Proc> alive = stillThere(event);
      Map<String, String> cgroups =
          event.cgroup() == null ? Map.of() : Map.of("", pathOf(event.cgroup()));
      Proc process =
          alive.orElseGet(
              () ->
                  new Proc(
                      event.pid(),
                      event.pid(),
                      0,
                      0,
                      event.name(),
                      0,
                      event.uid(),
                      event.uid() == 0,
                      new Credentials(event.uid(), event.gid(), List.of()),
                      cgroups));
      String node = nodes.getOrDefault(List.of(event.major(), event.minor()), "");
      ledger
          .add(
              new OpenAttempt(
                  process,
                  alive.isPresent(),
                  node,
                  event.time(),
                  event.time(),
                  event.count(),
                  Decision.UNKNOWN))
          .ifPresentOrElse(
              wanted, () -> record.lose(event.count(), event.time().minus(REPEATS), event.time()));
      last = event.time();
    }

    private String pathOf(String below) {
      return below.isEmpty() ? top : top.equals("/") ? below : top + below;
    }

    /** The process, unless it has ended, or has since changed its user or its cgroup. */
    private Optional<Proc> stillThere(OpenFeed.Event event) {
      String below = event.cgroup();
      try {
        return event.pid() == 0
            ? Optional.empty()
            : host.process(event.pid())
                .filter(
                    process ->
                        process.realUid() == event.uid()
                            && (below == null || pathOf(below).equals(process.cgroups().get(""))));
      } catch (IOException | UncheckedIOException e) {
        return Optional.empty();
      }
    }

    /** The buffer filled behind the last attempt that was read from it. */
    @Override
    public void lost(long count) {
      record.lose(count, last.minus(REPEATS), host.now());
      wanted.accept(Ledger.Urgency.SOON);
    }
  }

  @Override
  public void close() {
    if (feed != null) {
      feed.close();
      feed = null;
    }
  }
}
