package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Symptom;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.model.snapshot.Workload;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Settles which job each process belongs to, where several schedulers and engines lay claim. */
final class JobOwnership {
  private final Snapshot snapshot;
  private final List<Claim> claims = new ArrayList<>();
  private final Map<Integer, Claim> claimOf = new HashMap<>();
  private final Map<Integer, Workload> containers = new HashMap<>();
  private final Map<Integer, JobId> prologs = new HashMap<>();
  private final Set<Integer> leftOver = new HashSet<>();
  private final List<Diagnosis> diagnoses = new ArrayList<>();

  /** The earlier claim has a process: a container inside a job belongs to that job. */
  JobOwnership(Snapshot snapshot) {
    this.snapshot = snapshot;
    boolean scheduled = snapshot.isScheduled();
    Exemptions exemptions = new Exemptions(snapshot.exempt());
    for (Claim claim :
        snapshot.states().stream().flatMap(state -> state.claims().stream()).toList()) {
      Workload workload = claim.workload();
      if (claim.phase() == Claim.Phase.ENDED) {
        claim.processes().forEach(process -> leftOver.add(process.pid()));
      } else if (workload != null
          && claim.processes().anyMatch(process -> process.pid() == snapshot.auditor())) {
        setAside(claim, new Workload(workload.inPod(), workload.name(), List.of(), Basis.AUDITOR));
      } else if (workload != null && claim.precedence() == Claim.Precedence.GUEST && scheduled) {
        lodge(claim, workload);
      } else if (workload != null
          && (exemptions.of(workload).isPresent() || isTheSitesAnywhere(workload))) {
        setAside(claim, workload);
      } else {
        add(claim);
      }
    }
    Descendants.of(snapshot, claims, this::isFree)
        .forEach((at, more) -> put(claims.get(at), claims.get(at).plus(more)));
  }

  private JobOwnership(JobOwnership other) {
    snapshot = other.snapshot;
    claims.addAll(other.claims);
    claimOf.putAll(other.claimOf);
    containers.putAll(other.containers);
    prologs.putAll(other.prologs);
    leftOver.addAll(other.leftOver);
    diagnoses.addAll(other.diagnoses);
  }

  /** The same with one more claim, which takes the place of {@code old} if there is one. */
  JobOwnership with(Claim claim, @Nullable Claim old) {
    JobOwnership changed = new JobOwnership(this);
    changed.put(old, claim);
    return changed;
  }

  /** Where containers are the jobs, a restart policy or a unit is just how many of them are run. */
  private static boolean isTheSitesAnywhere(Workload workload) {
    return workload.site() != null
        && workload.site() != Basis.RESTARTING_CONTAINER
        && workload.site() != Basis.UNIT_CONTAINER;
  }

  private boolean isFree(Proc process) {
    return !claimOf.containsKey(process.pid())
        && !containers.containsKey(process.pid())
        && !leftOver.contains(process.pid())
        && !isProbe(process);
  }

  /**
   * Whether it is a probe of this scan or another. Root in a container can take that name too, but
   * can't have a parent of that name in another cgroup, as a probe has that is visiting.
   */
  boolean isProbe(Proc process) {
    if (!process.isProbe()) {
      return false;
    }
    Proc parent = snapshot.processes().find(process.parent()).orElse(process);
    return !isContained(process)
        || parent.pid() == snapshot.auditor()
        || (parent.isProbe() && !parent.cgroups().equals(process.cgroups()));
  }

  private boolean isContained(Proc process) {
    return CgroupShape.of(process, Set.of()).unattributed() != null
        || snapshot.states().stream()
            .flatMap(state -> state.claims().stream())
            .flatMap(claim -> claim.members().stream())
            .anyMatch(member -> member.process().pid() == process.pid());
  }

  private void add(Claim claim) {
    List<Claim.Member> free =
        claim.members().stream()
            .filter(
                member ->
                    !claimOf.containsKey(member.process().pid()) && !isProbe(member.process()))
            .toList();
    Claim earlier =
        claim.members().stream()
            .flatMap(member -> claimOf(member.process()).stream())
            .findFirst()
            .orElse(null);
    if (earlier == null || !free.isEmpty()) {
      put(null, claim.with(claim.job(), free));
    } else if (earlier.precedence() == Claim.Precedence.PROVISIONAL
        && claim.precedence() == Claim.Precedence.FIRM
        && claim.job().allocation() != null) {
      put(earlier, earlier.given(claim.job().allocation()));
    }
  }

