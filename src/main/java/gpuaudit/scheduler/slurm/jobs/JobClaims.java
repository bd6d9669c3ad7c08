package gpuaudit.scheduler.slurm.jobs;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.scheduler.Grace;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.SlurmNames;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Turns each job's processes, and the controller's answer about it, into a claim. */
public final class JobClaims {
  private final NodeView view;
  private final NodeConfig config;
  private final GresMap map;
  private final List<Problem> problems = new ArrayList<>();

  public JobClaims(NodeView view, NodeConfig config, GresMap map) {
    this.view = view;
    this.config = config;
    this.map = map;
  }

  /** About the claims so far. */
  public List<Problem> problems() {
    return problems;
  }

  /** {@code mapped} is when slurmd last worked out which GPUs the job's indices stand for. */
  public Claim of(JobProcesses found, Inquiry.JobLookup answer, Instant mapped) {
    JobRecord record = answer.record();
    JobId id = SlurmNames.ALL.job(record == null ? found.id() : record.id());
    String failure =
        Objects.requireNonNullElse(answer.failure(), "the controller knows no such job");
    Allocation allocation = null;
    if (record != null) {
      String gres = record.gres();
      failure = "scontrol shows no allocation on a node named " + config.name();
      boolean stale =
          config.gres().changed().isAfter(mapped)
              || config.slurm().changed().isAfter(mapped)
              || isShort();
      try {
        allocation = gres == null ? null : map.allocation(gres, record.exclusive(), stale);
      } catch (IllegalArgumentException e) {
        failure = Errors.reason(e);
      }
    }
    Long named = record == null ? null : record.owner();
    long owner = named == null ? Claim.apparentOwner(found.members()) : named;
    Stream<String> steps =
        found.stepds().keySet().stream().sorted().map(step -> id.local() + "." + step);
    Job job =
        record == null
            ? Job.of(id, view.userName(owner)).alsoKnownAs(null, steps.toList())
            : Job.of(id, view.userName(owner))
                .named(record.name())
                .suspendedIf(record.state().equals("SUSPENDED"))
                .given(allocation)
                .alsoKnownAs(
                    record.partOf().isEmpty() ? null : record.partOf(),
                    Stream.concat(record.aliases().stream(), steps).toList());
    Claim.Phase phase = phase(found, answer).orElse(null);
    if (phase == null) {
      problems.add(stateUnknown(job, Objects.requireNonNull(record)));
      return Claim.of(
          job.given(null), Claim.Phase.ACTIVE, owner == 0, found.members(), found.helpers());
    }
    // Also with no process of its own, since a container may turn out to be one.
    if (phase == Claim.Phase.ACTIVE && allocation == null) {
      problems.add(
          Problem.noAllocation(
              job,
              failure,
              Fix.naming(
                  "Check that slurmctld answers `scontrol -d show job ",
                  id.local(),
                  "` on this node.")));
    }
    return Claim.of(job, phase, owner == 0, found.members(), found.helpers())
        .since(
            record == null || record.startTime() == 0
                ? null
                : Instant.ofEpochSecond(record.startTime()));
  }

  private static Problem stateUnknown(Job job, JobRecord record) {
    return Problem.of(
        Cause.STATE_UNKNOWN,
        job.id(),
        "Whether "
            + job.title()
            + " is running is unknown: Slurm gives its state as "
            + record.state()
            + (record.hasStopped()
                ? ", and no past time at which it stopped."
                : ", which gpu-audit does not know."),
        "Look at `scontrol show job "
            + job.id().local()
            + "`"
            + (record.hasStopped() ? ", and compare this node's clock with slurmctld's." : "."));
  }

  /** The jobs that have GPUs here and no process, as after {@code salloc --no-shell}. */
  public List<Claim> withoutProcesses(Controller controller, List<Claim> known, long gpusOfKnown) {
    List<Claim> claims = new ArrayList<>();
    try {
      for (String id : controller.jobsHoldingMoreThan(gpusOfKnown)) {
        List<Claim> same =
            known.stream().filter(claim -> claim.job().id().local().equals(id)).toList();
        if (same.stream().anyMatch(claim -> !claim.members().isEmpty())) {
          continue;
        }
        JobRecord record = controller.job(id).orElse(null);
        if (record != null) {
          List<Proc> helpers = same.stream().flatMap(claim -> claim.helpers().stream()).toList();
          JobProcesses idle = new JobProcesses(id, List.of(), helpers, Map.of());
          claims.add(of(idle, new Inquiry.JobLookup(record, null), view.host().now()));
        }
      }
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              Cause.SCHEDULER_FAILED,
              "A job that has GPUs here and no process may have been missed: "
                  + Errors.reason(e)
                  + ".",
              "Check that slurmctld answers on this node."));
    }
    return claims;
  }

  /**
   * Slurm starts no job on a node that lacks GPUs, so these files are not those that slurmd loaded.
   */
  private boolean isShort() {
    return !map.inferred() && config.gpuCount() > map.managed().size();
  }

  /** Nothing if the controller's answer does not tell. */
  private Optional<Claim.Phase> phase(JobProcesses found, Inquiry.JobLookup answer) {
    JobRecord record = answer.record();
    boolean tended = !found.stepds().isEmpty();
    boolean young = Grace.fromStartOf(found.stepds().values(), Grace.BRIEF, view).holds(view);
    if (record == null) {
      // A job that slurmstepd still tends and the controller has never heard of is unverified.
      return Optional.of(
          young && found.members().isEmpty()
              ? Claim.Phase.PASSING
              : answer.failure() != null || tended ? Claim.Phase.ACTIVE : Claim.Phase.ENDED);
    }
    if (record.isActive() || record.isStarting()) {
      return Optional.of(record.isStarting() && young ? Claim.Phase.PASSING : Claim.Phase.ACTIVE);
    }
    if (!record.hasStopped()) {
      return Optional.empty();
    }
    // Slurm's times are cut to the second.
    Grace toEnd =
        Grace.fromEpoch(record.stoppedAt(), Duration.ofSeconds(config.secondsToEnd() + 1));
    if (toEnd.hasRunOut(view) || (record.isOver() && !tended)) {
      return Optional.of(Claim.Phase.ENDED);
    }
    return toEnd.holds(view) ? Optional.of(Claim.Phase.PASSING) : Optional.empty();
  }
}
