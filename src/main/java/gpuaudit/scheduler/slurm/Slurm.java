package gpuaudit.scheduler.slurm;

import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.ProcessTable;
import gpuaudit.host.Self;
import gpuaudit.host.Stat;
import gpuaudit.model.Allocation;
import gpuaudit.model.DeviceNode;
import gpuaudit.model.Inventory;
import gpuaudit.model.Job;
import gpuaudit.model.Problem;
import gpuaudit.model.SchedulerFacts;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.Submitter;
import gpuaudit.scheduler.Survey;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Collects Slurm's jobs on this node, and what the controller says each was given. */
public final class Slurm implements Scheduler {
  static final String NAME = "slurm";

  /** Start times come from the kernel in hundredths of a second. */
  private static final Duration CLOCK_SLACK = Duration.ofMillis(30);

  private volatile List<JobProcesses> lastSeen = List.of();

  static NodeConfig config(Install install) {
    return NodeConfig.read(install, List.of(Self.shortHostName(), Self.hostName(), "localhost"));
  }

  @Override
  public Optional<Survey> survey(Scene scene) throws IOException {
    List<JobProcesses> jobs = JobProcesses.find(scene.processes(), scene.mounts());
    lastSeen = jobs;
    Optional<Proc> slurmd = scene.processes().daemon("slurmd");
    if (slurmd.isEmpty() && jobs.isEmpty()) {
      return Optional.empty();
    }
    Install install =
        Install.of(
            slurmd.or(
                () -> jobs.stream().flatMap(job -> job.stepds().values().stream()).findFirst()));
    // Whatever was remembered holds only for this slurmd and this set of GPUs.
    String epoch = slurmd.map(Proc::identity).orElse("-") + " " + scene.fingerprint();
    Future<Optional<String>> version = Deadline.start(() -> version(install, epoch, scene));
    NodeConfig config = config(install);
    GresMap map = GresMap.of(config, scene.inventory(), file -> nodeOf(file, scene.inventory()));
    Controller controller = new Controller(install, config.name(), scene.deadline().share(0.8));
    Inquiry inquiry = new Inquiry(controller, epoch, scene);
    inquiry.ask(jobs);

    List<Problem> problems = new ArrayList<>();
    Stream.concat(config.faults().stream(), Stream.ofNullable(map.fault()))
        .distinct()
        .forEach(
            fault ->
                problems.add(
                    Problem.onNode(
                        "config-not-understood",
                        "Slurm's configuration could not be read whole: " + fault + ".",
                        "Correct that line. Slurm itself is likely to refuse it at its next"
                            + " start.")));
    Optional<Instant> daemonStart = slurmd.map(process -> started(process, scene));
    Map<String, Instant> starts = new LinkedHashMap<>();
    List<Claim> claims = new ArrayList<>();
    for (JobProcesses job : jobs) {
      Instant start = started(job.oldest(), scene);
      boolean stale =
          config.gres().modified().isAfter(daemonStart.filter(start::isAfter).orElse(start));
      Claim claim = claim(job, inquiry.about(job), config, map, stale, scene, problems);
      claims.add(claim);
      starts.put(claim.job().id(), start);
    }
    String release = scene.deadline().await("scontrol --version", version).orElse(null);
    Diagnoser diagnoser =
        new Diagnoser(
            config,
            map,
            scene.inventory(),
            new Diagnoser.History(release, daemonStart.orElse(null), starts),
            !scene.mounts().layout().equals("v1"));
    SchedulerFacts facts =
        new SchedulerFacts(NAME, release, map.indices(), map.inferred(), diagnoser.settings());
    return Optional.of(new Survey(facts, claims, diagnoser.diagnoses(), problems));
  }

  @Override
  public Optional<SchedulerFacts> describe(
      Inventory inventory, ProcessTable processes, Deadline deadline) {
    // Only root can inspect slurmd. Others get the files in their usual places.
    if (processes.all().stream()
        .noneMatch(process -> process.realUid() == 0 && process.name().equals("slurmd"))) {
      return Optional.empty();
    }
    GresMap map =
        GresMap.of(
            config(Install.of(processes.daemon("slurmd"))),
            inventory,
            file -> nodeOf(file, inventory));
    return Optional.of(new SchedulerFacts(NAME, null, map.indices(), map.inferred(), Map.of()));
  }

