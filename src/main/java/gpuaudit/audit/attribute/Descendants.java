package gpuaudit.audit.attribute;

import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.Snapshot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;

/** Follows a job's processes that its collector does not see, since they have left its cgroup. */
final class Descendants {
  /** A process of the claim at this position. */
  private record Kin(int claim, Claim.Member member) {}

  private Descendants() {}

  /** The further members of each claim, by its position. Only {@code free} processes are taken. */
  static Map<Integer, List<Claim.Member>> of(
      Snapshot snapshot, List<Claim> claims, Predicate<Proc> free) {
    Map<Integer, Kin> members = new HashMap<>();
    Map<Integer, Optional<Kin>> sessions = new HashMap<>();
    for (int at = 0; at < claims.size(); at++) {
      for (Claim.Member member : claims.get(at).members()) {
        Kin kin = new Kin(at, member);
        members.put(member.process().pid(), kin);
        // A session that two jobs have says nothing.
        sessions.merge(
            member.process().session(),
            Optional.of(kin),
            (had, now) -> had.filter(first -> first.claim == kin.claim));
      }
    }
    ProcessTable processes = snapshot.processes();
    Function<Proc, Optional<Kin>> byDescent = processes.inheritance(members);
    Map<Integer, List<Claim.Member>> found = new TreeMap<>();
    for (Proc process : processes.all()) {
      if (!free.test(process)) {
        continue;
      }
      Kin kin = byDescent.apply(process).orElse(null);
      // As in the job's own cgroup, root's processes are the job's only if root's started them.
      if (kin == null || (process.privileged() && !kin.member.process().privileged())) {
        kin = sessions.getOrDefault(process.session(), Optional.empty()).orElse(null);
        if (kin == null || !isOrphanOf(kin.member.process(), process, processes, free)) {
          continue;
        }
      }
      boolean hasLeft = snapshot.mounts().hasLeft(process, kin.member.process(), path -> false);
      found
          .computeIfAbsent(kin.claim, at -> new ArrayList<>())
          .add(Claim.Member.of(process, kin.member.step(), false, hasLeft));
    }
    return found;
  }

  /** An orphan keeps its session. That shows its job, unless something outside the job leads it. */
  private static boolean isOrphanOf(
      Proc member, Proc process, ProcessTable processes, Predicate<Proc> free) {
    return process.session() != 0
        && !process.privileged()
        && process.realUid() == member.realUid()
        && processes.find(process.session()).filter(free).isEmpty()
        && !processes.hasParent(
            process,
            parent ->
                parent.session() == process.session() && parent.privileged() && free.test(parent));
  }
}
