package gpuaudit.audit;

import gpuaudit.gpu.Gpus;
import gpuaudit.host.Accounts;
import gpuaudit.host.CgroupMounts;
import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.ProcessTable;
import gpuaudit.host.Self;
import gpuaudit.model.Evidence;
import gpuaudit.model.Holder;
import gpuaudit.model.Inventory;
import gpuaudit.model.ProbeMode;
import gpuaudit.model.Problem;
import gpuaudit.scheduler.Answers;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.Survey;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One look at the node: it runs the collectors in order, and gathers what they saw. */
final class Look {
  /** Daemons of systems whose allocations only a declared record can give us. */
  private static final Pattern OTHER_SYSTEMS = Pattern.compile("sbatchd|flux-broker.*");

  /** A probe process that is older than this has been left behind. */
  private static final Duration STUCK = Duration.ofSeconds(5);

  /**
   * The outcome of a look.
   *
   * @param ran false if it failed before it could judge anything, which no waiver may hide
   */
  record Sight(Evidence evidence, Subject subject, List<String> notes, boolean ran) {}

  private final Scan.Request request;
  private final boolean withRules;
  private final List<Scheduler> schedulers;
  private final Answers answers;
  private final Accounts accounts;
  private final List<Problem> problems = new ArrayList<>();
  private Inventory inventory = Inventory.EMPTY;
  private @Nullable Inventory named;

  Look(
      Scan.Request request,
      boolean withRules,
      List<Scheduler> schedulers,
      Answers answers,
      Accounts accounts) {
    this.request = request;
    this.withRules = withRules;
    this.schedulers = schedulers;
    this.answers = answers;
    this.accounts = accounts;
  }

  /**
   * It never throws: whatever goes wrong is in the evidence, with what had been learned.
   *
   * @param doubted the jobs about which only a fresh answer will do
   * @param skipped the pids to take no notice of
   */
  Sight take(Set<String> doubted, Set<Integer> skipped, Deadline deadline) {
    try {
      Future<ProcessTable> processes =
          Deadline.start(() -> ProcessTable.readExcept(skipped, deadline.share(0.5)));
      inventory = Gpus.inventory(deadline.share(0.5), false);
      if (inventory.gpus().isEmpty()) {
        return new Sight(
            Evidence.incomplete(request.probe(), inventory, List.of()),
            Subject.NODE,
            List.of(),
            true);
      }
      if (!Self.isRoot()) {
        return failed(
            Problem.onNode(
                "not-root",
                "The audit needs root, to enter jobs' cgroups and read their policies.",
                "Run it through sudo, or have cron run it and read the result with `check"
                    + " --from`."));
      }
      ProcessTable table = deadline.await("reading the process list", processes);
      CgroupMounts mounts = deadline.call("reading the cgroup mounts", CgroupMounts::read);
      Deadline asking = deadline.share(0.65);
      return examine(
          new Scene(
              inventory,
              () -> withMigUuids(asking),
              table,
              mounts,
              accounts,
              answers,
              doubted,
              asking),
          deadline);
    } catch (IOException e) {
      return failed(unfinished(e));
    }
  }

  static Problem unfinished(IOException e) {
    return Problem.onNode(
        "scan-failed",
        "The audit could not finish: " + HostFiles.reason(e) + ".",
        "If it ran out of time, look for a hung driver or file system, or raise --timeout.");
  }

  private Sight failed(Problem problem) {
    return new Sight(
        Evidence.incomplete(request.probe(), inventory, List.of(problem)),
        Subject.NODE,
        List.of(),
        false);
  }

