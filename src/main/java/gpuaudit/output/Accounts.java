package gpuaudit.output;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.ProcessClass;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.evidence.Trace;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;

/** Accounts for the node's processes in a line, so that an OK shows what it covers. */
final class Accounts {
  private static final Set<Basis> EXEMPT = EnumSet.of(Basis.EXEMPT_USER, Basis.EXEMPT_GROUP);

  private Accounts() {}

  /**
   * "8 jobs verified, 2 starting or ending; 3 site services hold GPUs". Empty if the audit never
   * came to the jobs.
   */
  static String line(Report report) {
    Evidence evidence = report.evidence();
    if (!evidence.coversJobs()) {
      return "";
    }
    long unverified = report.count(JobResult.Verdict.UNVERIFIED);
    List<String> parts = new ArrayList<>();
    parts.add(
        Words.count(report.verified(), "job")
            + " verified"
            + (unverified == 0 ? "" : ", " + unverified + " unverified")
            + (evidence.passing().isEmpty()
                ? ""
                : ", " + evidence.passing().size() + " starting or ending"));
    parts.addAll(siteHolders(evidence));
    parts.addAll(outsiders(evidence));
    if (Boolean.FALSE.equals(report.proven())
        && report.status() == Status.OK
        && report.covers().isNode()
        && !report.jobs().isEmpty()) {
      parts.add("not proven for the next job");
    }
    parts.removeIf(String::isEmpty);
    return String.join("; ", parts);
  }

  private static List<String> siteHolders(Evidence evidence) {
    Map<Integer, Holder> holders = new HashMap<>();
    evidence.holders().forEach(holder -> holders.put(holder.pid(), holder));
    Set<String> services = new HashSet<>();
    Set<String> exempt = new HashSet<>();
    Set<String> others = new HashSet<>();
    for (ProcessGroup group : evidence.processes(ProcessClass.SITE)) {
      Classification its = group.classification();
      for (int pid : group.pids()) {
        Holder holder = holders.get(pid);
        if (holder == null) {
          continue;
        }
        Trace trace = holder.trace();
        if (trace != null) {
          (trace.vouched() ? exempt : others).add(trace.user());
        } else if (EXEMPT.contains(its.basis())) {
          exempt.add(group.user());
        } else if (its.basis() == Basis.ADMIN) {
          others.add(group.user());
        } else {
          services.add(
              Objects.requireNonNullElse(its.subject(), group.cgroup() + " " + holder.name()));
        }
      }
    }
    return List.of(
        counted(services.size(), "site service holds a GPU", "site services hold GPUs"),
        counted(exempt.size(), "exempt user holds a GPU", "exempt users hold GPUs"),
        counted(others.size(), "admin holds a GPU", "admins hold GPUs"));
  }

  private static List<String> outsiders(Evidence evidence) {
    Predicate<ProcessGroup> contained =
        group -> group.classification().origin() == Origin.CONTAINER;
    long people =
        evidence.processes(ProcessClass.PERSON).stream()
            .filter(contained.negate())
            .map(ProcessGroup::user)
            .distinct()
            .count();
    long containers =
        evidence.processes(ProcessClass.PERSON).stream()
            .filter(contained)
            .map(group -> String.valueOf(group.classification().subject()))
            .distinct()
            .count();
    long unattributed =
        evidence.processes(ProcessClass.UNATTRIBUTED).stream()
            .mapToLong(group -> group.pids().size())
            .sum();
    return List.of(
        counted(people, "person outside jobs", "people outside jobs"),
        counted(containers, "container outside jobs", "containers outside jobs"),
        counted(unattributed, "process unattributed", "processes unattributed"));
  }

  private static String counted(long count, String one, String several) {
    return count == 0 ? "" : count + " " + (count == 1 ? one : several);
  }
}
