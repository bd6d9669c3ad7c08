package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.SchedulerFacts;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds a batch job that runs in a pod, as Slurm's do under an operator. */
final class Nesting {
  /** The kubelet names a pod's cgroup after its UID, which has "_" for "-" under systemd. */
  private static final Pattern POD = Pattern.compile(".*?kubepods.*?[/-]pod[^/]+");

  private Nesting() {}

  /** Whether one is a pod's container and the other a job in that pod, which hands its GPUs on. */
  static boolean areNested(NodeReach facts, Job one, Job other) {
    return !one.scheduler().equals(other.scheduler())
        && (isOfAPod(facts, one) || isOfAPod(facts, other))
        && !Collections.disjoint(pods(facts, one), pods(facts, other));
  }

  /** Whether a cgroup lies in the pod that the job is a container of. */
  static boolean isInPodOf(NodeReach facts, String cgroup, Job job) {
    Matcher pod = POD.matcher(cgroup);
    return isOfAPod(facts, job) && pod.lookingAt() && pods(facts, job).contains(pod.group());
  }

  private static List<String> pods(NodeReach facts, Job job) {
    return facts.evidence().observations().stream()
        .map(Observation::place)
        .filter(place -> job.id().equals(place.job()))
        .flatMap(place -> Stream.ofNullable(place.cgroups()))
        .flatMap(cgroups -> Stream.of(cgroups.v1(), cgroups.v2()))
        .filter(Objects::nonNull)
        .map(POD::matcher)
        .filter(Matcher::lookingAt)
        .map(Matcher::group)
        .toList();
  }

  private static boolean isOfAPod(NodeReach facts, Job job) {
    return facts.evidence().runBy(job.scheduler()) == SchedulerFacts.Runs.PODS;
  }
}