  private Sight examine(Scene scene, Deadline deadline) throws IOException {
    HolderSearch search = new HolderSearch(scene, deadline);
    List<Survey> surveys = survey(scene);
    Bystanders bystanders =
        new Bystanders(
            scene.processes(),
            accounts,
            scene.mounts(),
            request.settings().exempt(),
            deadline.share(0.3));
    Roster roster = new Roster(scene.processes(), surveys);
    Census census =
        new Census(scene.until(deadline.share(0.4)), bystanders, roster, request.focus());

    Observer observer =
        new Observer(
            census.places(), inventory, scene.mounts(), probeMode(scene.processes()), deadline);
    Observer.Seen seen;
    try {
      seen = observer.observe(withRules, deadline);
    } finally {
      schedulers.forEach(scheduler -> scheduler.tidy(observer.entered(), deadline));
    }
    List<Holder> holders = search.holders(census, problems::add);

    problems.addAll(census.problems(surveys));
    Evidence evidence =
        new Evidence(
            request.probe(),
            scene.mounts().layout(),
            inventory,
            surveys.stream().map(Survey::facts).toList(),
            census.jobs(),
            census.passing(),
            seen.observations(),
            seen.programs(),
            holders,
            Stream.concat(
                    roster.diagnoses().stream(),
                    surveys.stream().flatMap(survey -> survey.diagnoses().stream()))
                .toList(),
            List.copyOf(problems));
    // A job whose every place has gone since the process list was read has ended.
    Set<String> ended = new HashSet<>(census.passing());
    observer.places().forEach(place -> ended.addAll(Stream.ofNullable(place.job()).toList()));
    seen.observations().forEach(observation -> ended.remove(observation.place().job()));
    List<String> notes =
        Stream.concat(
                surveys.stream().flatMap(survey -> survey.notes().stream()),
                bystanders.unknownNames().stream()
                    .map(name -> "The exempt " + name + " is not known on this node."))
            .toList();
    return new Sight(evidence.without(ended), census.subject(), notes, true);
  }

  /** An open() that hangs can't be killed, and each scan would leave one more behind. */
  private ProbeMode probeMode(ProcessTable processes) {
    Instant longAgo = Instant.now().minus(STUCK);
    boolean stuck =
        request.probe() == ProbeMode.OPEN
            && processes.all().stream()
                .anyMatch(
                    process ->
                        Roster.isProbe(process) && processes.started(process).isBefore(longAgo));
    return stuck ? ProbeMode.ACCESS : request.probe();
  }

  private List<Survey> survey(Scene scene) {
    List<Future<Optional<Survey>>> running =
        schedulers.stream()
            .map(
                scheduler ->
                    Deadline.start(
                        () -> scheduler.survey(scene.until(scene.deadline().share(0.95)))))
            .toList();
    List<Survey> surveys = new ArrayList<>();
    for (Future<Optional<Survey>> each : running) {
      try {
        scene.deadline().await("asking a scheduler about its jobs", each).ifPresent(surveys::add);
      } catch (IOException e) {
        problems.add(
            Problem.onNode(
                "scheduler-failed",
                "Jobs may have been missed: " + HostFiles.reason(e) + ".",
                "Check that the scheduler's files and commands answer on this node."));
      }
    }
    if (!problems.isEmpty()) {
      return List.of(); // that scheduler's jobs would look like processes outside every job
    }
    if (surveys.stream().noneMatch(Survey::schedules)) {
      scene.processes().all().stream()
          .filter(
              process ->
                  !accounts.isOrdinary(process.realUid())
                      && OTHER_SYSTEMS.matcher(process.name()).matches())
          .findFirst()
          .ifPresent(
              daemon ->
                  problems.add(
                      Problem.onNode(
                          "no-scheduler",
                          daemon.name() + " runs here, and its allocations can't be read.",
                          "Have a prolog declare each job's GPUs in /run/gpu-audit/allocations.")));
    }
    return surveys;
  }

  private synchronized Inventory withMigUuids(Deadline deadline) {
    if (named == null) {
      try {
        named = Gpus.inventory(deadline.share(0.5), true);
      } catch (IOException e) {
        named = inventory;
      }
    }
    return named;
  }
}
