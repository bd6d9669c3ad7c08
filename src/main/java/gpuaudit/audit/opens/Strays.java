package gpuaudit.audit.opens;

import gpuaudit.audit.attribute.Attribution;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.model.snapshot.Users;
import gpuaudit.node.process.AccountReader;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Judges the attempts of processes that no audit has seen, and that left no other in their place.
 */
final class Strays {
  private Strays() {}

  /**
   * {@code before} is of the audit before the attempts, and {@code after} of that which followed.
   */
  static List<Ruling> rule(
      List<OpenAttempt> attempts,
      @Nullable Places before,
      Places after,
      Host host,
      Deadline deadline)
      throws IOException {
    Snapshot seen = after.snapshot();
    // Their own pids may be unknown, or be another's by now.
    List<Proc> gone =
        IntStream.range(0, attempts.size())
            .mapToObj(i -> attempts.get(i).numbered(-1 - i))
            .toList();
    ProcessTable table =
        new ProcessTable(
            Lists.concat(seen.processes().all(), gone), seen.processes().boot(), Set.of());
    AccountReader accounts = new AccountReader(host, table, seen.exempt().listed(), deadline);
    Users users = accounts.users();
    Attribution classes =
        Attribution.of(
            new Snapshot(
                seen.time(),
                seen.auditor(),
                seen.inventory(),
                table,
                seen.mounts(),
                users,
                accounts.exempt(users, seen.mounts()),
                seen.transientUnits(),
                seen.schedulers(),
                seen.states(),
                seen.missed(),
                seen.problems()),
            Scope.NODE,
            path -> Optional.empty());

    List<Ruling> rulings = new ArrayList<>();
    for (int i = 0; i < attempts.size(); i++) {
      OpenAttempt attempt = attempts.get(i);
      Classification its =
          attempt.process().cgroups().isEmpty()
              ? Classification.of(Basis.UNKNOWN_JOB)
              : classes.classOf(gone.get(i));
      Ruling ruling =
          after.rule(attempt, its, users.name(attempt.process().realUid()), attempt.policy());
      boolean mayBeExempt = !attempt.caught() && !seen.exempt().listed().groups().isEmpty();
      boolean inDoubt =
          ruling.job() == null && (mayBeExempt || mayHaveBeenAJob(ruling, before, after));
      rulings.add(
          ruling.kind() == Ruling.Kind.INTRUSION && inDoubt
              ? ruling.as(Ruling.Kind.UNJUDGED)
              : ruling);
    }
    return rulings;
  }

  /** A job that came and went between two audits looks like this too, but not on another's GPU. */
  private static boolean mayHaveBeenAJob(Ruling ruling, @Nullable Places before, Places after) {
    if (ruling.origin() == Origin.SSH_NOT_ADOPTED || ruling.origin() == Origin.CRON) {
      return false;
    }
    String node = ruling.attempt().node();
    // While its scheduler is silent, a running job keeps the GPUs that it had.
    return Optional.ofNullable(before)
        .flatMap(earlier -> earlier.soleOwner(node))
        .filter(job -> !job.user().equals(ruling.user()))
        .flatMap(job -> after.reach().job(job.id()))
        .filter(
            now ->
                now.job().allocation() == null
                    || after.soleOwner(node).map(Job::id).equals(Optional.of(now.job().id())))
        .isEmpty();
  }
}
