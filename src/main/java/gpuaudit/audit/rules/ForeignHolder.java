package gpuaudit.audit.rules;

import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** {@code foreign-holder}: a job's or a person's process has a GPU open that is not its own. */
public final class ForeignHolder {
  private static final String REOPEN_FIX =
      "End the processes, or requeue the job. A policy is checked only at open(), so it must be in"
          + " place before the job's first process starts.";

  private ForeignHolder() {}

  static List<Finding> findings(NodeReach facts) {
    return findings(facts, facts.evidence().holders(), false);
  }

  /** For processes that had a GPU open between two audits. Each has that time as its start. */
  public static List<Finding> ofPast(NodeReach facts, List<Holder> holders) {
    return findings(facts, holders, true);
  }

  public static boolean accuses(NodeReach facts, Holder holder) {
    return !foreignNodes(facts, holder).isEmpty();
  }

  private static List<Finding> findings(NodeReach facts, List<Holder> all, boolean past) {
    // Those who compute come first, in a finding and among the findings.
    List<Holder> accused =
        all.stream()
            .filter(holder -> accuses(facts, holder))
            .sorted(Comparator.comparing(holder -> holder.computesOn().isEmpty()))
            .toList();
    return Lists.grouped(accused, ForeignHolder::culprit).values().stream()
        .map(
            holders ->
                past
                    ? finding(facts, holders, true)
                    : Outsider.unlessInDoubt(facts, finding(facts, holders, false)))
        .toList();
  }

  private static Object culprit(Holder holder) {
    return holder.job() != null
        ? holder.job()
        : Arrays.asList(holder.user(), holder.origin(), holder.cgroup());
  }

  /** The nodes by which a holder has something that is not its own. */
  private static List<String> foreignNodes(NodeReach facts, Holder holder) {
    Optional<JobReach> job = facts.job(holder.job());
    if (!holder.ordinary()
        || (job.isEmpty() && holder.origin() == null)
        || job.filter(reach -> reach.job().allocation() == null || reach.alone()).isPresent()) {
      return List.of();
    }
    Set<String> own = job.map(JobReach::ownNodes).orElse(Set.of());
    Set<String> foreign = new LinkedHashSet<>();
    for (Gpu gpu : facts.gpus()) {
      // A capability opens for anyone, and is worth nothing without its card.
      boolean hasCard =
          job.isEmpty() || holder.nodes().contains(gpu.cardNode()) || own.contains(gpu.cardNode());
      gpu.allNodes().stream()
          .filter(node -> hasCard && holder.nodes().contains(node) && !own.contains(node))
          .forEach(foreign::add);
    }
    return List.copyOf(foreign);
  }

  private static Finding finding(NodeReach facts, List<Holder> holders, boolean past) {
    Holder first = holders.get(0);
    List<String> nodes =
        holders.stream()
            .flatMap(holder -> foreignNodes(facts, holder).stream())
            .distinct()
            .toList();
    Optional<JobReach> job = facts.job(first.job());
    List<Gpu> gpus =
        facts.gpusBehind(nodes).stream()
            .filter(gpu -> job.map(reach -> reach.isForeign(gpu)).orElse(true))
            .toList();
    List<Job> exposed = facts.ownersOf(gpus, first.job());
    Origin origin = job.isPresent() ? null : first.origin();
    String who =
        "%s of %s%s"
            .formatted(
                title(first),
                job.map(reach -> reach.job().title())
                    .orElseGet(() -> Outsider.title(facts, first.pid(), first.user())),
                holders.size() > 1 ? ", like " + (holders.size() - 1) + " more," : "");
    Reason reason =
        origin != null
            ? new Reason(
                origin.cause(),
                "It " + origin.story() + ".",
                Outsider.fix(facts, first.pid(), origin))
            : inJob(facts, job.orElseThrow(), gpus);
    return Finding.of(Rule.FOREIGN_HOLDER, reason.cause())
        .job(first.job())
        .user(first.user())
        .pids(holders.stream().map(Holder::pid).filter(pid -> pid > 0).toList())
        .gpus(gpus)
        .nodes(nodes)
        .exposes(exposed)
        .evidence(
            past
                ? Witness.ofOpens(holders)
                : Witness.ofHolders(holders, holder -> foreignNodes(facts, holder), facts))
        .saying(
            Words.sentences(
                who
                    + " "
                    + (past
                        ? "opened %s, and has closed %s again"
                            .formatted(Gpu.describe(gpus), gpus.size() == 1 ? "it" : "them")
                        : Witness.act(holders, gpus))
                    + ".",
                reason.message(),
                Witness.exposure(exposed)),
            reason.fix());
  }

  /** The kernel does not always tell which process made an open. */
  private static String title(Holder holder) {
    return (holder.pid() > 0 ? "Process " + holder.pid() : "A process")
        + (holder.name().isEmpty() ? "" : " (" + holder.name() + ")");
  }

  /** A job that leaks the GPU has the leak's cause. */
  private static Reason inJob(NodeReach facts, JobReach job, List<Gpu> gpus) {
    List<Gpu> leaked = job.leaked().stream().filter(gpus::contains).toList();
    if (leaked.isEmpty()) {
      return new Reason(
          Cause.OPENED_BEFORE_POLICY,
          "The job was not given that, and can't open it now, so the descriptor is older than the"
              + " policy or was passed in.",
          REOPEN_FIX);
    }
    Reason leak = GpuLeak.reason(facts, job, leaked);
    return new Reason(
        leak.cause(), "The job was not given that.", Fix.of("End the processes.").then(leak.fix()));
  }
}
