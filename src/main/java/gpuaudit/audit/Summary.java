package gpuaudit.audit;

import gpuaudit.audit.rules.SparedAdmins;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Severity;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The report in a few sentences that agree with its status. "No jobs", "could not look" and
 * "verified" must never read alike.
 */
final class Summary {
  private final List<JobResult> jobs;
  private final List<Finding> findings;
  private final List<Finding> standing;
  private final Evidence evidence;

  private Summary(List<JobResult> jobs, List<Finding> findings, Evidence evidence) {
    this.jobs = jobs;
    this.findings = findings;
    this.evidence = evidence;
    standing = findings.stream().filter(finding -> finding.status() != Status.OK).toList();
  }

  /** {@code findings} are worst first. */
  static String of(List<JobResult> jobs, List<Finding> findings, Evidence evidence) {
    Summary summary = new Summary(jobs, findings, evidence);
    return Words.sentences(
        summary.standing.isEmpty() ? summary.quiet() : summary.alarm(),
        summary.lowered(),
        summary.waived(),
        summary.inferred());
  }

  private String quiet() {
    if (jobs.isEmpty()) {
      return evidence.inventory().gpus().isEmpty()
          ? "The node has no GPU to audit."
          : "No job was there to verify.";
    }
    return allIsolated() ? isolated() + "." : "Nothing needs attention. " + accepted();
  }

  /** Use comes first. What sets the status is always said, and before any good news. */
  private String alarm() {
    List<Finding> uses =
        standing.stream().filter(finding -> finding.rule().accusesHolder()).toList();
    List<Finding> leaks = ofJobs(JobResult.Verdict.LEAKING, Finding::isLeak);
    List<Finding> doubts =
        ofJobs(JobResult.Verdict.UNVERIFIED, finding -> finding.rule() == Rule.UNVERIFIED);
    Finding worst = standing.get(0);
    if (uses.isEmpty()
        && !jobs.isEmpty()
        && allIsolated()
        && standing.stream()
            .allMatch(finding -> finding.status() == Status.WARNING && !shakesIsolation(finding))) {
      return isolated()
          + ", but "
          + Words.count(standing.size(), "finding")
          + (standing.size() == 1 ? " needs" : " need")
          + " attention.";
    }
    boolean said =
        Stream.of(uses, leaks, doubts)
            .flatMap(List::stream)
            .anyMatch(finding -> finding.status() == worst.status());
    String tally =
        Words.sentences(
            share(jobsIn(leaks), "is not isolated.", "are not isolated."),
            share(jobsIn(doubts), "could not be verified.", "could not be verified."));
    return Words.sentences(use(uses), said ? "" : brief(worst), tally.isEmpty() ? rest() : tally);
  }

  /** A container outside every job may be any job's work. */
  private static boolean shakesIsolation(Finding finding) {
    return finding.rule() == Rule.UNVERIFIED
        || finding.rule() == Rule.SERVICE_ON_GPU
        || finding.cause().equals(Cause.CONTAINER);
  }

  private List<Finding> ofJobs(JobResult.Verdict verdict, Predicate<Finding> wanted) {
    Set<JobId> ids =
        jobs.stream()
            .filter(job -> job.verdict() == verdict)
            .map(JobResult::id)
            .collect(Collectors.toSet());
    return standing.stream()
        .filter(finding -> ids.contains(finding.job()) && wanted.test(finding))
        .toList();
  }

  private static long jobsIn(List<Finding> some) {
    return some.stream().flatMap(finding -> Stream.ofNullable(finding.job())).distinct().count();
  }

  private long count(JobResult.Verdict verdict) {
    return jobs.stream().filter(job -> job.verdict() == verdict).count();
  }

  private boolean allIsolated() {
    return count(JobResult.Verdict.ISOLATED) == jobs.size();
  }

  /** "2 of 9 jobs leak", or nothing for none. */
  private String share(long count, String ofOne, String ofSeveral) {
    return count == 0
        ? ""
        : count + " of " + Words.count(jobs.size(), "job") + " " + (count == 1 ? ofOne : ofSeveral);
  }

