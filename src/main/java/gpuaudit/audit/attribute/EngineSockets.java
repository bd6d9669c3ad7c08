package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;

/** Whoever can write a container engine's socket can run anything as root, with every GPU. */
final class EngineSockets {
  private EngineSockets() {}

  static List<Diagnosis> diagnoses(Snapshot snapshot, List<Claim> claims) {
    List<Diagnosis> found = new ArrayList<>();
    for (SchedulerState state : snapshot.states()) {
      SchedulerState.Socket socket = state.socket();
      if (socket == null || !snapshot.isScheduled()) {
        continue;
      }
      boolean toAll = (socket.mode().bits() & 02) != 0;
      List<String> owners = toAll ? List.of() : writers(socket.mode(), snapshot, claims);
      if (toAll || !owners.isEmpty()) {
        found.add(
            Diagnosis.of(state.facts().name(), Cause.ENGINE_SOCKET_OPEN)
                .saying(
                    "%s can write %s (mode %s), so a job can start a container with any GPU."
                        .formatted(
                            toAll
                                ? "Every user"
                                : Words.plural(owners.size(), "User") + " " + Words.some(owners, 3),
                            socket.path(),
                            socket.mode()),
                    toAll
                        ? "Run `chmod 0660 " + socket.path() + "`, and remove whatever widened it."
                        : "Take job owners out of group "
                            + socket.mode().gid()
                            + ", or exempt those who are staff.")
                .fault());
      }
    }
    return found;
  }

  /** The job owners who can, other than staff. A scheduler's own account may need to. */
  private static List<String> writers(FileMode mode, Snapshot snapshot, List<Claim> claims) {
    Exemptions exemptions = new Exemptions(snapshot.exempt());
    return claims.stream()
        .filter(claim -> claim.workload() == null)
        .flatMap(claim -> claim.members().stream())
        .filter(member -> member.basis() != Basis.JOB_CONTAINER)
        .map(Claim.Member::process)
        .filter(
            process ->
                !process.privileged()
                    && snapshot.users().isOrdinary(process.realUid())
                    && (mode.bitsFor(process.credentials()) & 02) != 0
                    && exemptions.ofUser(process).isEmpty())
        .map(process -> snapshot.users().name(process.realUid()))
        .distinct()
        .toList();
  }
}
