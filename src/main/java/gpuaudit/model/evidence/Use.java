package gpuaudit.model.evidence;

import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a GPU's driver says of a process that has the GPU open.
 *
 * @param computes the GPUs or instances on which it runs work
 * @param unknown why the driver did not say whether it computes on any other
 */
public record Use(List<GpuId> computes, @Nullable String unknown) {
  public static final Use IDLE = new Use(List.of(), null);

  public static Use on(Collection<GpuId> gpus) {
    return new Use(gpus.stream().distinct().toList(), null);
  }

  public static Use unknown(String why) {
    return new Use(List.of(), why);
  }

  /** Both answers together, for a process that has the GPUs of two drivers open. */
  public Use and(Use other) {
    return new Use(
        Stream.concat(computes.stream(), other.computes.stream()).distinct().toList(),
        unknown == null ? other.unknown : unknown);
  }

  /** Whether the driver said that it computes on nothing. */
  public boolean idle() {
    return computes.isEmpty() && unknown == null;
  }
}
