package gpuaudit.scheduler.gridengine;

import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.model.Allocation;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Job;
import gpuaudit.model.Problem;
import gpuaudit.model.SchedulerFacts;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.GpuIds;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.Survey;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Collects Grid Engine's jobs. Most sites isolate them by having a prolog change a node's group.
 */
public final class GridEngine implements Scheduler {
  static final String NAME = "gridengine";

  @Override
  public Optional<Survey> survey(Scene scene) {
    Collection<Task> tasks = Task.find(scene.processes());
    Optional<Proc> daemon =
        scene
            .processes()
            .daemon("sge_execd")
            .or(() -> tasks.stream().map(task -> task.shepherds().get(0)).findFirst());
    if (daemon.isEmpty()) {
      return Optional.empty();
    }
    Qmaster qmaster = new Qmaster(daemon.get(), scene);
    Modes modes =
        new Modes(
            scene.inventory(),
            tasks.stream().flatMap(task -> task.groups().stream()).collect(Collectors.toSet()));
    List<Problem> problems = new ArrayList<>();
    List<Claim> claims =
        tasks.stream().map(task -> claim(task, qmaster, modes, scene, problems)).toList();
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
              prologs.stream().anyMatch(GridEngine::setsModes),
              modes.anyOpen() && !qmaster.gpuMaps().isEmpty());
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              "scheduler-failed",
              "The GPUs are open to all, and Grid Engine could not be asked what closes them: "
                  + HostFiles.reason(e)
                  + ".",
              "Check that qconf answers on this node."));
    }
    return Optional.of(
        new Survey(
            new SchedulerFacts(NAME, qmaster.version().orElse(null)), claims, diagnoses, problems));
  }

  private static Claim claim(
      Task task, Qmaster qmaster, Modes modes, Scene scene, List<Problem> problems) {
    String id = NAME + ":" + task.id();
    List<Claim.Member> members = Claim.everyOne(task.processes(scene.processes()));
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
                    qmaster.granted(task.id(), task.shepherds().get(0).identity(), maps), scene)));
      }
    } catch (IOException e) {
      problems.add(
          Problem.noAllocation(
              job.apply(null), HostFiles.reason(e), "Check that `qstat -j` answers on this node."));
      return claim.apply(job.apply(null)).as(Claim.Standing.PROVISIONAL, List.of());
    }
    Job byGroup = job.apply(modes.allocation(task.groups()).orElse(null));
    if (byGroup.allocation() == null) {
      problems.add(
          new Problem(
              Problem.NOTHING_ALLOCATES,
              id,
              "Nothing says which GPUs "
                  + byGroup.title()
                  + " was given, and the nodes are open to all.",
              "Have a prolog give each job its GPUs by group, or declare them in"
                  + " /run/gpu-audit/allocations."));
    }
    return claim.apply(byGroup).as(Claim.Standing.PROVISIONAL, List.of());
  }

  /** An RSMAP's ids are free labels. One that names no GPU is taken to end in a minor. */
  private static Allocation fromMap(List<String> labels, Scene scene) {
    List<String> names =
        labels.stream()
            .map(
                label ->
                    label.matches("(?i)(GPU|MIG)-.*|/dev/.*|.*:.*")
                        ? label
                        : "/dev/nvidia" + label.replaceFirst(".*?(\\d*)$", "$1"))
            .toList();
    Allocation exact =
        GpuIds.allocation(
            "qstat: resource_map " + String.join(" ", labels),
            names.stream().map(name -> GpuIds.named(name, "", scene)).toList(),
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
  private static boolean setsModes(String prolog) {
    Pattern changesModes = Pattern.compile("chgrp|chown|chmod|setfacl|nvidia");
    return changesModes.matcher(prolog).find()
        || Pattern.compile("/[^\\s,\\]]+")
            .matcher(prolog)
            .results()
            .anyMatch(
                script ->
                    HostFiles.value(Path.of(script.group()))
                        .map(text -> changesModes.matcher(text).find())
                        .orElse(true));
  }
}
