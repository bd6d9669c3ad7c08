package gpuaudit.audit.opens;

import gpuaudit.audit.reach.Decision;
import gpuaudit.model.snapshot.Proc;
import java.time.Instant;
import java.util.Collections;
import java.util.List;

/**
 * One process's attempts on one node.
 *
 * @param process as it was then. Unless it was {@code caught} alive, only its uid, gid and v2
 *     cgroup are known, and perhaps its pid and name. With no cgroups, even that had gone
 * @param policy what its cgroups' policies said of the node, if they had to be read then
 */
public record OpenAttempt(
    Proc process,
    boolean caught,
    String node,
    Instant first,
    Instant last,
    long count,
    Decision policy) {
  public OpenAttempt decided(Decision answer) {
    return new OpenAttempt(process, caught, node, first, last, count, answer);
  }

  /** Both as one. If they are of two processes, it is of neither. */
  public OpenAttempt and(OpenAttempt other) {
    boolean same = process.pid() == other.process.pid();
    return new OpenAttempt(
        same ? process : numbered(0),
        caught && other.caught,
        node,
        Collections.min(List.of(first, other.first)),
        Collections.max(List.of(last, other.last)),
        count + other.count,
        policy == other.policy ? policy : Decision.UNKNOWN);
  }

  /** Its process under another pid. */
  Proc numbered(int pid) {
    return new Proc(
        pid,
        pid,
        process.parent(),
        process.session(),
        process.name(),
        process.startTicks(),
        process.realUid(),
        process.privileged(),
        process.credentials(),
        process.cgroups());
  }
}
