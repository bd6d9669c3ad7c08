package gpuaudit.audit.reach;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.Errno;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.Probe;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** What the witnesses say of one place, in words. */
public record PlaceLines(PlaceReach place) {

  /** What its own /dev has for a node; nothing if it has the host's /dev. */
  public Optional<String> ownDev(String path) {
    if (place.seen().ownDev() == null) {
      return Optional.empty();
    }
    return Optional.of(
        place.lacks(path)
            ? place
                .ownNode(path)
                .map(own -> "that name has the numbers c " + own.major() + ":" + own.minor())
                .orElse(
                    "there is no such node"
                        + (place.isOutOfReach(path) ? ", and it can make none" : ""))
            : "it has the mode "
                + Objects.requireNonNullElse(place.ownMode(path), place.node(path).mode()));
  }

  /** The mode that its processes meet, in words. */
  public String mode(String path) {
    FileMode own = place.ownMode(path);
    return own == null ? place.node(path).mode().toString() : own + " in its own /dev";
  }

  /** The policy's deciding lines for a node, for the way in which it opens if it does. */
  public List<String> policy(String path) {
    Access way =
        place.outcome(path) == PlaceReach.Outcome.OPENS
            ? place.node(path).neededAccess()
            : Access.OPENS.stream()
                .filter(other -> place.outcome(path, other) == PlaceReach.Outcome.OPENS)
                .findFirst()
                .orElse(place.node(path).neededAccess());
    return policy(path, way);
  }

  public List<String> policy(String path, Access way) {
    return place.seen().policies().isEmpty()
        ? List.of(
            place.place().cgroups() == null
                ? "its cgroup can't be read"
                : "no cgroup hierarchy controls devices")
        : place.seen().policies().stream()
            .flatMap(policy -> place.policies().why(policy, place.node(path), way).stream())
            .toList();
  }

  public String probe(String path) {
    Probe probe = place.seen().probe();
    Probe.Attempt attempt = place.attempt(path);
    if (attempt == null) {
      return (probe.outcome() == Probe.Outcome.LOST ? "no answer: " : "not run: ") + probe.note();
    }
    return inWords(attempt)
        + (probe.outcome() == Probe.Outcome.BESIDE
            ? " (from outside the v2 cgroup: " + probe.note() + ")"
            : "");
  }

  private static String inWords(Probe.Attempt attempt) {
    String call = attempt.call() + "() ";
    if (attempt.read().equals(attempt.write()) && attempt.read().equals(attempt.readWrite())) {
      return call + inWords(attempt.read());
    }
    return call
        + "for reading "
        + inWords(attempt.read())
        + "; for writing it "
        + inWords(attempt.write())
        + (attempt.write().equals(attempt.readWrite())
            ? ""
            : "; for both it " + inWords(attempt.readWrite()));
  }

  private static String inWords(Errno result) {
    if (PlaceReach.PAST_THE_CGROUP.contains(result)) {
      return "was allowed"
          + (result.equals(Errno.OK) ? "" : " (the driver answered " + result + ")");
    }
    return result.equals(Errno.EPERM)
        ? "was denied by the cgroup (EPERM)"
        : result.equals(Errno.EACCES)
            ? "was denied by file permissions (EACCES)"
            : "failed with " + result;
  }

  /** "step batch, uid 1000, in /slurm/uid_1000/job_7/step_batch". */
  public String title() {
    return (place.place().step().isEmpty() ? "" : "step " + place.place().step() + ", ")
        + "uid "
        + place.place().credentials().uid()
        + ", in "
        + place.place().where();
  }
}
