package gpuaudit.collect.scheduler.gridengine;

import gpuaudit.collect.scheduler.Daemon;
import gpuaudit.collect.scheduler.GpuNames;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Job;
import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Problem;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.SchedulerNames;
import gpuaudit.snapshot.Survey;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Collects Grid Engine's jobs. Most sites isolate them by having a prolog change a node's group.
 */
public final class GridEngine implements Scheduler {
  static final String NAME = "gridengine";
  static final SchedulerNames NAMES =
      new SchedulerNames(
          NAME,
          "Grid Engine",
          SchedulerNames.Role.SCHEDULER,
          Pattern.compile("sge_?(execd|shepherd).*|gridengine.*"),
          null,
          null);

  private static final Pattern CHANGES_MODES = Pattern.compile("chgrp|chown|chmod|setfacl|nvidia");
  private static final Pattern SCRIPT = Pattern.compile("/[^\\s,\\]]+");

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<Survey> survey(NodeView view) {
    Collection<Task> tasks = Task.find(view.host(), view.processes());
    Optional<Daemon> daemon =
        view.daemon("sge_execd")
            .or(
                () ->
                    tasks.stream()
                        .map(task -> new Daemon(view.host(), task.shepherds().get(0)))
                        .findFirst());
    if (daemon.isEmpty()) {
      return Optional.empty();
    }
    Qmaster qmaster = new Qmaster(daemon.get(), view);
    Modes modes =
        new Modes(
            view.inventory(),
            tasks.stream().flatMap(task -> task.groups().stream()).collect(Collectors.toSet()));
    List<Problem> problems = new ArrayList<>();
    List<Claim> claims =
        tasks.stream().map(task -> claim(task, qmaster, modes, view, problems)).toList();
    List<Diagnosis> diagnoses = List.of();
    try {
      // With every node closed, it makes no difference what closes them.
      List<String> prologs =
          !modes.anyOpen()
              ? List.of()
              : tasks.isEmpty()
                  ? qmaster.prologs()
                  : tasks.stream().map(task -> task.config().getOrDefault("prolog", "")).toList();
      diagnoses =
          modes.diagnoses(
              prologs.stream().anyMatch(prolog -> setsModes(view.host(), prolog)),
              modes.anyOpen() && !qmaster.gpuMaps().isEmpty());
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              Cause.SCHEDULER_FAILED,
              "The GPUs are open to all, and Grid Engine could not be asked what closes them: "
                  + Errors.reason(e)
                  + ".",
              "Check that qconf answers on this node."));
    }
    return Optional.of(
        new Survey(
            NAMES.facts(qmaster.version().orElse(null)), claims, diagnoses, problems, true, null));
  }

  private static Claim claim(
      Task task, Qmaster qmaster, Modes modes, NodeView view, List<Problem> problems) {
    JobId id = NAMES.job(task.id());
    List<Claim.Member> members = Claim.everyOne(task.processes(view.processes()));
    String owner = task.config().getOrDefault("job_owner", "unknown");
    Function<@Nullable Allocation, Job> job =
        given -> new Job(id, NAME, owner, task.config().getOrDefault("job_name", ""), false, given);
    Function<Job, Claim> claim =
        found ->
            Claim.of(
                found,
                task.groups().isEmpty() ? Claim.Phase.PASSING : Claim.Phase.ACTIVE,
                owner.equals("root"),
                members,
                task.shepherds());
    try {
      List<String> maps = qmaster.gpuMaps();
      if (!maps.isEmpty()) {
        return claim.apply(
            job.apply(
                fromMap(
                    qmaster.granted(task.id(), task.shepherds().get(0).identity(), maps), view)));
      }
    } catch (IOException e) {
      problems.add(
          Problem.noAllocation(
              job.apply(null), Errors.reason(e), "Check that `qstat -j` answers on this node."));
      return claim.apply(job.apply(null)).as(Claim.Standing.PROVISIONAL);
    }
    Job byGroup = job.apply(modes.allocation(task.groups()).orElse(null));
    if (byGroup.allocation() == null) {
      problems.add(
          new Problem(
              Cause.NOTHING_ALLOCATES,
              id,
              "Nothing says which GPUs "
                  + byGroup.title()
                  + " was given, and the nodes are open to all.",
              "Have a prolog give each job its GPUs by group, or declare them in"
                  + " /run/gpu-audit/allocations."));
    }
    return claim.apply(byGroup).as(Claim.Standing.PROVISIONAL);
  }

  /** An RSMAP's ids are free labels. One that names no GPU is taken to end in a minor. */
  private static Allocation fromMap(List<String> labels, NodeView view) {
    List<String> names =
        labels.stream()
            .map(
                label ->
                    label.matches("(?i)(GPU|MIG)-.*|/dev/.*|.*:.*")
                        ? label
                        : "/dev/nvidia" + label.replaceFirst(".*?(\\d*)$", "$1"))
            .toList();
    Allocation exact =
        GpuNames.allocation(
            "qstat: resource_map " + String.join(" ", labels),
            names.stream().map(name -> GpuNames.named(name, null, view)).toList(),
            false,
            true);
    return new Allocation(
        exact.source(),
        exact.gpus(),
        exact.count(),
        List.of(),
        exact.inferred() || !names.equals(labels),
        false,
        true);
  }

  /** Whether a prolog setting names a script that may change file modes. One we can't read may. */
  private static boolean setsModes(Host host, String prolog) {
    return CHANGES_MODES.matcher(prolog).find()
        || SCRIPT
            .matcher(prolog)
            .results()
            .anyMatch(
                script ->
                    host.ifReadable(Path.of(script.group()), Excerpt.matching(CHANGES_MODES))
                        .map(text -> CHANGES_MODES.matcher(text).find())
                        .orElse(true));
  }

  /** What a bundle keeps of a prolog setting, which may have any arguments. */
  static String usedOfProlog(String prolog) {
    return Stream.of(SCRIPT, CHANGES_MODES)
        .flatMap(pattern -> pattern.matcher(prolog).results())
        .map(MatchResult::group)
        .collect(Collectors.joining(" "));
  }
}