  /** Beside a scheduler a container is no job. It is part of one, or outside every job. */
  private void lodge(Claim container, Workload workload) {
    Proc first = container.members().get(0).process();
    Claim host =
        Stream.concat(Stream.of(first), snapshot.processes().ancestors(first).stream())
            .flatMap(process -> claimOf(process).stream())
            .findFirst()
            .or(
                () ->
                    claims.stream()
                        .filter(claim -> workload.startedBy().contains(claim.id()))
                        .findFirst())
            .orElse(null);
    if (host == null) {
      lodgeBesideJobs(container, workload);
      return;
    }
    Set<Integer> inside =
        host.members().stream().map(member -> member.process().pid()).collect(Collectors.toSet());
    List<Claim.Member> joining =
        container
            .processes()
            .filter(process -> !inside.contains(process.pid()) && !isProbe(process))
            .map(
                process ->
                    new Claim.Member(
                        process, container.id().toString(), false, Basis.JOB_CONTAINER))
            .toList();
    put(host, host.plus(joining));
    if (!joining.isEmpty()) {
      diagnoses.add(
          Diagnosis.of(host.job().scheduler(), Cause.CONTAINER_OUTSIDE_CGROUP)
              .jobs(List.of(host.id()))
              .saying(
                  "It started the container "
                      + container.id()
                      + ", which the job's policy does not cover.",
                  containerFix(host.job()))
              .explaining(Symptom.ANY_LEAK));
    }
  }

  /** A prolog's container may work on its job's GPUs. A later one is only presumed the site's. */
  private void lodgeBesideJobs(Claim container, Workload workload) {
    WholeNode node = new WholeNode(claims, snapshot);
    if (workload.site() != null || !node.sawTheStartOf(container)) {
      setAside(container, workload);
      return;
    }
    setAside(
        container, new Workload(false, workload.name(), List.of(), Basis.WHOLE_NODE_CONTAINER));
    node.prologOf(container)
        .ifPresent(
            job -> container.processes().forEach(process -> prologs.put(process.pid(), job)));
  }

  /** For a container that is no job, and no part of one. */
  private void setAside(Claim container, Workload workload) {
    container.processes().forEach(process -> containers.put(process.pid(), workload));
  }

  /** Each scheduler has its own way to hand a container the job's GPUs. */
  private Fix containerFix(Job job) {
    return snapshot.states().stream()
        .flatMap(state -> state.diagnoses().stream())
        .filter(
            advice ->
                advice.scheduler().equals(job.scheduler())
                    && advice.cause().equals(Origin.CONTAINER.cause()))
        .map(Diagnosis::fix)
        .findFirst()
        .orElse(
            Fix.of(
                "Have jobs run containers inside their own cgroup (rootless Podman, Apptainer, or"
                    + " --cgroup-parent), and keep users from the engine's socket."));
  }

  /**
   * Adds a claim, in the place of {@code old} if there is one. Its members are its own from now on.
   */
  private void put(@Nullable Claim old, Claim claim) {
    int at = old == null ? -1 : claims.stream().map(Claim::id).toList().indexOf(old.id());
    if (at < 0) {
      claims.add(claim);
    } else {
      claims.set(at, claim);
    }
    for (Proc helper : claim.helpers()) {
      claimOf.merge(
          helper.pid(), claim, (had, now) -> old != null && had.id().equals(old.id()) ? now : had);
    }
    claim.members().forEach(member -> claimOf.put(member.process().pid(), claim));
  }

  List<Claim> claims() {
    return claims;
  }

  Optional<Claim> claimOf(Proc process) {
    return Optional.ofNullable(claimOf.get(process.pid()));
  }

  /** The container that it runs in, if that is no job and no part of one. */
  Optional<Workload> containerOf(Proc process) {
    return Optional.ofNullable(containers.get(process.pid()));
  }

  /** The job whose prolog started its container. */
  Optional<JobId> prologOf(Proc process) {
    return Optional.ofNullable(prologs.get(process.pid()));
  }

  /** Whether it is of a job that has ended. */
  boolean isLeftOver(Proc process) {
    return leftOver.contains(process.pid());
  }

  List<Diagnosis> diagnoses() {
    return diagnoses;
  }
}