  private String isolated() {
    // A scan of one job says nothing of the others.
    if (jobs.size() == 1 && evidence.jobs().size() > 1) {
      return Words.capital(evidence.job(jobs.get(0).id()).map(Job::title).orElse("the job"))
          + " is isolated";
    }
    return jobs.size() == 1
        ? "The only job is isolated"
        : jobs.size() == 2 ? "Both jobs are isolated" : "All " + jobs.size() + " jobs are isolated";
  }

  private String accepted() {
    return "The config accepts that "
        + Words.list(
            Stream.of(
                    share(count(JobResult.Verdict.LEAKING), "leaks", "leak"),
                    share(count(JobResult.Verdict.UNVERIFIED), "is unverified", "are unverified"))
                .filter(part -> !part.isEmpty())
                .toList())
        + ".";
  }

  /** The jobs, when it is not they that set the status. */
  private String rest() {
    if (jobs.isEmpty()) {
      return "";
    }
    return allIsolated()
        ? "No leak was found in "
            + (jobs.size() == 1 ? title(jobs.get(0).id()) : jobs.size() + " jobs")
            + "."
        : accepted();
  }

  /** Those who compute, and then those who only have a GPU open. */
  private String use(List<Finding> uses) {
    return Words.sentences(
        use(uses.stream().filter(finding -> !computedOn(finding).isEmpty()).toList(), true),
        use(uses.stream().filter(finding -> computedOn(finding).isEmpty()).toList(), false));
  }

  private List<GpuId> computedOn(Finding finding) {
    return evidence.holders().stream()
        .filter(holder -> holder.use() != null && finding.pids().contains(holder.pid()))
        .flatMap(holder -> holder.computesOn().stream())
        .filter(finding.gpus()::contains)
        .toList();
  }

  private String use(List<Finding> uses, boolean computing) {
    List<String> who = uses.stream().map(this::subject).distinct().toList();
    if (who.isEmpty()) {
      return "";
    }
    List<GpuId> gpus =
        uses.stream()
            .flatMap(finding -> (computing ? computedOn(finding) : finding.gpus()).stream())
            .toList();
    List<String> exposed =
        uses.stream()
            .flatMap(finding -> finding.exposes().stream())
            .distinct()
            .map(this::title)
            .toList();
    boolean stillOpen =
        evidence.holders().stream()
            .anyMatch(
                holder -> uses.stream().anyMatch(finding -> finding.pids().contains(holder.pid())));
    return Words.capital(Words.some(who, 2))
        + (computing
            ? (who.size() == 1 ? " computes on " : " compute on ") + describe(gpus)
            : !stillOpen
                ? " opened " + describe(gpus)
                : (who.size() == 1 ? " has " : " have ") + describe(gpus) + " open")
        + " without an allocation"
        + (exposed.isEmpty() ? "." : ", which exposes " + Words.some(exposed, 2) + ".");
  }

  /** The message of a finding about somebody is too long for a headline. */
  private String brief(Finding finding) {
    String cause = " (" + finding.cause() + ").";
    if (finding.rule() == Rule.MISCONFIGURED) {
      return "The settings leave " + describe(finding.gpus()) + " unprotected" + cause;
    }
    if (finding.rule() == Rule.OUTSIDE_JOB) {
      return "%s can open %s from outside every job."
          .formatted(Words.capital(subject(finding)), describe(finding.gpus()));
    }
    if (finding.job() == null && finding.pids().isEmpty()) {
      return finding.message();
    }
    return Words.capital(subject(finding))
        + (finding.rule() == Rule.UNVERIFIED
            ? " could not be verified"
            : " has the finding " + finding.rule())
        + cause;
  }

  private String subject(Finding finding) {
    JobId job = finding.job();
    if (job != null) {
      return title(job);
    }
    // A container's uid says little.
    return evidence.processes().stream()
        .filter(group -> !Collections.disjoint(group.pids(), finding.pids()))
        .flatMap(group -> nameOf(group.classification(), finding).stream())
        .findFirst()
        .orElse(finding.user() == null ? "a process" : "user " + finding.user());
  }

