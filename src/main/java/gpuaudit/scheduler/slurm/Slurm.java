package gpuaudit.scheduler.slurm;

import gpuaudit.host.Budget;
import gpuaudit.host.Cleanup;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.CgroupLayout;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.node.process.Daemon;
import gpuaudit.node.process.PamStack;
import gpuaudit.scheduler.Drainer;
import gpuaudit.scheduler.JobVariables;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.canary.Submitter;
import gpuaudit.scheduler.slurm.advice.ShardsOfInstances;
import gpuaudit.scheduler.slurm.advice.Shortage;
import gpuaudit.scheduler.slurm.advice.SlurmAdvice;
import gpuaudit.scheduler.slurm.advice.SlurmDiagnoser;
import gpuaudit.scheduler.slurm.advice.SlurmdLog;
import gpuaudit.scheduler.slurm.conf.Gres;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.NodeName;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import gpuaudit.scheduler.slurm.conf.Slurmd;
import gpuaudit.scheduler.slurm.control.SlurmDrainer;
import gpuaudit.scheduler.slurm.control.SlurmSubmitter;
import gpuaudit.scheduler.slurm.jobs.Controller;
import gpuaudit.scheduler.slurm.jobs.Inquiry;
import gpuaudit.scheduler.slurm.jobs.JobClaims;
import gpuaudit.scheduler.slurm.jobs.JobProcesses;
import gpuaudit.scheduler.slurm.jobs.JobRecord;
import gpuaudit.scheduler.slurm.jobs.Leftovers;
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
import java.util.Set;
import java.util.concurrent.Future;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Collects Slurm's jobs on this node, and what the controller says each was given. */
public final class Slurm implements Scheduler {

  private static final Pattern VERSION = Pattern.compile("\\d\\d\\.\\d\\d\\.\\d{1,3}");

  /** Start times come from the kernel in hundredths of a second. */
  private static final Duration CLOCK_SLACK = Duration.ofMillis(30);

  private volatile List<JobProcesses> lastSeen = List.of();

  @Override
  public SchedulerNames names() {
    return SlurmNames.ALL;
  }

  @Override
  public Optional<JobVariables> variables() {
    return Optional.of(
        JobVariables.of(
                names().id(),
                "SLURM_JOB_ID",
                "SLURMD_NODENAME",
                "SLURM_JOB_GPUS",
                "SLURM_STEP_GPUS")
            .alwaysSetAfter("`--gres=gpu:1` or `--gpus=1`")
            .counting(
                new JobVariables.Counts(
                    "SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE", "SLURM_STEP_ID")));
  }

