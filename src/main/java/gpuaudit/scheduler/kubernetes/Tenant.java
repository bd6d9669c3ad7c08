package gpuaudit.scheduler.kubernetes;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Problem;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.text.Words;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.stream.Stream;

/**
 * A pod's container that is judged, with what the kubelet has booked for it.
 *
 * @param owed it should be able to open all of that
 */
record Tenant(PodContainer running, List<Booking> bookings, boolean owed) {
  /**
   * A claim is the pod's, and its runtime passes the devices to the containers that use it. A
   * device that no running container was passed may be any one's.
   */
  static Tenant of(
      PodContainer running,
      List<Booking> byPlugins,
      List<Booking> byClaims,
      List<PodContainer> all,
      Inventory inventory) {
    BiPredicate<PodContainer, Booking> passed =
        (each, booking) ->
            !Collections.disjoint(each.spec().grants().passed(inventory), booking.gpus());
    List<Booking> own = new ArrayList<>(byPlugins);
    boolean owed = !running.spec().sandbox();
    for (Booking booking : byClaims) {
      if (running.spec().grants().privileged() || passed.test(running, booking)) {
        own.add(booking);
      } else if (all.stream()
          .noneMatch(other -> other.isInPodOf(running) && passed.test(other, booking))) {
        own.add(booking);
        owed &= booking.gpus().isEmpty();
      }
    }
    return new Tenant(running, own, owed);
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
    Allocation plain = GpuNames.allocation("", units, false, false);
    // The parts of a GPU that we can't name would look like two jobs on one GPU.
    boolean uncounted = bookings.stream().anyMatch(each -> each.shareable() && each.hasUnnamed());
    Problem doubt =
        bookings.stream()
            .filter(each -> !each.units().isEmpty() || !spec().grants().privileged())
            .flatMap(each -> Stream.ofNullable(each.doubt()))
            .findFirst()
            .orElse(
                uncounted
                    ? Booking.doubt(
                        "its device plugin does not say which GPU it shares",
                        "Have the plugin pass the device nodes, or waive this.")
                    : null);
    return Allocation.of(
            bookings.isEmpty()
                ? source.toString()
                : Words.list(bookings.stream().map(Booking::source).distinct().toList()),
            plain.gpus())
        .counting(plain.count())
        .sharing(gpus().stream().filter(gpu -> isShared(gpu, all)).map(Gpu::id).toList())
        .inferredIf(plain.inferred() && !(uncounted && !spec().grants().privileged()))
        .withSharedNodesIf(spec().grants().needsSharedNodes(inventory))
        .doubting(doubt);
  }

  /** A claim is shared by all who use it, and replicas by all who have one. */
  private boolean isShared(Gpu gpu, List<Tenant> all) {
    return all.stream().noneMatch(other -> conflictsWith(other, gpu))
        && bookings.stream()
            .filter(own -> own.gpus().contains(gpu))
            .anyMatch(own -> own.shareable() || own.source().endsWith(DraState.NAME));
  }
}
