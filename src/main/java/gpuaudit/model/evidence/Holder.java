package gpuaudit.model.evidence;

import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A process that has GPU nodes open.
 *
 * @param name its command name, which is hostile text
 * @param started when the process started; the kernel does not record when it opened the node
 * @param ordinary false for root, site services, staff and jobs that are ending
 * @param origin how an ordinary user's process came to be outside every job
 * @param use null if the driver was not asked about it
 * @param trace looked for only if it is presumed to be the site's, and may be computing
 */
public record Holder(
    int pid,
    String name,
    String user,
    @Nullable JobId job,
    String cgroup,
    Instant started,
    boolean ordinary,
    @Nullable Origin origin,
    List<String> nodes,
    @Nullable Use use,
    @Nullable Trace trace) {

  /** The GPUs on which it is known to compute. */
  public List<GpuId> computesOn() {
    return use == null ? List.of() : use.computes();
  }

  public boolean computesOnAny(Collection<GpuId> gpus) {
    return !Collections.disjoint(computesOn(), gpus);
  }

  public static List<String> nodesOf(List<Holder> holders) {
    return holders.stream().flatMap(holder -> holder.nodes.stream()).toList();
  }
}
