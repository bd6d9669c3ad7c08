package gpuaudit.command.explain;

import gpuaudit.audit.reach.JobReach;
import gpuaudit.audit.reach.NodeReach;
import gpuaudit.audit.reach.PlaceReach;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Place;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.Use;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.Report;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Retraces a verdict step by step: allocation, policy at each level, deciding rule, probe. */
public final class Explainer {
  private final Report report;
  private final NodeReach facts;
  private final List<Gpu> gpus;
  private final Brevity brevity;
  private final PolicyLines policies;

  /** {@code gpus} are those to explain. Unless {@code verbose}, one example stands for its like. */
  public Explainer(Report report, List<Gpu> gpus, boolean disassemble, boolean verbose) {
    this.report = report;
    this.facts = new NodeReach(report.evidence());
    this.gpus = gpus;
    brevity = new Brevity(verbose);
    policies = new PolicyLines(facts, disassemble, brevity);
  }

  /** {@code pid} is the process that was asked about, if one was. {@code shown} picks places. */
  public Walkthrough explain(String target, @Nullable Integer pid, Predicate<Place> shown) {
    List<JobReach> jobs =
        report.jobs().stream().flatMap(result -> facts.job(result.id()).stream()).toList();
    List<Walkthrough.Section> sections = new ArrayList<>();
    List<String> uses =
        report.findings().stream()
            .filter(finding -> finding.rule().accusesHolder() && finding.status() != Status.OK)
            .map(Finding::message)
            .toList();
    if (!uses.isEmpty()) {
      sections.add(new Walkthrough.Section("In use without an allocation", uses));
    }
    if (pid != null) {
      ClassLines.of(pid, report.evidence()).ifPresent(sections::add);
    }
    if (jobs.isEmpty()) {
      sections.addAll(steps("Allocation", Optional.empty(), shown));
    }
    // One name may stand for several jobs, as an array's does.
    for (JobReach job : jobs) {
      String heading = "Allocation" + (jobs.size() == 1 ? "" : " of " + job.job().title());
      sections.addAll(steps(heading, Optional.of(job), shown));
    }
    use(pid, jobs).ifPresent(sections::add);
    sections.add(new Walkthrough.Section("Verdict", verdict()));
    brevity.hint().ifPresent(sections::add);
    String title =
        jobs.isEmpty()
            ? target
            : Words.some(jobs.stream().map(job -> job.job().title()).toList(), 3);
    return new Walkthrough(Words.capital(title) + " on " + report.host().name(), sections);
  }

  /** What the processes that were asked about do with GPUs now. */
  private Optional<Walkthrough.Section> use(@Nullable Integer pid, List<JobReach> jobs) {
    List<Holder> holders =
        report.evidence().holders().stream()
            .filter(
                holder ->
                    pid == null
                        ? jobs.stream().anyMatch(job -> job.job().id().equals(holder.job()))
                        : pid == holder.pid())
            .toList();
    return Optional.of(
            new Walkthrough.Section(
                "Use", brevity.some(holders, 8).stream().map(this::use).toList()))
        .filter(section -> !holders.isEmpty());
  }

  private String use(Holder holder) {
    Use use = holder.use();
    String open =
        "Process %s (%s) has %s open"
            .formatted(holder.pid(), holder.name(), Gpu.describe(facts.gpusBehind(holder.nodes())));
    if (use == null) {
      return open + ".";
    }
    if (!use.computes().isEmpty()) {
      return open
          + ", and computes on "
          + Gpu.describe(report.evidence().inventory().withIds(use.computes()))
          + ".";
    }
    return open
        + (use.unknown() == null
            ? ", and does not compute."
            : ". Whether it computes is unknown: " + use.unknown() + ".");
  }

