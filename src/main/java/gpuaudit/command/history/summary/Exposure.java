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
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A job's GPU that somebody else could open, or did.
 *
 * @param jobName what its scheduler's own commands call the job
 * @param gpuLabel the GPU's number on its node
 * @param how the worst that happened to it, which was between {@code from} and {@code to}
 * @param by the users who did that worst; root comes with its job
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
  private record Threat(
      List<GpuId> gpus, Timeline.Period during, How how, String user, @Nullable JobId job) {
    /** Most containers run as root, so only its job tells one from another. */
    String who() {
      return job != null && user.equals("root") ? "root (job " + job.local() + ")" : user;
    }
  }

  /** In the order of the jobs' starts. */
  public static List<Exposure> of(Timeline node) {
    List<Threat> threats = threats(node);
    List<Exposure> all = new ArrayList<>();
    for (Timeline.Lane lane : node.gpus()) {
      List<Threat> onIt =
          threats.stream().filter(it -> Timeline.meet(it.gpus(), List.of(lane.id()))).toList();
      if (!onIt.isEmpty()) {
        all.addAll(ofGpu(lane, onIt, node));
      }
    }
    all.sort(Comparator.comparing(Exposure::from));
    return all;
  }

  /** In the order of their starts. */
  private static List<Threat> threats(Timeline node) {
    List<Threat> threats = new ArrayList<>();
    for (Timeline.Alarm alarm : node.findings()) {
      if (alarm.givesReach()) {
        String user = Objects.toString(alarm.user(), "?");
        threats.add(new Threat(alarm.gpus(), alarm.seen(), How.REACHABLE, user, alarm.job()));
      }
    }
    for (Timeline.Holding holder : node.holders()) {
      boolean unknown = holder.standing() == Timeline.Relation.UNKNOWN;
      if (unknown || holder.standing() == Timeline.Relation.FOREIGN) {
        How how = unknown ? How.UNKNOWN : holder.computes() == null ? How.OPENED : How.COMPUTED;
        threats.add(new Threat(holder.gpus(), holder.seen(), how, holder.user(), holder.job()));
      }
    }
    threats.sort(Comparator.comparing(threat -> threat.during().from()));
    return threats;
  }

  /** Goes through the jobs and the threats together, since a bad week has thousands of each. */
  private static List<Exposure> ofGpu(Timeline.Lane lane, List<Threat> threats, Timeline node) {
    Deque<Threat> coming = new ArrayDeque<>(threats);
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
                  gravest.stream().map(Threat::who).distinct().sorted().toList()));
        }
      }
    }
    return found;
  }

  Exposure on(String other) {
    return new Exposure(user, job, jobName, other, gpu, gpuLabel, from, to, how, by);
  }
}
