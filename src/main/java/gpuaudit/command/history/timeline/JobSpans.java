package gpuaudit.command.history.timeline;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * When some jobs ran, and had which GPUs. A month has too many jobs to go through for each holder.
 */
final class JobSpans {
  /** For each job and GPU, the ends of its times by their starts. The times don't overlap. */
  private final Map<JobId, TreeMap<Instant, Instant>> byJob = new HashMap<>();

  private final Map<GpuId, TreeMap<Instant, Instant>> byGpu = new HashMap<>();

  private final TreeMap<Instant, Instant> ofAll = new TreeMap<>();

  /** The runs are in the order of their starts. */
  JobSpans(List<Timeline.Run> runs) {
    for (Timeline.Run run : runs) {
      add(ofAll, run.seen());
      add(byJob.computeIfAbsent(run.id(), first -> new TreeMap<>()), run.seen());
      run.gpus()
          .forEach(gpu -> add(byGpu.computeIfAbsent(gpu, first -> new TreeMap<>()), run.seen()));
    }
  }

  private static void add(NavigableMap<Instant, Instant> times, Timeline.Period period) {
    Map.Entry<Instant, Instant> last = times.lastEntry();
    if (last == null || last.getValue().compareTo(period.from()) < 0) {
      times.put(period.from(), period.to());
    } else if (last.getValue().compareTo(period.to()) < 0) {
      times.put(last.getKey(), period.to());
    }
  }

  boolean hasAnyJob(Timeline.Period during) {
    return overlaps(ofAll, during);
  }

  boolean has(@Nullable JobId job, Timeline.Period during) {
    TreeMap<Instant, Instant> times = byJob.get(job);
    return times != null && overlaps(times, during);
  }

  boolean hasAny(List<GpuId> gpus, Timeline.Period during) {
    return byGpu.entrySet().stream()
        .anyMatch(
            gpu -> Timeline.meet(gpus, List.of(gpu.getKey())) && overlaps(gpu.getValue(), during));
  }

  private static boolean overlaps(NavigableMap<Instant, Instant> times, Timeline.Period during) {
    Map.Entry<Instant, Instant> before = times.floorEntry(during.to());
    return before != null && before.getValue().compareTo(during.from()) >= 0;
  }
}
