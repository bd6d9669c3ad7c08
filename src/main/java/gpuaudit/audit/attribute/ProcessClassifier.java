package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.settings.Settings;
import gpuaudit.model.settings.Vouching;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.model.snapshot.Snapshot;
import gpuaudit.model.snapshot.Users;
import gpuaudit.model.snapshot.Workload;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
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
  private final Function<Proc, Optional<Proc>> rootsAuditAbove;

  private ProcessClassifier(Snapshot snapshot, JobOwnership ownership, List<Proc> outside) {
    this.snapshot = snapshot;
    this.ownership = ownership;
    exemptions = new Exemptions(snapshot.exempt());
    scheduled = snapshot.isScheduled();
    ProcessTable processes = snapshot.processes();
    ownLevels = processes.cgroupLevels(snapshot.auditor());
    people = new People(snapshot, ownership.claims(), outside, this::shapeOf);
    rootsAuditAbove =
        processes.inheritance(
            outside.stream()
                .filter(process -> isRootsAudit(process, processes))
                .collect(Collectors.toMap(Proc::pid, process -> process)));
  }

  /** The class of each process, by pid. */
  static Map<Integer, Classification> classify(Snapshot snapshot, JobOwnership ownership) {
    Map<Integer, Classification> classes = new HashMap<>();
    for (Claim claim : ownership.claims()) {
      for (Proc process : claim.helpers()) {
        Basis basis =
            ownership.isProbe(process)
                ? Basis.AUDITOR
                : People.isMpsServer(process, snapshot.processes())
                    ? Basis.MPS_SERVER
                    : Basis.JOB_HELPER;
        classes.putIfAbsent(process.pid(), Classification.inJob(basis, claim.id()));
      }
      for (Claim.Member member : claim.members()) {
        classes.put(
            member.process().pid(),
            Classification.inJob(
                claim.isJudged() ? member.basis() : Basis.PASSING_JOB, claim.id()));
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

  /**
   * A user can run a setuid program under any one name, but can't give it a root child with
   * another.
   */
  private static boolean isRootsAudit(Proc process, ProcessTable processes) {
    return process.realUid() == 0
        && process.name().equals("java")
        && processes.hasParent(
            process, parent -> parent.realUid() == 0 && parent.name().equals("gpu-audit-run"));
  }

  private CgroupShape shapeOf(Proc process) {
    return shapes.computeIfAbsent(process.cgroups(), cgroups -> CgroupShape.of(process, ownLevels));
  }

  private Classification outsideJobs(Proc process) {
    if (process.pid() == snapshot.auditor() || ownership.isProbe(process)) {
      return Classification.of(Basis.AUDITOR);
    }
    if (ownership.isLeftOver(process)) {
      return exemptions.ofUser(process).orElseGet(() -> leftOver(process));
    }
    CgroupShape shape = shapeOf(process);
    return exemptions
        .of(shape)
        .or(() -> ownership.containerOf(process).map(container -> inContainer(process, container)))
        .or(() -> unattributed(process, shape))
        .or(() -> vouchedByAccount(process, shape))
        .or(() -> theSites(process, shape))
        .orElseGet(() -> sparingTheAdmin(process, ofPerson(process, shape)));
  }

  private Classification leftOver(Proc process) {
    return process.privileged()
        ? presumed(Basis.ROOT, null)
        : person(process, Basis.OUTSIDE_JOB, Origin.LEFT_OVER, null, userExemption(process));
  }

  private Classification inContainer(Proc process, Workload container) {
    String name = container.name();
    if (container.site() == Basis.AUDITOR) {
      return exemptions.of(container).orElse(Classification.of(Basis.AUDITOR, name));
    }
    Optional<Classification> exempt = exemptions.of(container).or(() -> exemptions.ofUser(process));
    if (exempt.isPresent()) {
      return exempt.get();
    }
    Basis basis = presumption(process, container);
    if (basis == null) {
      return person(process, Basis.OUTSIDE_JOB, Origin.CONTAINER, name, container.exemption());
    }
    return ownership
        .prologOf(process)
        .map(job -> Classification.inJob(Basis.PROLOG_CONTAINER, job))
        .orElse(presumed(basis, name));
  }

  /** Any user of an engine can set a restart policy, or start a container beside a job. */
  private @Nullable Basis presumption(Proc process, Workload container) {
    Basis basis = container.site();
    if (basis != null && container.inPod() && People.isMpsServer(process, snapshot.processes())) {
      return Basis.MPS_SERVER;
    }
    boolean anyUsers = basis == Basis.RESTARTING_CONTAINER || basis == Basis.WHOLE_NODE_CONTAINER;
    return anyUsers && people.hasPersonsAccount(process) ? null : basis;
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
    return uid != null && snapshot.exempt().uids().contains(uid);
  }

  private Optional<Classification> vouchedByAccount(Proc process, CgroupShape shape) {
    // In a rootless container, a user's processes have other uids than the user's.
    Long slice = shape.slice();
    return slice != null && !snapshot.users().hasAccount(process.realUid()) && isVouchedFor(slice)
        ? Optional.of(Classification.of(Basis.EXEMPT_USER, slice.toString()))
        : exemptions.ofUser(process);
  }

  private Optional<Classification> theSites(Proc process, CgroupShape shape) {
    Basis basis;
    if (People.isMpsServer(process, snapshot.processes())) {
      basis = Basis.MPS_SERVER;
    } else if (process.privileged()) {
      basis = Basis.ROOT;
    } else if (snapshot.users().dynamic().contains(process.realUid())) {
      basis = Basis.DYNAMIC_USER;
    } else if (!people.isPerson(process)) {
      basis = Basis.SERVICE_ACCOUNT;
    } else if (rootsAuditAbove.apply(process).isPresent()) {
      basis = Basis.CANARY_CLIENT;
    } else {
      return Optional.empty();
    }
    return Optional.of(presumed(basis, people.serviceOf(shape).orElse(null)));
  }

  private Classification presumed(Basis basis, @Nullable String subject) {
    String failure = snapshot.exempt().failure();
    return new Classification(
        basis.kind(),
        basis,
        null,
        subject,
        null,
        null,
        failure == null ? null : accountUnknown("Who is exempt", failure));
  }

  /**
   * Whoever runs the scan has to be logged in for it. What would be held against the process is
   * kept, so that the report can say so.
   */
  private Classification sparingTheAdmin(Proc process, Classification asPerson) {
    return snapshot.exempt().admins().contains(process.realUid())
        ? new Classification(
            ProcessClass.SITE,
            Basis.ADMIN,
            null,
            asPerson.subject(),
            asPerson.origin(),
            asPerson.answersForItsReach() ? asPerson.exemption() : null,
            null)
        : asPerson;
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
    // A notebook server starts each session in a transient unit, or in its own under the user's
    // uid.
    boolean session =
        snapshot.transientUnits().contains(unit)
            || people.runsAsAnother(unit, process.realUid())
            || people.hasJob(process.realUid());
    return person(
        process, session ? Basis.OUTSIDE_JOB : Basis.IN_SERVICE, origin, unit, Vouching.unit(unit));
  }

  private String userExemption(Proc process) {
    return Vouching.user(snapshot.users().name(process.realUid()));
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
        origin == Origin.SYSTEM_SERVICE || !snapshot.exempt().listed().users().isEmpty();
    String failure =
        users.isUnknown(process.realUid()) && restsOnAccount
            ? users.failure()
            : snapshot.exempt().failure();
    return failure == null
        ? null
        : accountUnknown(
            "Whether user " + users.name(process.realUid()) + " is exempt, or a service account,",
            failure);
  }

  private static Problem accountUnknown(String question, String failure) {
    return Problem.onNode(
        Cause.ACCOUNT_UNKNOWN,
        question + " is unknown: " + failure + ".",
        "Check that getent answers on this node, or raise --timeout. Exempt users and groups"
            + " that are given as numbers need no lookup.");
  }
}
