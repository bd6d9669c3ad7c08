package gpuaudit.attribute;

import gpuaudit.evidence.Basis;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Cgroups;
import gpuaudit.evidence.Classification;
import gpuaudit.evidence.Origin;
import gpuaudit.evidence.Problem;
import gpuaudit.evidence.ProcessClass;
import gpuaudit.findings.Settings;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.Snapshot;
import gpuaudit.snapshot.Users;
import gpuaudit.snapshot.WellKnown;
import gpuaudit.snapshot.Workload;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Puts every process into exactly one class. docs/rules.md lists the classes. */
final class ProcessClassifier {
  private final Snapshot snapshot;
  private final JobOwnership ownership;
  private final Exemptions exemptions;
  private final boolean scheduled;
  private final Set<String> ownLevels;
  private final IdentityHashMap<Map<String, String>, CgroupShape> shapes = new IdentityHashMap<>();
  private final People people;

  private ProcessClassifier(Snapshot snapshot, JobOwnership ownership, List<Proc> outside) {
    this.snapshot = snapshot;
    this.ownership = ownership;
    exemptions = new Exemptions(snapshot.staff());
    scheduled = snapshot.isScheduled();
    ownLevels =
        snapshot.processes().find(snapshot.auditor()).stream()
            .flatMap(self -> self.cgroups().values().stream())
            .flatMap(path -> Cgroups.levels(path).stream())
            .collect(Collectors.toSet());
    people = new People(snapshot, ownership.claims(), outside, this::shapeOf);
  }

  /** The class of each process, by pid. */
  static Map<Integer, Classification> classify(Snapshot snapshot, JobOwnership ownership) {
    Map<Integer, Classification> classes = new HashMap<>();
    for (Claim claim : ownership.claims()) {
      Classification helper = Classification.inJob(Basis.JOB_HELPER, claim.job().id());
      claim.staff().forEach(process -> classes.putIfAbsent(process.pid(), helper));
      for (Claim.Member member : claim.members()) {
        classes.put(
            member.process().pid(),
            Classification.inJob(
                claim.isJudged() ? member.basis() : Basis.PASSING_JOB, claim.job().id()));
      }
    }
    List<Proc> outside =
        snapshot.processes().all().stream()
            .filter(process -> !classes.containsKey(process.pid()))
            .toList();
    ProcessClassifier classifier = new ProcessClassifier(snapshot, ownership, outside);
    outside.forEach(process -> classes.put(process.pid(), classifier.outsideJobs(process)));
    return classes;
  }

  private CgroupShape shapeOf(Proc process) {
    return shapes.computeIfAbsent(process.cgroups(), cgroups -> CgroupShape.of(process, ownLevels));
  }

  private Classification outsideJobs(Proc process) {
    if (process.pid() == snapshot.auditor() || process.isProbe()) {
      return Classification.of(Basis.AUDITOR);
    }
    if (ownership.isLeftOver(process)) {
      return process.privileged()
          ? Classification.of(Basis.ROOT)
          : exemptions
              .ofUser(process)
              .orElseGet(
                  () ->
                      person(
                          process,
                          Basis.OUTSIDE_JOB,
                          Origin.LEFT_OVER,
                          null,
                          userExemption(process)));
    }
    CgroupShape shape = shapeOf(process);
    return exemptions
        .of(shape)
        .or(() -> ownership.containerOf(process).map(container -> inContainer(process, container)))
        .or(() -> unattributed(process, shape))
        .or(() -> theSites(process))
        .orElseGet(() -> ofPerson(process, shape));
  }

  private Classification inContainer(Proc process, Workload container) {
    return exemptions
        .of(container)
        .or(
            () ->
                Optional.ofNullable(container.site())
                    .map(basis -> Classification.of(basis, container.name())))
        .or(() -> exemptions.ofUser(process))
        .orElseGet(
            () ->
                person(
                    process,
                    Basis.OUTSIDE_JOB,
                    Origin.CONTAINER,
                    container.name(),
                    container.exemption()));
  }

