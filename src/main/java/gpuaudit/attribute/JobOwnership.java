package gpuaudit.attribute;

import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Origin;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.ProcessTable;
import gpuaudit.snapshot.Survey;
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
  private final ProcessTable processes;
  private final boolean scheduled;
  private final List<Claim> claims = new ArrayList<>();
  private final Map<Integer, Claim> claimOf = new HashMap<>();
  private final Map<Integer, Origin> strays = new HashMap<>();
  private final Set<Integer> site = new HashSet<>();
  private final List<Diagnosis> diagnoses = new ArrayList<>();

  /** The earlier claim has a process: a container inside a job belongs to that job. */
  JobOwnership(ProcessTable processes, List<Survey> surveys) {
    this.processes = processes;
    this.scheduled = surveys.stream().anyMatch(Survey::schedules);
    for (Claim claim : surveys.stream().flatMap(survey -> survey.claims().stream()).toList()) {
      if (claim.phase() == Claim.Phase.ENDED) {
        claim.processes().forEach(process -> strays.put(process.pid(), Origin.LEFT_OVER));
      } else if (claim.standing() == Claim.Standing.SITE) {
        claim.processes().forEach(process -> site.add(process.pid()));
      } else if (claim.standing() == Claim.Standing.GUEST && scheduled) {
        lodge(claim);
      } else {
        add(claim);
      }
    }
  }

  private JobOwnership(JobOwnership other) {
    processes = other.processes;
    scheduled = other.scheduled;
    claims.addAll(other.claims);
    claimOf.putAll(other.claimOf);
    strays.putAll(other.strays);
    site.addAll(other.site);
    diagnoses.addAll(other.diagnoses);
  }

  /** The same with one more claim, which takes the place of {@code old} if there is one. */
  JobOwnership with(Claim claim, @Nullable Claim old) {
    JobOwnership changed = new JobOwnership(this);
    changed.put(old, claim);
    return changed;
  }

  private void add(Claim claim) {
    List<Claim.Member> free =
        claim.members().stream()
            .filter(
                member ->
                    !claimOf.containsKey(member.process().pid()) && !member.process().isProbe())
            .toList();
    Claim earlier =
        claim.members().stream()
            .flatMap(member -> claimOf(member.process()).stream())
            .findFirst()
            .orElse(null);
    if (earlier == null || !free.isEmpty()) {
      put(null, claim.with(claim.job(), free));
    } else if (earlier.standing() == Claim.Standing.PROVISIONAL
        && claim.standing() == Claim.Standing.FIRM
        && claim.job().allocation() != null) {
      put(earlier, earlier.with(earlier.job().given(claim.job().allocation()), earlier.members()));
    }
  }

  /**
   * Beside a scheduler a container is no job. It is part of one, or a user's stray, or root's own.
   */
  private void lodge(Claim container) {
    Proc first = container.members().get(0).process();
    Claim host =
        Stream.concat(Stream.of(first), processes.ancestors(first).stream())
            .flatMap(process -> claimOf(process).stream())
            .findFirst()
            .or(
                () ->
                    claims.stream()
                        .filter(claim -> container.startedBy().contains(claim.job().id()))
                        .findFirst())
            .orElse(null);
    if (host == null) {
      container.processes().forEach(process -> strays.put(process.pid(), Origin.CONTAINER));
      return;
    }
    Set<Integer> inside =
        host.members().stream().map(member -> member.process().pid()).collect(Collectors.toSet());
    List<Claim.Member> joining =
        container
            .processes()
            .filter(process -> !inside.contains(process.pid()))
            .map(process -> new Claim.Member(process, container.job().id().toString(), false))
            .toList();
    put(
        host,
        host.with(host.job(), Stream.concat(host.members().stream(), joining.stream()).toList()));
    if (!joining.isEmpty()) {
      diagnoses.add(
          new Diagnosis(
              host.job().scheduler(),
              Diagnosis.Kind.EXPLANATION,
              Diagnosis.Symptom.ANY_LEAK,
              Cause.CONTAINER_OUTSIDE_CGROUP,
              List.of(),
              List.of(host.job().id()),
              "It started the container "
                  + container.job().id()
                  + ", which the job's policy does not cover.",
              "Have jobs run containers inside their own cgroup (rootless Podman, Apptainer, or"
                  + " --cgroup-parent), and keep users from the engine's socket."));
    }
  }

  /**
   * Adds a claim, in the place of {@code old} if there is one. Its members are its own from now on.
   */
  private void put(@Nullable Claim old, Claim claim) {
    int at = old == null ? -1 : claims.indexOf(old);
    if (at < 0) {
      claims.add(claim);
    } else {
      claims.set(at, claim);
    }
    claim
        .staff()
        .forEach(
            process ->
                claimOf.merge(process.pid(), claim, (had, now) -> had.equals(old) ? now : had));
    claim.members().forEach(member -> claimOf.put(member.process().pid(), claim));
  }

  /** Whether anything but a container engine hands out GPUs here. */
  boolean isScheduled() {
    return scheduled;
  }

  List<Claim> claims() {
    return claims;
  }

  Optional<Claim> claimOf(Proc process) {
    return Optional.ofNullable(claimOf.get(process.pid()));
  }

  /** How a process that a scheduler or an engine knows of came to be in no job. */
  Optional<Origin> strayed(Proc process) {
    return Optional.ofNullable(strays.get(process.pid()));
  }

  boolean isTheSitesOwn(Proc process) {
    return site.contains(process.pid());
  }

  List<Diagnosis> diagnoses() {
    return diagnoses;
  }
}
