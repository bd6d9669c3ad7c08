package gpuaudit.audit.rules;

import gpuaudit.audit.reach.Decision;
import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Probe;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** {@code unverified}: whatever could not be established. Without it, silence would pass for OK. */
public final class Unverified {
  private Unverified() {}

  /** For what goes wrong outside the evidence, such as a scan that could not run. */
  public static Finding of(Problem problem) {
    return of(problem, null);
  }

  private static Finding of(Problem problem, @Nullable String user) {
    return Finding.of(Rule.UNVERIFIED, problem.cause())
        .job(problem.job())
        .user(user)
        .saying(problem.message(), problem.fix());
  }

  /** A scan that is blind to the scheduler would look like one of an idle node. */
  static Optional<Finding> ofMissingScheduler(Evidence evidence, Settings settings) {
    Settings.Expected expected = settings.expected();
    if (expected == null
        || expected.scheduler() == null
        || !evidence.coversJobs()
        || evidence.schedulers().stream()
            .anyMatch(found -> found.name().equals(expected.scheduler()))) {
      return Optional.empty();
    }
    return Optional.of(
        Finding.of(Rule.UNVERIFIED, Cause.SCHEDULER_MISSING)
            .saying(
                "The config expects the scheduler "
                    + expected.scheduler()
                    + ", which was not found here, so its jobs may have been missed.",
                "Start its node daemon, and run gpu-audit where that runs. If the node is right,"
                    + " correct "
                    + expected.source()
                    + "."));
  }

  static List<Finding> findings(NodeReach facts) {
    Evidence evidence = facts.evidence();
    List<Finding> findings = new ArrayList<>();
    for (Problem problem : evidence.problems()) {
      if (facts
          .job(problem.job())
          .filter(job -> !SharedGpu.rivals(facts, job).isEmpty())
          .isPresent()) {
        continue; // it has no allocation, and what follows from that is proved
      }
      findings.add(of(problem, evidence.job(problem.job()).map(Job::user).orElse(null)));
    }
    for (Inventory.Unavailable gpu : evidence.inventory().unavailable()) {
      if (!gpu.deliberate()) {
        findings.add(
            Finding.of(Rule.UNVERIFIED, Cause.GPU_UNAVAILABLE)
                .gpuIds(List.of(GpuId.ofCard(gpu.pci())))
                .saying(
                    "The GPU at " + gpu.pci() + " can't be audited: " + gpu.reason() + ".",
                    "Look in dmesg for the driver's errors, such as NVRM and Xid lines."
                        + " Load the driver, or reset or replace the GPU."));
      }
    }
    notAudited(evidence.inventory().unaudited()).ifPresent(findings::add);
    for (JobReach job : facts.jobs()) {
      List<Gpu> open = job.unknown().stream().filter(job::isForeign).toList();
      inDoubt(job.places(), open, job.job().title()).ifPresent(findings::add);
      job.doubt().ifPresent(doubt -> findings.add(allocationInDoubt(job, doubt)));
    }
    for (PlaceReach place : facts.outsiders()) {
      List<Gpu> open = facts.gpusWhere(gpu -> place.reaches(gpu) == Decision.UNKNOWN);
      inDoubt(List.of(place), open, "user " + place.place().user() + ", outside every job,")
          .ifPresent(findings::add);
    }
    List<Holder> users =
        evidence.holders().stream()
            .filter(holder -> holder.ordinary() && holder.job() == null && holder.origin() == null)
            .toList();
    if (!users.isEmpty()) {
      findings.add(
          Finding.of(Rule.UNVERIFIED, Cause.NO_SCHEDULER)
              .pids(users.stream().map(Holder::pid).toList())
              .saying(
                  "Users have GPUs open, but no scheduler was found that says whose they are.",
                  Words.sentences(
                      "Have a prolog declare each job's GPUs in /run/gpu-audit/allocations.",
                      Outsider.exemption(facts, users.get(0).pid()))));
    }
    return findings;
  }

  private static Finding allocationInDoubt(JobReach job, Problem doubt) {
    return Finding.of(Rule.UNVERIFIED, doubt.cause())
        .job(job.job())
        .gpus(job.reached())
        .saying(
            "%s can open %s, and whether it was given that is unknown: %s."
                .formatted(
                    Words.capital(job.job().title()), Gpu.describe(job.reached()), doubt.message()),
            doubt.fix());
  }

  private static Optional<Finding> notAudited(List<Inventory.Unaudited> cards) {
    if (cards.isEmpty()) {
      return Optional.empty();
    }
    List<String> addresses = cards.stream().map(Inventory.Unaudited::pci).toList();
    return Optional.of(
        Finding.of(Rule.UNVERIFIED, Cause.NOT_AUDITED)
            .gpuIds(addresses.stream().map(GpuId::ofCard).toList())
            .saying(
                "Found, not audited: "
                    + Words.some(
                        cards.stream().map(card -> card.kind() + " at " + card.pci()).toList(), 3)
                    + ". gpu-audit does not know the device nodes of such cards.",
                "Check their isolation in another way. To leave them out, add `ignore: [{gpus: [\""
                    + String.join("\", \"", addresses)
                    + "\"]}]` to the config, with `hosts` if other nodes have GPUs at those"
                    + " addresses."));
  }

  /** A lost probe is never a pass, even for a job that was given every GPU. */
  private static Optional<Finding> inDoubt(List<PlaceReach> all, List<Gpu> gpus, String who) {
    Predicate<PlaceReach> lost = place -> place.seen().probe().outcome() == Probe.Outcome.LOST;
    List<PlaceReach> places =
        all.stream()
            .filter(
                lost.or(
                    place -> gpus.stream().anyMatch(gpu -> place.reaches(gpu) == Decision.UNKNOWN)))
            .toList();
    if (places.isEmpty()) {
      return Optional.empty();
    }
    PlaceReach first = places.stream().filter(lost).findFirst().orElse(places.get(0));
    String note = first.seen().probe().note();
    String why =
        note == null
            ? "the probe got no clear answer"
            : lost.test(first)
                ? "the probe was lost (" + note + ")"
                : "no probe went in (" + note + "), and the policy does not tell";
    List<String> nodes = NodeReach.nodesOf(gpus);
    return Optional.of(
        Finding.of(Rule.UNVERIFIED, lost.test(first) ? Cause.PROBE_LOST : Cause.REACH_UNKNOWN)
            .job(first.place().job())
            .user(first.place().user())
            .pids(NodeReach.pids(places))
            .gpus(gpus)
            .nodes(nodes)
            .evidence(Witness.of(places, nodes))
            .saying(
                "What " + who + " can open is unknown: " + why + ".",
                "Scan again with `--probe access` once nothing stands in the probe's way."));
  }
}
