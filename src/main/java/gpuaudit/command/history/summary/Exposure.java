package gpuaudit.command.history.summary;

import gpuaudit.command.history.timeline.Timeline;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A job's GPU that somebody else could open, or did.
 *
 * @param jobName what its scheduler's own commands call the job
 * @param gpuLabel the GPU's number on its node
 * @param how the worst that happened to it, which was between {@code from} and {@code to}
 * @param by the users who did that worst
 */
public record Exposure(
    String user,
    JobId job,
    String jobName,
    String host,
    GpuId gpu,
    String gpuLabel,
    Instant from,
    Instant to,
    How how,
    List<String> by) {
  /** From the least on. */
  public enum How {
    /**
     * An open was tried from a place that had gone before anything could tell whether it succeeded.
     */
    UNKNOWN("tried, outcome unknown"),
    REACHABLE("reachable"),
    OPENED("opened"),
    COMPUTED("computed on");

    private final String words;

    How(String words) {
      this.words = words;
    }

    public String words() {
      return words;
    }

    @Override
    public String toString() {
      return Words.kebab(this);
    }
  }

  /** Somebody who could open a GPU that was not theirs, or did. */
  private record Threat(Timeline.Period during, How how, String user, @Nullable JobId job) {}

  /** In the order of the jobs' starts. */
  public static List<Exposure> of(Timeline node) {
    Map<GpuId, List<Threat>> threats = new HashMap<>();
    BiConsumer<List<GpuId>, Threat> add =
        (gpus, threat) ->
            node.gpus().stream()
                .map(Timeline.Lane::id)
                .filter(lane -> Timeline.meet(gpus, List.of(lane)))
                .forEach(
                    gpu -> threats.computeIfAbsent(gpu, first -> new ArrayList<>()).add(threat));
    node.findings().stream()
        .filter(Timeline.Alarm::givesReach)
        .forEach(
            alarm ->
                add.accept(
                    alarm.gpus(),
                    new Threat(
                        alarm.seen(),
                        How.REACHABLE,
                        Objects.toString(alarm.user(), "?"),
                        alarm.job())));
    for (Timeline.Holding holder : node.holders()) {
      if (holder.standing() == Timeline.Relation.FOREIGN
          || holder.standing() == Timeline.Relation.UNKNOWN) {
        How how =
            holder.standing() == Timeline.Relation.UNKNOWN
                ? How.UNKNOWN
                : holder.computes() == null ? How.OPENED : How.COMPUTED;
        add.accept(holder.gpus(), new Threat(holder.seen(), how, holder.user(), holder.job()));
      }
    }
    List<Exposure> all = new ArrayList<>();
    node.gpus().stream()
        .filter(lane -> threats.containsKey(lane.id()))
        .forEach(
            lane -> all.addAll(ofGpu(lane, Objects.requireNonNull(threats.get(lane.id())), node)));
    all.sort(Comparator.comparing(Exposure::from));
    return all;
  }

  /** Goes through the jobs and the threats together, since a bad week has thousands of each. */
  private static List<Exposure> ofGpu(Timeline.Lane lane, List<Threat> threats, Timeline node) {
    Deque<Threat> coming =
        threats.stream()
            .sorted(Comparator.comparing(threat -> threat.during().from()))
            .collect(Collectors.toCollection(ArrayDeque::new));
    List<Threat> current = new ArrayList<>();
    List<Exposure> found = new ArrayList<>();
    for (Timeline.Run run : node.jobs()) {
      if (run.gpus().contains(lane.id())) {
        while (!coming.isEmpty() && !coming.element().during().from().isAfter(run.seen().to())) {
          current.add(coming.remove());
        }
        current.removeIf(threat -> threat.during().to().isBefore(run.seen().from()));
        // An attempt of the job's own user that nothing decided was most likely the job's.
        List<Threat> met =
            current.stream()
                .filter(
                    threat ->
                        threat.during().overlaps(run.seen())
                            && !run.id().equals(threat.job())
                            && !(threat.how() == How.UNKNOWN && threat.user().equals(run.user())))
                .toList();
        if (!met.isEmpty()) {
          How worst = Collections.max(met, Comparator.comparing(Threat::how)).how();
          List<Threat> gravest = met.stream().filter(threat -> threat.how() == worst).toList();
          Timeline.Period during =
              gravest.stream()
                  .map(Threat::during)
                  .reduce(Timeline.Period::and)
                  .orElseThrow()
                  .within(run.seen());
          found.add(
              new Exposure(
                  run.user(),
                  run.id(),
                  run.label(),
                  node.host(),
                  lane.id(),
                  lane.label(),
                  during.from(),
                  during.to(),
                  worst,
                  gravest.stream().map(Threat::user).distinct().sorted().toList()));
        }
      }
    }
    return found;
  }

  Exposure on(String other) {
    return new Exposure(user, job, jobName, other, gpu, gpuLabel, from, to, how, by);
  }
}
