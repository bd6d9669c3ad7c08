package gpuaudit.scheduler.gridengine;

import gpuaudit.model.evidence.Job;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.scheduler.Grace;
import gpuaudit.scheduler.NodeView;
import gpuaudit.text.Lists;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A task's processes: by group or scope, which a daemonised process keeps, and by descent, which
 * one that drops those keeps. A shepherd also runs the site's prolog, epilog and parallel scripts.
 * They get neither the group nor the scope, so nothing confines them.
 *
 * @param own those of the job itself
 * @param scripts those of scripts that are within their time
 * @param overdue those of scripts that are past it
 * @param helpers the shepherds, and root's prolog
 */
record TaskProcesses(
    List<Claim.Member> own,
    List<Claim.Member> scripts,
    List<Claim.Member> overdue,
    List<Proc> helpers) {
  /** It may have data to copy. The shepherd starts each script once, so no job can renew this. */
  static final Duration FOR_A_SCRIPT = Duration.ofMinutes(10);

  /**
   * A job is P.JOB.scope, or P.JOB.TASK.scope in an array. A tightly integrated one is a slice,
   * P-jobs-JOB.slice or P-jobs-JOB.TASK.slice, with a scope for each of its parts.
   */
  static final Pattern SCOPE =
      Pattern.compile(
          "(?<parent>.*?/(?<top>[^/]+)-jobs\\.slice)/\\k<top>(?:\\.|-jobs-)(?<job>\\d+)"
              + "(?:\\.(?<task>\\d+))?\\.(?:scope|slice)(?:/.*)?");

  /** Gives the id of the task in whose scope a process is. */
  static Function<Proc, Optional<String>> scopes(NodeView view) {
    return view.belowRoot(path -> path.contains("-jobs.slice/"), SCOPE)
        .andThen(scope -> scope.map(TaskProcesses::taskOf));
  }

  static String taskOf(Matcher scope) {
    return scope.group("job") + "." + Objects.requireNonNullElse(scope.group("task"), "1");
  }

  static TaskProcesses of(
      SpooledTask task, Function<Proc, Optional<String>> scopes, NodeView view) {
    Set<Integer> shepherds = task.shepherds().stream().map(Proc::pid).collect(Collectors.toSet());
    Map<Integer, Proc> children = new HashMap<>();
    view.processes().all().stream()
        .filter(process -> shepherds.contains(process.parent()))
        .forEach(child -> children.put(child.pid(), child));
    Function<Proc, Optional<Proc>> descent = view.processes().inheritance(children);
    Predicate<Proc> marked =
        process ->
            task.groups().stream().anyMatch(process.credentials()::inGroup)
                || scopes.apply(process).filter(task.id()::equals).isPresent();
    Map<Integer, List<Proc>> byChild = new LinkedHashMap<>(); // orphans are under 0
    for (Proc process : view.processes().all()) {
      Optional<Proc> child = descent.apply(process);
      if (!shepherds.contains(process.pid()) && (child.isPresent() || marked.test(process))) {
        byChild
            .computeIfAbsent(child.map(Proc::pid).orElse(0), pid -> new ArrayList<>())
            .add(process);
      }
    }

    TaskProcesses found =
        new TaskProcesses(
            new ArrayList<>(),
            new ArrayList<>(),
            new ArrayList<>(),
            new ArrayList<>(task.shepherds()));
    byChild.forEach(
        (pid, family) -> {
          Proc child = children.get(pid);
          boolean roots = family.stream().allMatch(process -> process.realUid() == 0);
          if (child == null || family.stream().anyMatch(marked) || !isScript(task, roots)) {
            family.forEach(process -> found.own.add(member(process, task, marked)));
          } else if (roots && !task.started() && !task.owner().equals("root")) {
            found.helpers.addAll(family);
          } else {
            boolean inTime = Grace.fromStartOf(List.of(child), FOR_A_SCRIPT, view).holds(view);
            family.forEach(
                process ->
                    (inTime ? found.scripts : found.overdue)
                        .add(Claim.Member.of(process, "", false, false)));
          }
        });
    return found;
  }

  /** For a child of the shepherd that has neither the task's group nor its scope. */
  private static boolean isScript(SpooledTask task, boolean roots) {
    return !task.started() || task.hasScope() || (roots && !task.groups().isEmpty());
  }

  /** What comes with a group or a scope is not owed to a process that lacks it. */
  private static Claim.Member member(Proc process, SpooledTask task, Predicate<Proc> marked) {
    boolean nothingMarks = task.groups().isEmpty() && !task.hasScope();
    return Claim.Member.of(process, "", nothingMarks || marked.test(process), false);
  }

  /** Whether all that runs is a script, and has done so for too long. */
  boolean isStuck() {
    return own.isEmpty() && !overdue.isEmpty();
  }

  Claim claim(Job job, boolean ownedByRoot) {
    if (own.isEmpty() && overdue.isEmpty() && !scripts.isEmpty()) {
      return Claim.of(job, Claim.Phase.PASSING, ownedByRoot, scripts, helpers);
    }
    return Claim.of(
        job,
        Claim.Phase.ACTIVE,
        ownedByRoot,
        Lists.concat(own, overdue),
        Stream.concat(helpers.stream(), scripts.stream().map(Claim.Member::process)).toList());
  }
}