  @Override
  public Optional<SchedulerState> read(NodeView view) throws IOException {
    List<JobProcesses> jobs = JobProcesses.find(view);
    lastSeen = jobs;
    Host host = view.host();
    Optional<Daemon> slurmd = view.daemon("slurmd");
    if (slurmd.isEmpty() && jobs.isEmpty()) {
      return Optional.empty();
    }
    Install install = Install.of(host, slurmd.or(() -> anyStepd(host, jobs)), view.answers());
    // Whatever was remembered holds only for this slurmd and this set of GPUs.
    String epoch =
        slurmd.map(daemon -> daemon.process().identity()).orElse("-") + " " + view.fingerprint();
    Future<Optional<String>> version = view.deadline().start(() -> version(install, epoch, view));
    NodeConfig config =
        NodeName.find(
            install,
            jobs.stream().map(JobProcesses::id).collect(Collectors.toSet()),
            view.deadline());
    Controller controller =
        new Controller(
            install, config.name(), Budget.WITH_MARGIN.of(Budget.WITH_MARGIN.of(view.deadline())));
    Inquiry inquiry = new Inquiry(controller, epoch, view);
    inquiry.ask(jobs);
    String release = view.deadline().await("scontrol --version", version).orElse(null);
    GresMap map =
        GresMap.of(
            config,
            view.inventory(),
            file -> nodeOf(host, file, view.inventory()),
            Slurmd.of(install, slurmd, release));

    List<Problem> problems = new ArrayList<>(notUnderstood(config, map));
    Optional<Instant> daemonStart = slurmd.map(daemon -> started(daemon.process(), view));
    Map<JobId, Instant> starts = new LinkedHashMap<>();
    List<Claim> claims = new ArrayList<>();
    JobClaims claimer = new JobClaims(view, config, map);
    for (JobProcesses job : jobs) {
      Instant start = started(job.oldest(), view);
      Inquiry.JobLookup answer = inquiry.about(job);
      Claim claim = claimer.of(job, answer, daemonStart.filter(start::isAfter).orElse(start));
      claims.add(claim);
      starts.put(claim.job().id(), start);
    }
    if (view.everyAllocation()) {
      long gpus = jobs.stream().map(inquiry::about).mapToLong(Slurm::gpusInUse).sum();
      List<Claim> idle = claimer.withoutProcesses(controller, claims, gpus);
      claims.removeIf(
          claim -> idle.stream().anyMatch(other -> other.job().id().equals(claim.job().id())));
      claims.addAll(idle);
    }
    problems.addAll(claimer.problems());

    SlurmDiagnoser diagnoser =
        new SlurmDiagnoser(
            config,
            map,
            view.inventory(),
            new SlurmDiagnoser.SinceLoaded(release, daemonStart.orElse(null), starts),
            view.mounts().layout() != CgroupLayout.V1,
            SlurmDiagnoser.Lookups.of(view, slurmd));
    SchedulerFacts facts =
        SlurmNames.ALL.facts(release, map.indices(), map.inferred(), diagnoser.settings());
    List<Diagnosis> diagnoses = new ArrayList<>(SlurmdLog.failures(view, config));
    diagnoses.addAll(diagnoser.diagnoses());
    ShardsOfInstances.of(release, claims, view.inventory()).ifPresent(diagnoses::add);
    Shortage.of(
            config, map, view.inventory(), jobs.isEmpty(), () -> complaint(controller, epoch, view))
        .ifPresent(diagnoses::add);
    diagnoses.addAll(SlurmAdvice.on(view.inventory(), config, sshdStack(view, claims)));
    return Optional.of(
        new SchedulerState(facts, claims, diagnoses, problems, slurmd.isPresent(), null));
  }

  /** Jobs outlive a stopped slurmd, and their slurmstepd comes from the same install. */
  private static Optional<Daemon> anyStepd(Host host, List<JobProcesses> jobs) {
    return jobs.stream()
        .flatMap(job -> job.stepds().values().stream())
        .findFirst()
        .map(stepd -> new Daemon(host, stepd));
  }

  /** It matters only to the fix for a person's process outside every job. */
  private static Optional<PamStack> sshdStack(NodeView view, List<Claim> claims) {
    Set<Integer> inJobs =
        claims.stream().flatMap(Claim::processes).map(Proc::pid).collect(Collectors.toSet());
    return view.processes().all().stream()
            .anyMatch(
                process ->
                    view.users().isOrdinary(process.realUid()) && !inJobs.contains(process.pid()))
        ? Host.ifKnown(() -> PamStack.of(view.host(), "sshd"))
        : Optional.empty();
  }

  private static long gpusInUse(Inquiry.JobLookup answer) {
    JobRecord record = answer.record();
    return record == null || !record.isActive()
        ? 0
        : Gres.countOfGpus(Objects.requireNonNullElse(record.gres(), ""));
  }

  @Override
  public Optional<SchedulerFacts> describe(
      Host host, Inventory inventory, ProcessTable processes, Deadline deadline) {
    // Only root can inspect slurmd. Others get the files in their usual places.
    if (processes.roots().stream().noneMatch(process -> Daemon.isCalled(process, "slurmd"))) {
      return Optional.empty();
    }
    Optional<Daemon> slurmd = Daemon.oldest(host, processes, "slurmd");
    Install install = Install.of(host, slurmd);
    GresMap map =
        GresMap.of(
            NodeName.find(install, Set.of(), deadline),
            inventory,
            file -> nodeOf(host, file, inventory),
            Slurmd.of(install, slurmd, release(install, deadline).orElse(null)));
    return Optional.of(SlurmNames.ALL.facts(null, map.indices(), map.inferred(), Map.of()));
  }

