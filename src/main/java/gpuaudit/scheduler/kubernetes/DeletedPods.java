package gpuaudit.scheduler.kubernetes;

import gpuaudit.host.Stat;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.JobId;
import gpuaudit.scheduler.Grace;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.container.ContainerSpec;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Tells a pod that is on its way out from one that has taken a GPU. Once a pod is deleted by force,
 * its GPUs are free for the next, while its containers still have their grace time to end. Nothing
 * on disk says that they are ending, so it is deduced from the kubelet's books and their times.
 */
record DeletedPods(
    NodeView view, Kubelet kubelet, List<PodContainer> running, List<Tenant> tenants) {
  /** Kubernetes' default. containerd keeps a pod's own in a database that we don't read. */
  private static final Duration USUAL_GRACE = Duration.ofSeconds(30);

  /** A tenant chooses its grace time, and must not hide behind it. */
  private static final Duration LONGEST_GRACE = Duration.ofMinutes(10);

  /** For the kubelet to notice, and then to kill. */
  private static final Duration MARGIN = Duration.ofSeconds(15);

  /**
   * GPUs that a container was given, and that are no longer its own.
   *
   * @param passing its grace time is not over
   */
  record Loss(List<Gpu> gpus, boolean passing) {}

  Optional<Loss> of(Tenant tenant) {
    JobId job = tenant.spec().job();
    ContainerSpec started = tenant.spec().started();
    List<Gpu> passed = started.privileged() ? List.of() : started.passed(view.inventory());
    // In CDI mode NVIDIA's runtime passes the nodes of whatever the variable names, booked or not.
    List<Gpu> named = started.namedByVariable(job, view);
    if (tenant.bookings().isEmpty() && askedByItself(started, job) && !isDeleted(tenant)) {
      return Optional.empty();
    }
    // The kubelet drops all of a pod's bookings at once.
    List<Gpu> lost =
        tenant.bookings().isEmpty()
            ? Stream.concat(passed.stream(), named.stream())
                .distinct()
                .filter(gpu -> !tenant.permitted().contains(gpu))
                .toList()
            : tenant.gpus().stream()
                .filter(gpu -> tenants.stream().anyMatch(other -> tenant.conflictsWith(other, gpu)))
                .toList();
    if (lost.isEmpty()) {
      return Optional.empty();
    }
    Instant born = birthOf(tenant.running());
    Optional<Instant> dropped =
        droppedBy(tenant, !named.containsAll(passed))
            .map(latest -> Stream.concat(Stream.of(latest), successors(tenant, lost)))
            .flatMap(times -> times.min(Comparator.naturalOrder()))
            .filter(born::isBefore)
            .map(time -> earliestSeen(tenant, time));
    Duration grace =
        Collections.min(List.of(tenant.spec().grace().orElse(USUAL_GRACE), LONGEST_GRACE));
    return dropped.map(time -> new Loss(lost, new Grace(time, grace.plus(MARGIN)).holds(view)));
  }

  /**
   * No device plugin asks for "all", or by a mount without setting the variable to its directory.
   */
  private boolean askedByItself(ContainerSpec started, JobId job) {
    return started.visibleDevices().filter("all"::equals).isPresent()
        && (!started.askedByVariable(job, view).isEmpty() || !started.mountRequests().isEmpty());
  }

  /**
   * Each admission writes the books anew, and successors come and go, so on a busy node the time
   * that they give keeps moving. What an earlier audit saw stands.
   */
  private Instant earliestSeen(Tenant tenant, Instant dropped) {
    String key = "dropped " + tenant.spec().podUid();
    Instant born = birthOf(tenant.running());
    Instant earliest =
        view.answers()
            .recall(key)
            .filter(Words::isNumber)
            .map(seconds -> Instant.ofEpochSecond(Long.parseLong(seconds)))
            .filter(time -> time.isAfter(born) && time.isBefore(dropped))
            .orElse(dropped);
    view.answers()
        .remember(
            key, String.valueOf(earliest.getEpochSecond() + (earliest.getNano() > 0 ? 1 : 0)));
    return earliest;
  }

  /** The latest moment at which the kubelet may have dropped it; nothing if it has not. */
  private Optional<Instant> droppedBy(Tenant tenant, boolean hasNodes) {
    Optional<Instant> lastAdmission =
        kubelet.admitted().isEmpty() ? Optional.empty() : written(kubelet.admissions());
    if (isDeleted(tenant)) {
      return lastAdmission;
    }
    if (!tenant.bookings().isEmpty()) {
      return Optional.empty();
    }
    // A claim is passed as nodes. A variable alone comes from a plugin, or from the pod itself.
    return Stream.concat(
            written(kubelet.checkpointAsRead().file()).stream(),
            hasNodes ? written(kubelet.claimsFile()).stream() : Stream.empty())
        .filter(time -> lastAdmission.isEmpty() || time.isAfter(lastAdmission.get()))
        .max(Comparator.naturalOrder());
  }

  /**
   * When the other pods that have these GPUs now were started. It had lost them by then. An older
   * pod shows that it never had them, unless it is known to have been deleted.
   */
  private Stream<Instant> successors(Tenant tenant, List<Gpu> lost) {
    Instant born = birthOf(tenant.running());
    boolean deleted = isDeleted(tenant);
    Predicate<Booking> takes = its -> !its.shareable() && !Collections.disjoint(its.gpus(), lost);
    return tenants.stream()
        .filter(other -> !other.running().isInPodOf(tenant.running()))
        .filter(other -> other.bookings().stream().anyMatch(takes))
        .map(other -> birthOf(other.running()))
        .filter(birth -> !deleted || birth.isAfter(born));
  }

  private boolean isDeleted(Tenant tenant) {
    return !kubelet.admitted().isEmpty() && !kubelet.admitted().contains(tenant.spec().podUid());
  }

  /** That of its pod's sandbox, which comes after the pod's admission. */
  private Instant birthOf(PodContainer container) {
    return running.stream()
        .filter(container::isInPodOf)
        .map(PodContainer::created)
        .min(Comparator.naturalOrder())
        .orElseThrow();
  }

  private Optional<Instant> written(Path file) {
    return view.host().stat(file).map(Stat::modified);
  }
}
