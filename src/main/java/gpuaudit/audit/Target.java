package gpuaudit.audit;

import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.RawPath;
import gpuaudit.model.Allocation;
import gpuaudit.model.Cgroups;
import gpuaudit.model.Credentials;
import gpuaudit.model.Job;
import gpuaudit.model.Place;
import gpuaudit.model.Problem;
import gpuaudit.model.Words;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.Scene;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds what a {@link Focus} means on this node. A cgroup or a stray process becomes a job for it.
 */
final class Target {
  private final Scene scene;
  private final Roster roster;
  private final List<Place> emptyPlaces = new ArrayList<>();
  private final List<Problem> problems = new ArrayList<>();
  private final Subject subject;

  Target(Focus focus, Scene scene, Roster roster, Predicate<Proc> isOutsider) {
    this.scene = scene;
    this.roster = roster;
    Optional<Claim> job =
        roster.claims().stream().filter(claim -> claim.job().answersTo(focus.target())).findFirst();
    subject =
        switch (focus.kind()) {
          case NODE -> Subject.NODE;
          case CGROUP -> ofCgroup(scene.mounts().pathOf(focus.target()));
          case JOB -> ofJob(focus.target(), job);
          case PROCESS -> ofProcess(Integer.parseInt(focus.target()), isOutsider);
          case JOB_OR_PROCESS ->
              job.isPresent()
                  ? ofJob(focus.target(), job)
                  : ofProcess(Integer.parseInt(focus.target()), isOutsider);
        };
  }

  Subject subject() {
    return subject;
  }

  /** The place of a cgroup that has no process. */
  List<Place> emptyPlaces() {
    return emptyPlaces;
  }

  List<Problem> problems() {
    return problems;
  }

  private Subject ofJob(String typed, Optional<Claim> found) {
    if (found.filter(Claim::isJudged).isEmpty()) {
      notFound(
          found
              .map(
                  claim ->
                      Words.capital(claim.job().title())
                          + " is starting or ending, or has no process of its own here.")
              .orElse("No job " + typed + " is running on this node."));
    }
    return new Subject(found.map(claim -> claim.job().id()).orElse(typed), null);
  }

  private Subject ofProcess(int pid, Predicate<Proc> isOutsider) {
    Proc process = scene.processes().find(pid).orElse(null);
    if (process == null) {
      notFound("No job or process " + pid + " is running on this node.");
    }
    if (process == null || isOutsider.test(process)) {
      return new Subject(null, pid);
    }
    Optional<Claim> job =
        roster
            .claimOf(process)
            .filter(claim -> claim.isJudged() && !claim.staff().contains(process));
    String cgroup = Objects.toString(scene.mounts().deciding(process), "/");
    return new Subject(
        job.map(claim -> claim.job().id())
            .orElseGet(() -> asJob(cgroup, Claim.everyOne(List.of(process)), null)),
        pid);
  }

  private Subject ofCgroup(String path) {
    List<Proc> inside =
        scene.processes().all().stream().filter(process -> process.isWithin(path)).toList();
    // If it is all one job's, that job's allocation applies to it.
    boolean oneOwner =
        inside.stream()
                .map(process -> roster.claimOf(process).map(claim -> claim.job().id()))
                .distinct()
                .count()
            == 1;
    Claim owner =
        oneOwner ? roster.claimOf(inside.get(0)).filter(Claim::isJudged).orElse(null) : null;
    List<Claim.Member> members =
        owner == null
            ? List.of()
            : owner.members().stream().filter(member -> member.process().isWithin(path)).toList();
    if (!inside.isEmpty()) {
      return new Subject(
          members.isEmpty()
              ? asJob(path, Claim.everyOne(inside), null)
              : asJob(path, members, owner),
          null);
    }
    IntPredicate exists =
        version ->
            scene
                .mounts()
                .directory(version, path)
                .filter(dir -> HostFiles.exists(RawPath.toPath(dir + "/cgroup.procs")))
                .isPresent();
    if (!exists.test(1) && !exists.test(2)) {
      notFound("There is no cgroup " + path + " in a hierarchy that controls devices.");
      return new Subject("cgroup:" + path, null);
    }
    // With no process to take credentials from, root's show what the cgroup itself allows.
    IntFunction<@Nullable String> in =
        version ->
            exists.test(version) ? path : scene.mounts().top(version).isPresent() ? "/" : null;
    String id = asJob(path, List.of(), null);
    emptyPlaces.add(
        new Place(
            id,
            "",
            false,
            null,
            "root",
            Credentials.ROOT,
            new Cgroups(in.apply(1), in.apply(2)),
            List.of()));
    return new Subject(id, null);
  }

  /** It takes the place of {@code owner}, and its allocation. */
  private String asJob(String path, List<Claim.Member> members, @Nullable Claim owner) {
    Allocation allocation = owner == null ? null : owner.job().allocation();
    Job job =
        new Job(
            "cgroup:" + path,
            owner == null ? "cgroup" : owner.job().scheduler(),
            scene.userName(Claim.apparentOwner(members)),
            "",
            false,
            allocation);
    roster.put(owner, Claim.of(job, Claim.Phase.ACTIVE, true, members, List.of()));
    if (allocation == null) {
      problems.add(
          Problem.noAllocation(
              job,
              "it is not one job's, so its reach is shown with nothing to compare it with",
              "To have it judged, declare its GPUs in /run/gpu-audit/allocations."));
    }
    return job.id();
  }

  private void notFound(String message) {
    problems.add(
        Problem.onNode(
            "not-found", message, "`gpu-audit scan` lists the jobs that can be judged."));
  }
}
