package gpuaudit.audit.rules;

import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Trace;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import java.util.List;

/** Which of the GPUs that a process is on were given to jobs that it is no part of. */
final class Trespass {
  private Trespass() {}

  /** Those on which it computes. */
  static List<Gpu> byComputing(NodeReach facts, Holder holder) {
    return facts.evidence().inventory().withIds(holder.computesOn()).stream()
        .filter(gpu -> !victims(facts, holder, List.of(gpu)).isEmpty())
        .toList();
  }

  /** Those on which it would compute, if it does. */
  static List<Gpu> byHolding(NodeReach facts, Holder holder) {
    return facts.gpusBehind(holder.nodes()).stream()
        .filter(gpu -> !victims(facts, holder, List.of(gpu)).isEmpty())
        .toList();
  }

  /** A job whose allocation is in doubt seems to have all that it reaches, so it is left out. */
  static List<Job> victims(NodeReach facts, Holder holder, List<Gpu> gpus) {
    Trace trace = holder.trace();
    JobId own = trace != null && trace.job() != null ? trace.job() : holder.job();
    List<Gpu> owned = facts.evidence().job(own).map(facts::givenTo).orElse(List.of());
    return facts.ownersOf(gpus.stream().filter(gpu -> !owned.contains(gpu)).toList(), own).stream()
        .filter(job -> facts.job(job.id()).flatMap(JobReach::doubt).isEmpty())
        .filter(job -> !Nesting.isInPodOf(facts, holder.cgroup(), job))
        .toList();
  }

  /** The start of a finding on holders of one user or job, who are on these GPUs. */
  static Finding.Builder about(
      NodeReach facts, Rule rule, Cause cause, List<Holder> holders, List<Gpu> gpus) {
    return Finding.of(rule, cause)
        .user(holders.get(0).user())
        .pids(holders.stream().map(Holder::pid).toList())
        .gpus(gpus)
        .nodes(nodes(holders, gpus))
        .exposes(victims(facts, holders.get(0), gpus))
        .evidence(Witness.ofHolders(holders, holder -> nodes(List.of(holder), gpus), facts));
  }

  private static List<String> nodes(List<Holder> holders, List<Gpu> gpus) {
    return gpus.stream()
        .flatMap(gpu -> gpu.allNodes().stream())
        .filter(node -> holders.stream().anyMatch(holder -> holder.nodes().contains(node)))
        .distinct()
        .toList();
  }
}