  private Optional<Classification> unattributed(Proc process, CgroupShape shape) {
    Basis basis = shape.unattributed();
    String top = shape.top();
    if (basis == null || top == null) {
      return Optional.empty();
    }
    // Beside a scheduler, a rootless container is just more of its user's processes.
    if (basis == Basis.ROOTLESS_CONTAINER
        && (scheduled || isVouchedFor(shape.slice()) || exemptions.ofUser(process).isPresent())) {
      return Optional.empty();
    }
    return Optional.of(
        new Classification(
            basis.kind(), basis, null, top, null, Settings.Exempt.line("cgroups", top), null));
  }

  private boolean isVouchedFor(@Nullable Long uid) {
    return uid != null && snapshot.staff().uids().contains(uid);
  }

  private Optional<Classification> theSites(Proc process) {
    long uid = process.realUid();
    if (process.privileged()) {
      return Optional.of(Classification.of(Basis.ROOT));
    }
    // In a rootless container, a user's processes have other uids than the user's.
    Long slice = shapeOf(process).slice();
    if (slice != null && !snapshot.users().hasAccount(uid) && isVouchedFor(slice)) {
      return Optional.of(Classification.of(Basis.EXEMPT_USER, slice.toString()));
    }
    Basis basis =
        snapshot.users().dynamic().contains(uid)
            ? Basis.DYNAMIC_USER
            : !people.isPerson(process)
                ? Basis.SERVICE_ACCOUNT
                : people.isMpsServer(process)
                    ? Basis.MPS_SERVER
                    : snapshot.staff().admins().contains(uid) ? Basis.ADMIN : null;
    return basis == null
        ? exemptions.ofUser(process)
        : Optional.of(Classification.of(basis, shapeOf(process).service().orElse(null)));
  }

  private Classification ofPerson(Proc process, CgroupShape shape) {
    Origin origin = people.originOf(process);
    String unit = origin == Origin.SYSTEM_SERVICE ? shape.service().orElse(null) : null;
    if (unit == null) {
      return person(
          process,
          people.isUserManager(process) ? Basis.USER_MANAGER : Basis.OUTSIDE_JOB,
          origin,
          null,
          userExemption(process));
    }
    // A transient unit was started on someone's behalf, as a notebook server starts sessions.
    boolean installed = !snapshot.transientUnits().contains(unit);
    if (installed && WellKnown.EXPORTERS.has(CgroupShape.stem(unit))) {
      return Classification.of(Basis.EXPORTER, unit);
    }
    return person(
        process,
        installed && !people.hasJob(process.realUid()) ? Basis.IN_SERVICE : Basis.OUTSIDE_JOB,
        origin,
        unit,
        Settings.Exempt.line("units", unit));
  }

  private String userExemption(Proc process) {
    return Settings.Exempt.line("users", snapshot.users().name(process.realUid()));
  }

  private Classification person(
      Proc process, Basis basis, Origin origin, @Nullable String subject, String exemption) {
    return new Classification(
        ProcessClass.PERSON,
        scheduled ? basis : Basis.NO_SCHEDULER,
        null,
        subject,
        scheduled ? origin : null,
        exemption,
        doubtAbout(process, origin));
  }

  private @Nullable Problem doubtAbout(Proc process, Origin origin) {
    if (snapshot.missed() != null) {
      return snapshot.missed();
    }
    Users users = snapshot.users();
    // In a service, only the account tells a person from a service account.
    boolean restsOnAccount =
        origin == Origin.SYSTEM_SERVICE || !snapshot.staff().exempt().users().isEmpty();
    String failure =
        users.isUnknown(process.realUid()) && restsOnAccount
            ? users.failure()
            : snapshot.staff().failure();
    return failure == null
        ? null
        : Problem.onNode(
            Cause.ACCOUNT_UNKNOWN,
            "Whether user "
                + users.name(process.realUid())
                + " is exempt, or a service account, is unknown: "
                + failure
                + ".",
            "Check that getent answers on this node, or raise --timeout. Exempt users and groups"
                + " that are given as numbers need no lookup.");
  }
}
