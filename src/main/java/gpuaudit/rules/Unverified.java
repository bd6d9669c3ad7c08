package gpuaudit.rules;

import gpuaudit.model.Evidence;
import gpuaudit.model.Finding;
import gpuaudit.model.Gpu;
import gpuaudit.model.Holder;
import gpuaudit.model.Job;
import gpuaudit.model.Probe;
import gpuaudit.model.Problem;
import gpuaudit.model.Rule;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** {@code unverified}: whatever could not be established. Without it, silence would pass for OK. */
final class Unverified {
  private Unverified() {}

  static List<Finding> findings(Facts facts) {
    Evidence evidence = facts.evidence();
    List<Finding> findings = new ArrayList<>();
    for (Problem problem : evidence.problems()) {
      if (facts
          .job(problem.job())
          .filter(job -> !SharedGpu.rivals(facts, job).isEmpty())
          .isPresent()) {
        continue; // it has no allocation, and what follows from that is proved
      }
      findings.add(
          Finding.of(Rule.UNVERIFIED, problem.cause())
              .job(problem.job())
              .user(evidence.job(problem.job()).map(Job::user).orElse(null))
              .saying(problem.message(), problem.fix()));
    }
    evidence.inventory().unavailable().stream()
        .filter(gpu -> !gpu.deliberate())
        .forEach(
            gpu ->
                findings.add(
                    Finding.of(Rule.UNVERIFIED, "gpu-unavailable")
                        .gpuIds(List.of(gpu.pci()))
                        .saying(
                            "The GPU at " + gpu.pci() + " can't be audited: " + gpu.reason() + ".",
                            "Look for NVRM and Xid lines in dmesg. Load the driver, or reset or"
                                + " replace the GPU.")));
    for (JobReach job : facts.jobs()) {
      List<Gpu> open = job.unknown().stream().filter(job::isForeign).toList();
      inDoubt(job.places(), open, job.job().title()).ifPresent(findings::add);
    }
    for (PlaceReach place : facts.outsiders()) {
      List<Gpu> open =
          facts.gpus().stream().filter(gpu -> place.reaches(gpu) == Answer.UNKNOWN).toList();
      inDoubt(List.of(place), open, "user " + place.place().user() + ", outside every job,")
          .ifPresent(findings::add);
    }
    List<Holder> users =
        evidence.holders().stream()
            .filter(holder -> holder.ordinary() && holder.job() == null && holder.origin() == null)
            .toList();
    if (!users.isEmpty()) {
      findings.add(
          Finding.of(Rule.UNVERIFIED, "no-scheduler")
              .pids(users.stream().map(Holder::pid).toList())
              .saying(
                  "Users have GPUs open, but no scheduler was found that says whose they are.",
                  "Have a prolog declare each job's GPUs in /run/gpu-audit/allocations."));
    }
    return findings;
  }

  /** A lost probe is never a pass, even for a job that was given every GPU. */
  private static Optional<Finding> inDoubt(List<PlaceReach> all, List<Gpu> gpus, String who) {
    Predicate<PlaceReach> lost = place -> place.seen().probe().outcome() == Probe.Outcome.LOST;
    List<PlaceReach> places =
        all.stream()
            .filter(
                lost.or(
                    place -> gpus.stream().anyMatch(gpu -> place.reaches(gpu) == Answer.UNKNOWN)))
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
    List<String> nodes = Facts.nodesOf(gpus);
    return Optional.of(
        Finding.of(Rule.UNVERIFIED, lost.test(first) ? "probe-lost" : "reach-unknown")
            .job(first.place().job())
            .user(first.place().user())
            .pids(Facts.pids(places))
            .gpus(gpus)
            .nodes(nodes)
            .evidence(Witness.of(places, nodes))
            .saying(
                "What " + who + " can open is unknown: " + why + ".",
                "Scan again with `--probe access` once nothing stands in the probe's way."));
  }
}
