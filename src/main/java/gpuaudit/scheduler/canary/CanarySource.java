package gpuaudit.scheduler.canary;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.snapshot.Account;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs canaries on one node. One instance serves one acceptance test. */
public interface CanarySource {
  /** {@code obstacle} says why it can't apply on this node. */
  record Case(String name, Canary canary, @Nullable String obstacle) {
    public static Case of(String name, Canary canary) {
      return new Case(name, canary, null);
    }
  }

  /**
   * One way in which the node's GPUs are handed out.
   *
   * @param count how many jobs can have one each
   * @param several a canary may take more than one
   */
  record Pool(String name, int count, boolean several) {
    public Canary canary(int gpus) {
      return new Canary(gpus, name, Canary.Trick.NONE, "");
    }
  }

  /**
   * What to run.
   *
   * @param managed the GPUs that the pools cover
   * @param ways the other ways in which users arrive, tried once the usual one has been
   */
  record Plan(List<Case> cases, List<Pool> pools, List<Gpu> managed, List<Case> ways) {
    public Plan(List<Case> cases, List<Pool> pools, List<Gpu> managed) {
      this(cases, pools, managed, List.of());
    }
  }

  /**
   * The node as a place to log in to.
   *
   * @param unadopted what to do, unless the scheduler is set up to put a login into a job
   */
  record Login(Host host, Account user, Optional<String> unadopted) {}

  /** How far a job that the scheduler still has is from starting. */
  enum Wait {
    /** It runs, or is ending. */
    STARTED,
    /** The scheduler has not looked at it yet, and gives no reason. */
    UNSEEN,
    /** It may start in the scheduler's next cycle. */
    UNMATCHED,
    /** What it asked for is taken, or is not there. */
    RESOURCES,
    /** Something else holds it back. */
    HELD,
    /** It will never start, as when its image is not there. */
    HOPELESS,
    /** It has ended, and is listed only for its reason. */
    ENDED
  }

  /** A job that the scheduler still has. {@code reason} is in the scheduler's words, to show. */
  record State(Wait waits, String reason) {
    public boolean isPending() {
      return waits != Wait.STARTED && waits != Wait.ENDED;
    }

    public boolean mayStartSoon() {
      return waits == Wait.UNSEEN || waits == Wait.UNMATCHED;
    }
  }

  /** Site policy does not allow such a job. Any other failure is a plain IOException. */
  final class Refused extends IOException {
    public Refused(String message) {
      super(message);
    }
  }

  /** Why no job can start on this node now, and what to do about it. */
  Optional<Problem> obstacle(Deadline deadline) throws IOException;

  /** What to run on a node with these GPUs. It comes before all that follows. */
  Plan plan(Inventory inventory, List<SchedulerFacts> schedulers) throws IOException;

  /** The plan in words, a line each. */
  List<String> dryRun(Plan plan) throws IOException;

  /** The kinds of job that this test says nothing of. */
  List<String> notTested();

  /** Nothing where the users of the canaries have no accounts on the node. */
  default Optional<Login> login() {
    return Optional.empty();
  }

  /** What to do if an audit leaves a running canary out. Nothing if it never should. */
  default Optional<String> ifLeftOut() {
    return Optional.empty();
  }

  JobId submit(Canary canary, Deadline deadline) throws IOException;

  /** Our canaries that the scheduler still has, by id. */
  Map<JobId, State> states(Deadline deadline) throws IOException;

  /** What the canary has written so far: for each node, "job NODE" and what the shell said. */
  String output(JobId id);

  void cancel(Collection<JobId> ids, Deadline deadline) throws IOException;

  /** Removes all that this test has made, even a job whose id we never got to read. */
  void cancelAll(Deadline deadline) throws IOException;
}
