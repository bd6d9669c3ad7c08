package gpuaudit.snapshot;

import gpuaudit.evidence.Job;
import gpuaudit.evidence.JobId;
import gpuaudit.evidence.Place;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A job and its processes.
 *
 * @param members the job's own processes
 * @param staff processes that are in the job but not of it: the scheduler's helpers, root's sshd
 * @param startedBy for a container, the ids of batch jobs that it may belong to
 */
public record Claim(
    Job job,
    Phase phase,
    List<Member> members,
    List<Proc> staff,
    Standing standing,
    List<JobId> startedBy) {
  /** Where a job is in its life. */
  public enum Phase {
    /** Running or suspended: the only phase that is judged. */
    ACTIVE,
    /** Starting, or within its time to end. */
    PASSING,
    /** Over, so its processes are outside every job. */
    ENDED
  }

  /** How it fares against other claims to the same processes. */
  public enum Standing {
    FIRM,
    /** Its allocation is a fallback, or missing, and a declared record replaces it. */
    PROVISIONAL,
    /** An engine's container, which is a job only where nothing else schedules. */
    GUEST,
    /** No job at all, but part of the system. */
    SITE
  }

  /** One of a job's processes; see {@link Place} for the fields. */
  public record Member(Proc process, String step, boolean wholeAllocationDue) {}

  /**
   * Sorts a job's processes. Root's are the job's own only if root owns it.
   *
   * @param helpers processes already known to be the scheduler's
   */
  public static Claim of(
      Job job, Phase phase, boolean ownedByRoot, List<Member> found, List<Proc> helpers) {
    Predicate<Member> own = member -> ownedByRoot || !member.process().privileged();
    Stream<Proc> visitors = found.stream().filter(own.negate()).map(Member::process);
    return new Claim(
        job,
        phase,
        found.stream().filter(own).toList(),
        Stream.concat(helpers.stream(), visitors).toList(),
        Standing.FIRM,
        List.of());
  }

  /** For a job that has no steps: the whole allocation is due to each process. */
  public static List<Member> everyOne(List<Proc> processes) {
    return processes.stream().map(process -> new Member(process, "", true)).toList();
  }

  /** For when nothing trusted names the owner: the first user among the processes, else root. */
  public static long apparentOwner(List<Member> found) {
    return found.stream()
        .map(Member::process)
        .filter(process -> !process.privileged())
        .map(Proc::realUid)
        .findFirst()
        .orElse(0L);
  }

  public Claim as(Standing other, List<JobId> starters) {
    return new Claim(job, phase, members, staff, other, starters);
  }

  public Claim with(Job other, List<Member> others) {
    return new Claim(other, phase, others, staff, standing, startedBy);
  }

  public boolean isJudged() {
    return phase == Phase.ACTIVE && !members.isEmpty();
  }

  public Stream<Proc> processes() {
    return Stream.concat(members.stream().map(Member::process), staff.stream());
  }
}
