package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.text.Lists;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A job and its processes.
 *
 * @param members the job's own processes
 * @param helpers processes that are in the job but not of it: the scheduler's helpers, root's sshd
 * @param workload null unless it is a container
 * @param since when it was given its GPUs, if its scheduler says
 */
public record Claim(
    Job job,
    Phase phase,
    List<Member> members,
    List<Proc> helpers,
    Precedence precedence,
    @Nullable Workload workload,
    @Nullable Instant since) {
  /** Where a job is in its life. */
  public enum Phase {
    /** Running or suspended: the only phase that is judged. */
    ACTIVE,
    /** Starting or ending, for as long as its scheduler's {@code Grace} holds. */
    PASSING,
    /** Over, so its processes are outside every job. */
    ENDED
  }

  /** How it fares against other claims to the same processes. */
  public enum Precedence {
    FIRM,
    /** Its allocation is a fallback, or missing, and a declared record replaces it. */
    PROVISIONAL,
    /** An engine's container, which is a job only where nothing else schedules. */
    GUEST
  }

  /**
   * One of a job's processes; see {@link Place} for the step and what is due.
   *
   * @param basis how it comes to be the job's
   */
  public record Member(Proc process, String step, boolean wholeAllocationDue, Basis basis) {
    /** One that has left the job's cgroup is owed nothing where it is now. */
    public static Member of(
        Proc process, String step, boolean wholeAllocationDue, boolean hasLeft) {
      return new Member(
          process,
          step,
          wholeAllocationDue && !hasLeft,
          hasLeft ? Basis.LEFT_JOB_CGROUP : Basis.IN_JOB);
    }
  }

  /**
   * Sorts a job's processes. Root's are helpers beside the owner's. Where the owner has none, they
   * are all there is of the job, and a setuid program is judged with its user's ids.
   *
   * @param known processes already known to be the scheduler's
   */
  public static Claim of(
      Job job, Phase phase, boolean ownedByRoot, List<Member> found, List<Proc> known) {
    boolean onlyPrivileged = found.stream().allMatch(member -> member.process().privileged());
    Predicate<Member> own =
        member -> ownedByRoot || onlyPrivileged || !member.process().privileged();
    List<Member> members =
        found.stream()
            .filter(own)
            .map(
                member ->
                    ownedByRoot || !onlyPrivileged
                        ? member
                        : new Member(
                            member.process().withoutSetuid(),
                            member.step(),
                            member.wholeAllocationDue(),
                            member.basis()))
            .toList();
    Stream<Proc> visitors = found.stream().filter(own.negate()).map(Member::process);
    return new Claim(
        job,
        phase,
        members,
        Stream.concat(known.stream(), visitors).toList(),
        Precedence.FIRM,
        null,
        null);
  }

  /** For a job that has no steps: the whole allocation is due to each process. */
  public static List<Member> everyOne(List<Proc> processes) {
    return processes.stream().map(process -> Member.of(process, "", true, false)).toList();
  }

  /** For when nothing trusted names the owner: the first user among the processes, else root. */
  public static long apparentOwner(List<Member> found) {
    return found.stream()
        .map(Member::process)
        .filter(process -> process.realUid() != 0)
        .min(Comparator.comparing(Proc::privileged))
        .map(Proc::realUid)
        .orElse(0L);
  }

  public JobId id() {
    return job.id();
  }

  public Claim as(Precedence other) {
    return new Claim(job, phase, members, helpers, other, workload, since);
  }

  public Claim running(Workload container) {
    return new Claim(job, phase, members, helpers, precedence, container, since);
  }

  public Claim with(Job other, List<Member> others) {
    return new Claim(other, phase, others, helpers, precedence, workload, since);
  }

  public Claim given(@Nullable Allocation allocation) {
    return with(job.given(allocation), members);
  }

  public Claim in(Phase other) {
    return new Claim(job, other, members, helpers, precedence, workload, since);
  }

  public Claim since(@Nullable Instant time) {
    return new Claim(job, phase, members, helpers, precedence, workload, time);
  }

  public Claim plus(List<Member> more) {
    return with(job, Lists.concat(members, more));
  }

  public boolean isJudged() {
    return phase == Phase.ACTIVE && !members.isEmpty();
  }

  public Stream<Proc> processes() {
    return Stream.concat(members.stream().map(Member::process), helpers.stream());
  }
}
