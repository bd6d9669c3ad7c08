package gpuaudit.command.explain;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.settings.Vouching;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A process's class in words: which, why, and what would exempt it. */
public final class ClassLines {
  private ClassLines() {}

  /** Nothing for a process that the evidence has no class for. */
  static Optional<Walkthrough.Section> of(int pid, Evidence evidence) {
    return evidence.processes().stream()
        .filter(group -> group.pids().contains(pid))
        .findFirst()
        .map(group -> new Walkthrough.Section("Class", lines(pid, group, evidence)));
  }

  /** The unit, container, pod or cgroup by which an admin knows these processes. */
  public static String nameOf(ProcessGroup group) {
    Classification its = group.classification();
    boolean byAccount = its.basis() == Basis.EXEMPT_USER || its.basis() == Basis.EXEMPT_GROUP;
    return its.subject() == null || byAccount
        ? unitOf(group).orElse(group.cgroup())
        : its.subject();
  }

  private static List<String> lines(int pid, ProcessGroup group, Evidence evidence) {
    Classification its = group.classification();
    List<String> lines = new ArrayList<>();
    lines.add(
        "Process %s of user %s is in the class %s: it %s."
            .formatted(pid, group.user(), its.kind(), its.basis().story()));
    String where =
        its.job() != null
            ? evidence.job(its.job()).map(Job::title).orElse("job " + its.job().local())
            : nameOf(group) + (its.origin() == null ? "" : ", and " + its.origin().story());
    lines.add("It is in " + where + ".");
    if (its.doubt() != null) {
      lines.add(its.doubt().message());
    }
    lines.addAll(exemption(group, evidence));
    return lines;
  }

  /** The config's line stands alone, so that it can be copied. */
  private static List<String> exemption(ProcessGroup group, Evidence evidence) {
    Classification its = group.classification();
    if (its.basis() == Basis.AUDITOR) {
      return List.of("It is not judged, and needs no exemption.");
    }
    if (its.kind() == ProcessClass.HELPER) {
      return List.of("It is a finding only if it computes on another job's GPU.");
    }
    if (its.kind() == ProcessClass.SITE) {
      String judged =
          its.basis().presumed()
              ? "It is only presumed to be the site's, and is a finding if it computes on a job's"
                  + " GPU."
              : "It is never a finding.";
      return Vouching.site(group)
          .map(
              line ->
                  List.of(
                      judged + " The line of the config that vouches for it is:", "    " + line))
          .orElse(List.of(Words.sentences(judged, Vouching.NEEDS_A_UNIT)));
    }
    return Optional.ofNullable(its.exemption())
        .or(() -> containerLine(its.job(), evidence))
        .map(
            line ->
                List.of(
                    "If the site vouches for it, this line of the config exempts it:",
                    "    " + line))
        .orElse(List.of("No exemption covers a batch job. A waiver can accept its findings."));
  }

  /** A container or a pod that is a job of its own can be exempt. */
  private static Optional<String> containerLine(@Nullable JobId job, Evidence evidence) {
    return Optional.ofNullable(job)
        .map(
            id ->
                switch (evidence.runBy(id.scheduler())) {
                  case CONTAINERS -> Vouching.container(id.local());
                  case PODS -> Vouching.pod(id.local());
                  case BATCH_JOBS -> null;
                });
  }

  private static Optional<String> unitOf(ProcessGroup group) {
    return Words.split(group.cgroup(), '/').stream()
        .filter(part -> part.endsWith(".service"))
        .findFirst();
  }
}
