package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.Trace;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Logins;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.text.Glob;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Finds the person or job behind a process that is presumed to be the site's. */
record Traces(Attribution attribution, Logins logins) {

  Optional<Trace> of(Proc process) {
    Classification its = attribution.classOf(process);
    if (its.basis() == Basis.ADMIN) {
      return toPerson(process.realUid(), "belongs to the admin who runs this scan");
    }
    List<Proc> ancestors = attribution.snapshot().processes().ancestors(process);
    return toJob(its, "is in")
        .or(
            () ->
                ancestors.stream()
                    .map(attribution::classOf)
                    .filter(above -> above.kind() == ProcessClass.JOB)
                    .flatMap(above -> toJob(above, "was started from").stream())
                    .findFirst())
        .or(
            () ->
                logins
                    .loginUid(process)
                    .flatMap(uid -> toPerson(uid, "was started from that user's login")))
        .or(
            () ->
                Optional.ofNullable(CgroupShape.of(process, Set.of()).slice())
                    .flatMap(uid -> toPerson(uid, "is in that user's slice")))
        .or(
            () ->
                ancestors.stream()
                    .filter(this::isPersons)
                    .findFirst()
                    .flatMap(
                        above ->
                            toPerson(
                                above.realUid(),
                                "was started by that user's process " + above.pid())));
  }

  private Optional<Trace> toJob(Classification its, String relation) {
    return attribution.claims().stream()
        .map(Claim::job)
        .filter(job -> job.id().equals(its.job()))
        .findFirst()
        .map(job -> new Trace(job.user(), job.id(), relation + " " + job.title(), false));
  }

  /** cron and systemd give service accounts logins and slices too. */
  private Optional<Trace> toPerson(long uid, String how) {
    Snapshot snapshot = attribution.snapshot();
    List<Proc> own =
        snapshot.processes().all().stream().filter(process -> process.realUid() == uid).toList();
    boolean known = uid != 0 && own.stream().anyMatch(this::isPersons);
    if (!known && !snapshot.users().isOrdinary(uid)) {
      return Optional.empty();
    }
    Optional<Account> account = logins.account(uid);
    if (!known && account.filter(found -> !found.hasLoginShell()).isPresent()) {
      return Optional.empty();
    }
    String name = account.map(Account::name).orElse(String.valueOf(uid));
    Exemptions exemptions = new Exemptions(snapshot.exempt());
    boolean vouched =
        snapshot.exempt().uids().contains(uid)
            || Glob.any(snapshot.exempt().listed().users(), name)
            || own.stream().anyMatch(process -> exemptions.ofUser(process).isPresent());
    return Optional.of(new Trace(name, null, how, vouched));
  }

  /** A container's uid is its image's choice. */
  private boolean isPersons(Proc process) {
    Classification its = attribution.classOf(process);
    boolean exempt = its.basis() == Basis.EXEMPT_USER || its.basis() == Basis.EXEMPT_GROUP;
    return its.basis() == Basis.ADMIN
        || (exempt && attribution.snapshot().users().isOrdinary(process.realUid()))
        || (its.kind() == ProcessClass.PERSON && its.origin() != Origin.CONTAINER);
  }
}