  private List<Walkthrough.Section> steps(
      String heading, Optional<JobReach> job, Predicate<Place> shown) {
    List<Walkthrough.Section> sections = new ArrayList<>();
    sections.add(
        new Walkthrough.Section(
            heading, job.map(this::allocation).orElse(List.of("None: it is outside every job."))));
    List<PlaceReach> asked =
        job.map(JobReach::places).orElse(facts.outsideJobs()).stream()
            .filter(place -> shown.test(place.place()))
            .toList();
    for (List<PlaceReach> places :
        Lists.grouped(asked, place -> brevity.isVerbose() ? place : likeness(place)).values()) {
      PlaceReach place = places.get(0);
      AccessLines access = new AccessLines(place, job, gpus, brevity);
      sections.add(new Walkthrough.Section("Place", where(places)));
      for (Policy policy : place.seen().policies()) {
        sections.add(
            new Walkthrough.Section(
                "Policy, cgroup v" + policy.version(), policies.of(policy, access.detailed())));
      }
      sections.add(new Walkthrough.Section("Access", access.lines()));
    }
    return sections;
  }

  /** Equal for places that have the same rules in force, and got the same answers. */
  private static List<Object> likeness(PlaceReach place) {
    List<Object> likeness =
        new ArrayList<>(
            List.of(
                place.seen().probe().outcome(),
                place.seen().probe().attempts(),
                Optional.ofNullable(place.seen().ownDev())));
    for (Policy policy : place.seen().policies()) {
      likeness.add(policy.effective().stream().map(Policy.Attachment::program).toList());
      policy.levels().stream()
          .filter(level -> level.path().equals(policy.path()))
          .forEach(level -> likeness.add(level.devicesList()));
    }
    return likeness;
  }

  private List<String> where(List<PlaceReach> alike) {
    Place place = alike.get(0).place();
    Credentials who = place.credentials();
    List<String> lines =
        new ArrayList<>(
            List.of(
                alike.get(0).lines().title(),
                "gid "
                    + who.gid()
                    + ", groups "
                    + (who.groups().isEmpty() ? "none" : Words.some(who.groups(), 8)),
                Words.plural(place.pids().size(), "pid")
                    + " "
                    + (place.pids().isEmpty() ? "none" : Words.some(place.pids(), 8))));
    List<String> others =
        alike.stream()
            .skip(1)
            .map(PlaceReach::place)
            .map(other -> other.step().isEmpty() ? other.where() : "step " + other.step())
            .toList();
    if (!others.isEmpty()) {
      brevity.leftSomethingOut();
      lines.add(
          "The same rules and answers hold in "
              + Words.count(others.size(), "more place")
              + ": "
              + Words.some(others.stream().distinct().toList(), 4));
    }
    return lines;
  }

  private List<String> allocation(JobReach job) {
    Allocation allocation = job.job().allocation();
    if (allocation == null) {
      return List.of("Unknown: no trusted source says which GPUs the job was given.");
    }
    List<String> lines =
        new ArrayList<>(
            List.of(
                "Given "
                    + job.allocationInWords()
                    + (allocation.shared().isEmpty() ? "" : ", to share")
                    + (job.alone() ? ", and the whole node" : ""),
                "Source: " + allocation.source()));
    for (Gpu gpu : brevity.some(job.given(), 8)) {
      lines.add(gpu.kind() + " " + gpu.label() + " is " + gpu.id() + ", " + gpu.ownNode());
    }
    return lines;
  }

  private List<String> verdict() {
    List<String> lines = new ArrayList<>();
    lines.add(headline());
    for (Finding finding : report.findings()) {
      String waived = finding.waiver() == null ? "" : ", waived";
      lines.add(finding.rule() + " (" + finding.cause() + waived + "): " + finding.message());
      lines.add("    Fix: " + finding.fix());
    }
    return lines;
  }

  /** The summary follows where a job's verdict does not explain the status. */
  private String headline() {
    if (report.jobs().size() != 1) {
      return report.status() + (report.jobs().isEmpty() ? "" : ": " + report.summary());
    }
    JobResult.Verdict verdict = report.jobs().get(0).verdict();
    Status own =
        switch (verdict) {
          case ISOLATED -> Status.OK;
          case LEAKING -> Status.CRITICAL;
          case UNVERIFIED -> Status.UNKNOWN;
        };
    String more =
        own != report.status()
            ? ". " + report.summary()
            : report.inferred() > 0 ? ". That rests on an inferred GPU map." : "";
    return report.status() + ": " + verdict + more;
  }
}
