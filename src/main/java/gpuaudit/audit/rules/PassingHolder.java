package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * {@code foreign-holder}: a job that is starting or ending has a running job's GPU open. It is
 * otherwise not judged, but its time to end is no time on another's GPU.
 */
final class PassingHolder {
  private PassingHolder() {}

  static List<Finding> findings(NodeReach facts) {
    Map<JobId, List<Holder>> byJob = new LinkedHashMap<>();
    for (Holder holder : facts.evidence().holders()) {
      JobId job = holder.job();
      if (job != null
          && facts.classOf(holder.pid()).filter(its -> its.basis() == Basis.PASSING_JOB).isPresent()
          && !taken(facts, holder).isEmpty()) {
        byJob.computeIfAbsent(job, first -> new ArrayList<>()).add(holder);
      }
    }
    return byJob.entrySet().stream()
        .map(each -> finding(facts, each.getKey(), each.getValue()))
        .toList();
  }

  /** What it was given itself is unknown, so a GPU that jobs share may be its own too. */
  private static List<Gpu> taken(NodeReach facts, Holder holder) {
    return facts.gpus().stream()
        .filter(gpu -> holder.nodes().containsAll(gpu.nodes()) || gpu.hasCardAmong(holder.nodes()))
        .filter(
            gpu ->
                Trespass.victims(facts, holder, List.of(gpu)).stream()
                    .flatMap(job -> Stream.ofNullable(job.allocation()))
                    .anyMatch(allocation -> !allocation.shared().contains(gpu.id())))
        .toList();
  }

  /** The finding has no job, since the report has no verdict on this one. */
  private static Finding finding(NodeReach facts, JobId job, List<Holder> holders) {
    Holder first = holders.get(0);
    List<Gpu> gpus =
        holders.stream().flatMap(holder -> taken(facts, holder).stream()).distinct().toList();
    return Trespass.about(facts, Rule.FOREIGN_HOLDER, Cause.STARTING_OR_ENDING, holders, gpus)
        .saying(
            Words.sentences(
                "Process %s (%s) of %s %s."
                    .formatted(first.pid(), first.name(), job, Witness.act(holders, gpus)),
                "That job is starting or ending, and the GPU has been given to another.",
                Witness.exposure(Trespass.victims(facts, first, gpus))),
            "End the processes. Let a job end before its GPUs are handed on: for one, delete pods"
                + " without --force.");
  }
}
