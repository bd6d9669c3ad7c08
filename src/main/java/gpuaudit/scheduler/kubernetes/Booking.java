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
 * @param holder the claim or the container. All who run under one holder rightly share its GPUs
 * @param units what each device stands for; an empty one is a GPU that can't be named
 * @param shareable the plugin or the driver hands out parts of a GPU
 * @param doubt why the units may be incomplete
 */
record Booking(
    Path source, String holder, List<List<Gpu>> units, boolean shareable, @Nullable Problem doubt) {
  List<Gpu> gpus() {
    return units.stream().flatMap(List::stream).distinct().toList();
  }

  boolean hasUnnamed() {
    return units.contains(List.<Gpu>of());
  }

  boolean conflictsWith(Booking other, Gpu gpu) {
    return !holder.equals(other.holder)
        && !(shareable && other.shareable)
        && other.gpus().contains(gpu);
  }

  static Problem doubt(String why, String fix) {
    return Problem.onNode(Cause.ALLOCATION_IN_DOUBT, why, fix);
  }
}