  @Override
  public Optional<Submitter> submitter(
      ProcessTable processes, Submitter.Options options, List<String> account) {
    return processes
        .daemon("slurmd")
        .map(slurmd -> Install.of(Optional.of(slurmd)))
        .map(install -> new SlurmSubmitter(install, config(install), options, account));
  }

  @Override
  public void tidy(Collection<String> entered, Deadline deadline) {
    Leftovers.remove(entered, lastSeen, deadline);
  }

  private static Claim claim(
      JobProcesses found,
      Inquiry.Answer answer,
      NodeConfig config,
      GresMap map,
      boolean stale,
      Scene scene,
      List<Problem> problems) {
    JobRecord record = answer.record();
    String id = NAME + ":" + (record == null ? found.id() : record.id());
    Claim.Phase phase = phase(found, answer, config);
    String failure =
        Objects.requireNonNullElse(answer.failure(), "the controller knows no such job");
    Allocation allocation = null;
    if (record != null) {
      String gres = record.gres();
      failure = "scontrol shows no allocation on a node named " + config.name();
      try {
        allocation = gres == null ? null : map.allocation(gres, record.exclusive(), stale);
      } catch (IllegalArgumentException e) {
        failure = HostFiles.reason(e);
      }
    }
    Long named = record == null ? null : record.owner();
    long owner = named == null ? Claim.apparentOwner(found.members()) : named;
    Job job =
        new Job(
            id,
            NAME,
            scene.userName(owner),
            record == null ? "" : record.name(),
            record != null && record.state().equals("SUSPENDED"),
            allocation);
    Claim claim = Claim.of(job, phase, owner == 0, found.members(), found.helpers());
    if (claim.isJudged() && allocation == null) {
      problems.add(
          Problem.noAllocation(
              job,
              failure,
              "Check that slurmctld answers `scontrol -d show job "
                  + job.localId()
                  + "` on this node."));
    }
    return claim;
  }

  private static Claim.Phase phase(JobProcesses found, Inquiry.Answer answer, NodeConfig config) {
    JobRecord record = answer.record();
    boolean tended = !found.stepds().isEmpty();
    if (found.members().isEmpty()) {
      return Claim.Phase.PASSING;
    }
    if (record == null) {
      // A job that slurmstepd still tends and the controller has never heard of is unverified.
      return answer.failure() != null || tended ? Claim.Phase.ACTIVE : Claim.Phase.ENDED;
    }
    if (record.isActive()) {
      return Claim.Phase.ACTIVE;
    }
    boolean overdue =
        record.endTime() > 0
            && Instant.now().getEpochSecond() > record.endTime() + config.secondsToEnd();
    return overdue || (record.isOver() && !tended) ? Claim.Phase.ENDED : Claim.Phase.PASSING;
  }

  private static Optional<String> version(Install install, String epoch, Scene scene) {
    String key = String.join(" ", NAME, epoch, "version");
    Optional<String> version = scene.answers().recall(key);
    try {
      if (version.isEmpty()) {
        String printed =
            install
                .run(
                    "scontrol",
                    List.of("--version"),
                    Map.of(),
                    scene.deadline().share(0.5).atMost(Duration.ofSeconds(2)))
                .out();
        version =
            Pattern.compile("\\d\\d\\.\\d\\d\\.\\d{1,3}")
                .matcher(printed)
                .results()
                .map(MatchResult::group)
                .findFirst();
        version.ifPresent(found -> scene.answers().remember(key, found));
      }
      return version;
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** gres.conf may name a device by any path, so the numbers decide. */
  static String nodeOf(String file, Inventory inventory) {
    if (inventory.node(file).isPresent() || !file.startsWith("/")) {
      return file;
    }
    return Stat.of(Path.of(file))
        .filter(Stat::isCharacterDevice)
        .flatMap(
            stat ->
                inventory.nodes().stream()
                    .filter(node -> node.major() == stat.major() && node.minor() == stat.minor())
                    .findFirst())
        .map(DeviceNode::path)
        .orElse(file);
  }

  private static Instant started(Proc process, Scene scene) {
    return scene.processes().started(process).plus(CLOCK_SLACK);
  }
}