  private static Optional<String> nameOf(Classification its, Finding finding) {
    if (its.basis() == Basis.PASSING_JOB && its.job() != null) {
      return Optional.of("job " + its.job().local());
    }
    if (its.subject() == null || finding.cause().equals(Cause.STARTED_BY_USER)) {
      return Optional.empty();
    }
    if (its.origin() == Origin.CONTAINER || its.basis().inContainer()) {
      return Optional.of("container " + its.subject());
    }
    return Optional.of((its.basis().inPod() ? "pod " : "service ") + its.subject())
        .filter(name -> its.basis().presumed());
  }

  private String title(JobId id) {
    return evidence.job(id).map(Job::title).orElse("job " + id.local());
  }

  private String describe(List<GpuId> ids) {
    List<Gpu> gpus = evidence.inventory().withIds(ids);
    return gpus.isEmpty() ? "a GPU" : Gpu.describe(gpus);
  }

  /** Explains a leak under a status that is not CRITICAL. */
  private String lowered() {
    List<String> rules =
        findings.stream()
            .filter(
                finding ->
                    finding.waiver() == null
                        && finding.rule().severity() == Severity.CRITICAL
                        && finding.severity() != Severity.CRITICAL)
            .map(finding -> finding.rule() + " to " + finding.severity())
            .distinct()
            .toList();
    return rules.isEmpty() ? "" : "The config lowers " + Words.list(rules) + ".";
  }

  private String waived() {
    long count = findings.stream().filter(finding -> finding.waiver() != null).count();
    return count == 0 ? "" : Words.count(count, "finding") + " waived.";
  }

  private String inferred() {
    long count = Report.inferred(jobs, evidence);
    return count == 0
        ? ""
        : Words.count(count, "verdict")
            + (count == 1 ? " rests" : " rest")
            + " on an inferred GPU map.";
  }

  static List<String> notes(Evidence evidence, List<JobResult> jobs, List<Finding> findings) {
    List<String> notes = new ArrayList<>();
    if (!evidence.passing().isEmpty()) {
      notes.add(
          (evidence.passing().size() == 1
                  ? "Skipped, because it is starting or ending, or has no process of its own: "
                  : "Skipped, because they are starting or ending, or have no process of their own:"
                      + " ")
              + Words.some(evidence.passing(), 5)
              + ".");
    }
    notes.addAll(SparedAdmins.notes(evidence, findings));
    for (JobResult result : jobs) {
      if (evidence.jobs().size() == 1
          && evidence
              .job(result.id())
              .map(Job::allocation)
              .filter(Allocation::exclusive)
              .isPresent()
          && !result.given().containsAll(result.reaches())) {
        notes.add(result.id() + " holds the whole node, so it has nobody to leak to.");
      }
    }
    if (Report.inferred(jobs, evidence) > 0) {
      notes.add(
          "Which GPU each scheduler index stands for was inferred. A job that reaches no more than"
              + " it was given, and nothing of another job's, counts as isolated.");
    }
    if (evidence.schedulers().isEmpty()
        && evidence.problems().isEmpty()
        && !evidence.inventory().gpus().isEmpty()) {
      notes.add("No scheduler is running here, and no allocation is declared.");
    }
    for (Inventory.Unavailable gpu : evidence.inventory().unavailable()) {
      if (gpu.deliberate()) {
        notes.add("The GPU at " + gpu.pci() + " is not audited: it is " + gpu.reason() + ".");
      }
    }
    List<String> stale =
        evidence.inventory().nodes().stream()
            .filter(node -> node.staleMajor() != null)
            .map(DeviceNode::path)
            .toList();
    if (!stale.isEmpty()) {
      notes.add(
          "Judged as if remade, since a major from before the driver was reloaded leads nowhere: "
              + Words.some(stale, 2)
              + ".");
    }
    return notes;
  }
}
