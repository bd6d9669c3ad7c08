package gpuaudit.scheduler.kubernetes;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Problem;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.NodeView;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * A pod's container that is judged, with what the kubelet has booked for it.
 *
 * @param bookings those that are its own
 * @param permitted all that its pod has or may watch. A pod is one tenant, so none of it is a leak
 */
record Tenant(PodContainer running, List<Booking> bookings, List<Gpu> permitted) {
  /** A claim is the pod's, and belongs to the containers that its runtime passed it to. */
  static Tenant of(PodContainer running, Kubelet kubelet, Inventory inventory) throws IOException {
    PodSpec spec = running.spec();

    List<Booking> own = new ArrayList<>(kubelet.byPlugins(spec));
    List<Booking> claims = kubelet.byClaims(spec);
    List<Gpu> passed = spec.started().passed(inventory);
    // Neither a sandbox nor a privileged container need show what it was passed.
    boolean hidden = spec.sandbox() || (spec.started().privileged() && passed.isEmpty());
    claims.stream()
        .filter(claim -> claim.kind() != Booking.Kind.ACCESS)
        .filter(
            claim ->
                hidden || claim.gpus().isEmpty() || !Collections.disjoint(passed, claim.gpus()))
        .forEach(own::add);
    return new Tenant(
        running,
        own,
        Stream.concat(kubelet.byPodsPlugins(spec).stream(), claims.stream())
            .flatMap(booking -> booking.gpus().stream())
            .distinct()
            .toList());
  }

  /**
   * KAI and Run:ai book a card for a pod of their own, and hand it to others by NVIDIA's variable.
   * A tenant can copy the variables, and so gets at most a card that is set aside for sharing.
   */
  Tenant withFractions(List<Tenant> all, NodeView view) {
    if (!bookings.isEmpty() || !spec().started().isFraction()) {
      return this;
    }
    List<Gpu> named = spec().started().namedByVariable(spec().job(), view);
    return new Tenant(
        running,
        all.stream()
            .filter(other -> other.spec().isReservation())
            .flatMap(other -> other.bookings.stream())
            .map(booking -> booking.narrowedTo(named))
            .filter(booking -> !booking.units().isEmpty())
            .toList(),
        permitted);
  }

  PodSpec spec() {
    return running.spec();
  }

  List<Gpu> gpus() {
    return bookings.stream().flatMap(booking -> booking.gpus().stream()).distinct().toList();
  }

  /** Whether the books give one of its GPUs to the other too, with no sharing. */
  boolean conflictsWith(Tenant other, Gpu gpu) {
    return bookings.stream()
        .filter(own -> own.gpus().contains(gpu))
        .anyMatch(own -> other.bookings.stream().anyMatch(its -> own.conflictsWith(its, gpu)));
  }

  /** {@code source} is the file that would have a booking, for a container that has none. */
  Allocation allocation(Path source, List<Tenant> all, Inventory inventory) {
    List<List<Gpu>> units = bookings.stream().flatMap(each -> each.units().stream()).toList();
    List<Path> sources = bookings.stream().map(Booking::source).distinct().toList();
    Allocation plain =
        GpuNames.allocation(sources.isEmpty() ? source.toString() : Words.list(sources), units);
    // The parts of a GPU that we can't name would look like two jobs on one GPU.
    boolean uncounted = bookings.stream().anyMatch(each -> each.shareable() && each.hasUnnamed());
    Problem doubt =
        bookings.stream()
            .filter(each -> !each.units().isEmpty() || !spec().started().privileged())
            .flatMap(each -> Stream.ofNullable(each.doubt()))
            .findFirst()
            .orElse(
                uncounted
                    ? Booking.doubt(
                        "its device plugin does not say which GPU it shares",
                        "Have the plugin pass the device nodes, or waive this.")
                    : null);
    return plain
        .sharing(gpus().stream().filter(gpu -> isShared(gpu, all)).map(Gpu::id).toList())
        .inferredIf(plain.inferred() && !(uncounted && !spec().started().privileged()))
        .withSharedNodesIf(spec().started().needsSharedNodes(inventory))
        .doubting(doubt)
        .permitting(permitted.stream().filter(gpu -> !gpus().contains(gpu)).map(Gpu::id).toList());
  }

  /** A holder's GPU is shared by all who run under it, and replicas by all who have one. */
  private boolean isShared(Gpu gpu, List<Tenant> all) {
    if (all.stream().anyMatch(other -> conflictsWith(other, gpu))) {
      return inDoubtAbout(gpu, all);
    }
    return bookings.stream().anyMatch(own -> own.shareable() && own.gpus().contains(gpu))
        || all.stream().anyMatch(it -> !it.running.equals(running) && it.gpus().contains(gpu));
  }

  /** Whether it has a rival for this GPU, and one of them may have mere access. */
  boolean inDoubtAbout(Gpu gpu, List<Tenant> all) {
    return all.stream().anyMatch(other -> conflictsWith(other, gpu))
        && all.stream()
            .flatMap(each -> each.bookings.stream())
            .anyMatch(
                booking -> booking.kind() == Booking.Kind.UNKNOWN && booking.gpus().contains(gpu));
  }
}
