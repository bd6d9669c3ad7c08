package gpuaudit.audit.attribute;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Opener;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.WellKnown;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/** Picks the processes about which the drivers are asked. On most nodes there is none. */
final class Openers {
  private final Attribution attribution;
  private final List<Job> jobs;
  private final Inventory inventory;

  private Openers(Attribution attribution) {
    this.attribution = attribution;
    jobs = attribution.jobs();
    inventory = attribution.snapshot().inventory();
  }

  /** Everyone who has a GPU open; or nobody, if no answer is wanted or worth remembering. */
  static List<Opener> of(Attribution attribution, OpenNodes open) {
    Openers picker = new Openers(attribution);
    List<Opener> all =
        attribution.holders(open).map(process -> picker.opener(process, open)).toList();
    return all.stream().anyMatch(opener -> opener.wanted() || opener.presumed()) ? all : List.of();
  }

  private Opener opener(Proc process, OpenNodes open) {
    Classification its = attribution.classOf(process);
    List<String> nodes = open.byThread().getOrDefault(process.tid(), List.of());
    return new Opener(
        process,
        nodes,
        open.descriptorsOf(process.tid()),
        isAskedAbout(process, its) || matters(its, nodes),
        its.basis().presumed(),
        isMonitor(process, its.basis()));
  }

  private boolean isAskedAbout(Proc process, Classification its) {
    Selection selection = attribution.selection();
    return attribution.scope().kind() == Scope.Kind.EVERYONE
        || Objects.equals(selection.pid(), process.pid())
        || (its.job() != null && selection.jobs().contains(its.job()));
  }

  /** Whether computing would make it a finding, or the finding that it is a graver one. */
  private boolean matters(Classification its, List<String> nodes) {
    if (its.basis().presumed()) {
      return jobs.stream().anyMatch(job -> !job.id().equals(its.job()) && mayHave(job, nodes));
    }
    if (its.kind() == ProcessClass.PERSON) {
      return its.origin() != null;
    }
    return jobs.stream().anyMatch(job -> job.id().equals(its.job()) && goesBeyond(job, nodes));
  }

  /** Whether the job may have been given a card that has one of these nodes. */
  private boolean mayHave(Job job, List<String> nodes) {
    Allocation allocation = job.allocation();
    return allocation != null
        && (allocation.inferred()
            ? allocation.count() > 0
            : inventory.withIds(allocation.gpus()).stream()
                .anyMatch(gpu -> !Collections.disjoint(gpu.allNodes(), nodes)));
  }

  private boolean goesBeyond(Job job, List<String> nodes) {
    Allocation allocation = job.allocation();
    return allocation != null
        && !allocation.inferred()
        && !allocation.exclusive()
        && inventory.gpus().stream()
            .anyMatch(
                gpu -> nodes.contains(gpu.ownNode()) && !allocation.gpus().contains(gpu.id()));
  }

  /** In a Docker or Podman container, whoever started it chose the name. */
  private static boolean isMonitor(Proc process, Basis basis) {
    return basis == Basis.EXPORTER
        || (basis.presumed() && !basis.inContainer() && WellKnown.MONITORS.has(process.name()));
  }
}
