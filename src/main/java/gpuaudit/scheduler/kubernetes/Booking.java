package gpuaudit.scheduler.kubernetes;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Problem;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * GPUs that the kubelet has on its books for a pod: one resource of a device plugin, or one device
 * of a DRA claim.
 *
 * @param holder the claim or the pod. All who run under one holder rightly share its GPUs
 * @param units what each device stands for; an empty one is a GPU that can't be named
 * @param doubt why the units may be incomplete
 */
record Booking(
    Path source, String holder, List<List<Gpu>> units, Kind kind, @Nullable Problem doubt) {
  /** What the holder gets of each GPU. */
  enum Kind {
    WHOLE,
    /** One of the parts that the plugin or the driver hands out. */
    PART,
    /** Leave to open it, which takes it from nobody: an admin's claim, or an IMEX daemon's. */
    ACCESS,
    /** All of it or mere access. The driver's own record, which would tell, can't be read. */
    UNKNOWN
  }

  List<Gpu> gpus() {
    return units.stream().flatMap(List::stream).distinct().toList();
  }

  boolean shareable() {
    return kind == Kind.PART;
  }

  boolean hasUnnamed() {
    return units.contains(List.<Gpu>of());
  }

  boolean conflictsWith(Booking other, Gpu gpu) {
    return !holder.equals(other.holder)
        && !(shareable() && other.shareable())
        && other.gpus().contains(gpu);
  }

  /** The same holder's claim to only these of its GPUs. */
  Booking narrowedTo(List<Gpu> some) {
    return new Booking(
        source, holder, gpus().stream().filter(some::contains).map(List::of).toList(), kind, null);
  }

  static Problem doubt(String why, String fix) {
    return Problem.onNode(Cause.ALLOCATION_IN_DOUBT, why, fix);
  }
}
