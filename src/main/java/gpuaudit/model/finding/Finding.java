package gpuaudit.model.finding;

import com.fasterxml.jackson.annotation.JsonInclude;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inlined;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * One thing that is wrong, or that could not be established.
 *
 * @param evidence what was seen: policy lines and errno values
 * @param exposes the jobs whose GPUs this puts within another's reach
 * @param waiver set if the config accepts this finding for now
 */
public record Finding(
    Rule rule,
    Severity severity,
    // Scripts may rely on each finding having a job, if only null.
    @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable JobId job,
    @Nullable String user,
    List<Integer> pids,
    List<GpuId> gpus,
    List<String> nodes,
    Cause cause,
    String message,
    @Inlined Fix fix,
    List<EvidenceLine> evidence,
    List<JobId> exposes,
    @Nullable Waiver waiver) {

  public static Builder of(Rule rule, Cause cause) {
    return new Builder(rule, cause);
  }

  /** What this finding does to the status of the report. */
  public Status status() {
    return waiver == null ? severity.status() : Status.OK;
  }

  /** A waiver or a lower severity changes the status, but never makes a leak none. */
  public boolean isLeak() {
    return rule.severity() == Severity.CRITICAL
        || (severity == Severity.CRITICAL && rule != Rule.UNVERIFIED);
  }

  public Finding ranked(Severity newSeverity, @Nullable Waiver newWaiver) {
    return new Finding(
        rule,
        newSeverity,
        job,
        user,
        pids,
        gpus,
        nodes,
        cause,
        message,
        fix,
        evidence,
        exposes,
        newWaiver);
  }

  /** The start of a finding that only doubts what this one says, about the same job and GPUs. */
  public Builder doubted(Cause why) {
    return of(Rule.UNVERIFIED, why)
        .job(job)
        .user(user)
        .pids(pids)
        .gpuIds(gpus)
        .nodes(nodes)
        .evidence(evidence)
        .exposesIds(exposes);
  }

  /** Collects the optional parts; {@link #saying} ends it. */
  public static final class Builder {
    private final Rule rule;
    private final Cause cause;
    private @Nullable JobId job;
    private @Nullable String user;
    private final Set<Integer> pids = new TreeSet<>();
    private final Set<GpuId> gpus = new LinkedHashSet<>();
    private final Set<String> nodes = new LinkedHashSet<>();
    private final Set<EvidenceLine> evidence = new LinkedHashSet<>();
    private final Set<JobId> exposes = new LinkedHashSet<>();

    private Builder(Rule rule, Cause cause) {
      this.rule = rule;
      this.cause = cause;
    }

    public Builder job(Job subject) {
      return job(subject.id()).user(subject.user());
    }

    public Builder job(@Nullable JobId id) {
      job = id;
      return this;
    }

    public Builder user(@Nullable String name) {
      user = name;
      return this;
    }

    public Builder pids(Collection<Integer> more) {
      pids.addAll(more);
      return this;
    }

    public Builder gpus(Collection<Gpu> more) {
      more.forEach(gpu -> gpus.add(gpu.id()));
      return this;
    }

    public Builder gpuIds(Collection<GpuId> more) {
      gpus.addAll(more);
      return this;
    }

    public Builder nodes(Collection<String> more) {
      nodes.addAll(more);
      return this;
    }

    public Builder evidence(Collection<EvidenceLine> more) {
      evidence.addAll(more);
      return this;
    }

    public Builder exposes(Collection<Job> more) {
      more.forEach(other -> exposes.add(other.id()));
      return this;
    }

    public Builder exposesIds(List<JobId> ids) {
      exposes.addAll(ids);
      return this;
    }

    public Finding saying(String message, String fix) {
      return saying(message, Fix.of(fix));
    }

    public Finding saying(String message, Fix fix) {
      return new Finding(
          rule,
          rule.severity(),
          job,
          user,
          List.copyOf(pids),
          List.copyOf(gpus),
          List.copyOf(nodes),
          cause,
          message,
          fix,
          List.copyOf(evidence),
          List.copyOf(exposes),
          null);
    }
  }
}
