package gpuaudit.command.history.summary;

import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.evidence.GpuId;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One user's hours of GPUs. A MIG instance counts as a GPU.
 *
 * @param givenNeverOpened of GPUs that their job was never seen to open
 * @param openedNeverGiven of GPUs that they had open without being given them
 * @param opensNeverGiven how often they opened those, since a short open adds no hours
 */
public record GpuHours(
    String user,
    double given,
    double givenNeverOpened,
    double openedNeverGiven,
    long opensNeverGiven) {
  /** An audit that an open sets off comes within this time. */
  private static final Duration SOON_AFTER = Duration.ofSeconds(10);

  static List<GpuHours> of(Timeline node, Timeline.Period asked) {
    Map<String, GpuHours> byUser = new HashMap<>();
    for (Timeline.Run run : node.jobs()) {
      double hours = run.seen().within(asked).seconds() / Coverage.HOUR;
      if (!run.gpus().isEmpty()) {
        long idle = run.gpus().stream().filter(gpu -> !run.opened().contains(gpu)).count();
        byUser.merge(
            run.user(),
            new GpuHours(run.user(), hours * run.gpus().size(), hours * idle, 0, 0),
            GpuHours::plus);
      }
    }
    // Two processes of one user on one GPU at one time count once.
    Map<List<Object>, Instant> counted = new HashMap<>();
    for (Timeline.Holding holder : node.holdersOf(Timeline.Relation.FOREIGN)) {
      for (GpuId gpu : holder.gpus()) {
        List<Object> key = List.of(holder.user(), gpu);
        Instant since = counted.getOrDefault(key, asked.from());
        // What only an audit saw may have been inherited, from an open that is counted already.
        boolean follows =
            counted.containsKey(key) && !holder.seen().from().isAfter(since.plus(SOON_AFTER));
        long opens = Objects.requireNonNullElse(holder.opens(), follows ? 0L : 1L);
        Timeline.Period fresh = holder.seen().within(new Timeline.Period(since, asked.to()));
        counted.put(key, Collections.max(List.of(fresh.from(), fresh.to())));
        double hours = fresh.seconds() / Coverage.HOUR;
        byUser.merge(
            holder.user(), new GpuHours(holder.user(), 0, 0, hours, opens), GpuHours::plus);
      }
    }
    return List.copyOf(byUser.values());
  }

  /**
   * One for each user. Those who took what was not theirs come first, and then those who wasted
   * most.
   */
  static List<GpuHours> merged(Stream<GpuHours> parts) {
    return parts
        .collect(Collectors.toMap(GpuHours::user, Function.identity(), GpuHours::plus))
        .values()
        .stream()
        .map(
            sum ->
                new GpuHours(
                    sum.user,
                    Coverage.rounded(sum.given),
                    Coverage.rounded(sum.givenNeverOpened),
                    Coverage.rounded(sum.openedNeverGiven),
                    sum.opensNeverGiven))
        .sorted(
            Comparator.comparing((GpuHours each) -> each.opensNeverGiven > 0)
                .thenComparing(GpuHours::givenNeverOpened)
                .reversed()
                .thenComparing(GpuHours::user))
        .toList();
  }

  private GpuHours plus(GpuHours other) {
    return new GpuHours(
        user,
        given + other.given,
        givenNeverOpened + other.givenNeverOpened,
        openedNeverGiven + other.openedNeverGiven,
        opensNeverGiven + other.opensNeverGiven);
  }
}