  @Override
  public Optional<Submitter> submitter(
      Host host, ProcessTable processes, Submitter.Options options, Account user) {
    return Daemon.oldest(host, processes, "slurmd")
        .map(slurmd -> Install.of(host, Optional.of(slurmd)))
        .map(install -> new SlurmSubmitter(install, options, user));
  }

  @Override
  public Optional<Drainer> drainer(Host host, ProcessTable processes, Deadline deadline) {
    return SlurmDrainer.of(host, processes, deadline);
  }

  @Override
  public void tidy(Cleanup cleanup, Collection<String> entered, Deadline deadline) {
    Leftovers.remove(cleanup, entered, lastSeen, deadline);
  }

  private static List<Problem> notUnderstood(NodeConfig config, GresMap map) {
    if (config.line().isEmpty() && config.faults().isEmpty()) {
      return List.of(
          Problem.onNode(
              Cause.CONFIG_NOT_UNDERSTOOD,
              String.format(
                  "No NodeName line in %s is about %s, so which GPUs Slurm manages here is"
                      + " unknown.",
                  config.slurm().path(), config.name()),
              "Check that slurmd reads this file. If it does, give the node's line a NodeHostname,"
                  + " or start slurmd with -N."));
    }
    return Stream.concat(config.faults().stream(), Stream.ofNullable(map.fault()))
        .distinct()
        .map(
            fault ->
                Problem.onNode(
                    Cause.CONFIG_NOT_UNDERSTOOD,
                    "Slurm's configuration could not be read whole: " + fault + ".",
                    "Correct that line. Slurm itself is likely to refuse it at its next start."))
        .toList();
  }

  /** The controller judges a node's GRES when slurmd starts, so its silence holds for the epoch. */
  private static Optional<String> complaint(Controller controller, String epoch, NodeView view) {
    String key = String.join(" ", SlurmNames.ID, epoch, "gres accepted");
    if (view.answers().recall(key).isPresent()) {
      return Optional.empty();
    }
    try {
      Optional<String> complaint = controller.gresComplaint();
      if (complaint.isEmpty()) {
        view.answers().remember(key, "");
      }
      return complaint;
    } catch (IOException e) {
      return Optional.empty(); // the files still show a GPU that is gone
    }
  }

  private static Optional<String> version(Install install, String epoch, NodeView view) {
    String key = String.join(" ", SlurmNames.ID, epoch, "version");
    Optional<String> version = view.answers().recall(key);
    if (version.isEmpty()) {
      version = release(install, view.deadline());
      version.ifPresent(found -> view.answers().remember(key, found));
    }
    return version;
  }

  private static Optional<String> release(Install install, Deadline deadline) {
    try {
      Command command = install.command("scontrol", "--version").keeping(Excerpt.matching(VERSION));
      Deadline patience = Budget.QUESTION.of(deadline).atMost(Duration.ofSeconds(2));
      String printed = install.host().run(command, patience).out();
      return VERSION.matcher(printed).results().map(MatchResult::group).findFirst();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** gres.conf may name a device by any path, so the numbers decide. */
  public static String nodeOf(Host host, String file, Inventory inventory) {
    if (inventory.node(file).isPresent() || !file.startsWith("/")) {
      return file;
    }
    return host.stat(Path.of(file))
        .filter(Stat::isCharacterDevice)
        .flatMap(
            stat ->
                inventory.nodes().stream()
                    .filter(node -> node.major() == stat.major() && node.minor() == stat.minor())
                    .findFirst())
        .map(DeviceNode::path)
        .orElse(file);
  }

  private static Instant started(Proc process, NodeView view) {
    return view.processes().started(process).plus(CLOCK_SLACK);
  }
}
