package gpuaudit.explain;

import gpuaudit.evidence.Access;
import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Credentials;
import gpuaudit.evidence.DeviceNode;
import gpuaudit.evidence.DeviceRule;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Place;
import gpuaudit.evidence.Policy;
import gpuaudit.evidence.Program;
import gpuaudit.findings.Explanation;
import gpuaudit.findings.Finding;
import gpuaudit.findings.JobResult;
import gpuaudit.findings.Report;
import gpuaudit.findings.Rule;
import gpuaudit.findings.Status;
import gpuaudit.reach.Answer;
import gpuaudit.reach.JobReach;
import gpuaudit.reach.NodeReach;
import gpuaudit.reach.PlaceReach;
import gpuaudit.reach.Policies;
import gpuaudit.reach.bpf.Disassembler;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Retraces a verdict step by step: allocation, policy at each level, deciding rule, probe. */
public final class Explainer {
  private final Report report;
  private final NodeReach facts;
  private final List<Gpu> gpus;
  private final boolean disassemble;
  private final Set<String> printed = new HashSet<>();

  /** {@code gpus} are those to explain. */
  public Explainer(Report report, List<Gpu> gpus, boolean disassemble) {
    this.report = report;
    this.facts = new NodeReach(report.evidence());
    this.gpus = gpus;
    this.disassemble = disassemble;
  }

  /** {@code shown} picks the places to go through. */
  public Explanation explain(String target, Predicate<Place> shown) {
    return explain(target, null, shown);
  }

  /** The same, with the class of the process that was asked about, if one was. */
  public Explanation explain(String target, @Nullable Integer pid, Predicate<Place> shown) {
    List<JobReach> jobs =
        report.jobs().stream().flatMap(result -> facts.job(result.id()).stream()).toList();
    List<Explanation.Section> sections = new ArrayList<>();
    List<String> uses =
        report.findings().stream()
            .filter(
                finding -> finding.rule() == Rule.FOREIGN_HOLDER && finding.status() != Status.OK)
            .map(Finding::message)
            .toList();
    if (!uses.isEmpty()) {
      sections.add(new Explanation.Section("In use without an allocation", uses));
    }
    if (pid != null) {
      Standing.of(pid, report.evidence()).ifPresent(sections::add);
    }
    if (jobs.isEmpty()) {
      sections.addAll(steps("Allocation", Optional.empty(), shown));
    }
    // One name may stand for several jobs, as an array's does.
    for (JobReach job : jobs) {
      sections.addAll(
          steps(
              "Allocation" + (jobs.size() == 1 ? "" : " of " + job.job().title()),
              Optional.of(job),
              shown));
    }
    sections.add(new Explanation.Section("Verdict", verdict()));
    String title =
        jobs.isEmpty()
            ? target
            : Words.some(jobs.stream().map(job -> job.job().title()).toList(), 3);
    return new Explanation(Words.capital(title) + " on " + report.host().name(), sections);
  }

  private List<Explanation.Section> steps(
      String heading, Optional<JobReach> job, Predicate<Place> shown) {
    List<Explanation.Section> sections = new ArrayList<>();
    sections.add(
        new Explanation.Section(
            heading,
            job.map(Explainer::allocation).orElse(List.of("None: it is outside every job."))));
    for (PlaceReach place : job.map(JobReach::places).orElse(facts.outsideJobs())) {
      if (shown.test(place.place())) {
        Credentials who = place.place().credentials();
        String ids =
            "gid "
                + who.gid()
                + ", groups "
                + (who.groups().isEmpty() ? "none" : Words.some(who.groups(), 8));
        sections.add(
            new Explanation.Section(
                "Place",
                List.of(
                    place.title(),
                    ids,
                    Words.plural(place.place().pids().size(), "pid")
                        + " "
                        + (place.place().pids().isEmpty()
                            ? "none"
                            : Words.some(place.place().pids(), 8)))));
        place
            .seen()
            .policies()
            .forEach(
                policy ->
                    sections.add(
                        new Explanation.Section(
                            "Policy, cgroup v" + policy.version(), levels(policy))));
        sections.add(new Explanation.Section("Access", access(place, job)));
      }
    }
    return sections;
  }

  private static List<String> allocation(JobReach job) {
    Allocation allocation = job.job().allocation();
    if (allocation == null) {
      return List.of("Unknown: no trusted source gives one.");
    }
    List<String> lines =
        new ArrayList<>(
            List.of(
                "Given "
                    + job.allocationInWords()
                    + (allocation.shared().isEmpty() ? "" : ", to share")
                    + (job.alone() ? ", and the whole node" : ""),
                "Source: " + allocation.source()));
    job.given()
        .forEach(
            gpu ->
                lines.add(
                    gpu.kind() + " " + gpu.label() + " is " + gpu.id() + ", " + gpu.ownNode()));
    return lines;
  }

  private List<String> levels(Policy policy) {
    if (policy.problem() != null) {
      return List.of(policy.path() + " can't be read: " + policy.problem());
    }
    List<String> lines = new ArrayList<>();
    String above = "";
    for (Policy.Level level : policy.levels()) {
      String name =
          above.length() > 1 && level.path().startsWith(above)
              ? "..." + level.path().substring(above.length())
              : level.path();
      above = level.path();
      if (policy.version() == 1) {
        boolean own = level.path().equals(policy.path());
        lines.add(name + (own ? "  (the kernel consults only this list)" : ""));
        level.devicesList().forEach(rule -> lines.add("    " + rule.pattern()));
        lines.addAll(
            level.devicesList().isEmpty()
                ? List.of("    (empty: it denies everything)")
                : List.of());
      } else {
        lines.add(name + (level.programs().isEmpty() ? "  (no program)" : ""));
        level.programs().forEach(attached -> lines.addAll(program(attached)));
      }
    }
    if (Policies.hidesDenials(policy)) {
      lines.add("A list that reads \"a *:* rwm\" hides its denials, so only the probe can tell.");
    } else if (policy.effective().size() > 1) {
      lines.add("Every program that applies must allow an access.");
    }
    return lines;
  }

  private List<String> program(Policy.Attachment attached) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "    "
            + facts.policies().title(attached)
            + ", flags "
            + attached.flags()
            + (attached.effective() ? ", applies" : ", replaced by one below"));
    Program program = report.evidence().program(attached.program()).orElseThrow();
    if (!printed.add(program.key())) {
      lines.add("      (the same rules as shown before)");
      return lines;
    }
    // About some GPUs only, the rules for other devices are noise.
    Set<DeviceRule> deciding =
        gpus.stream()
            .flatMap(Explainer::allNodes)
            .flatMap(path -> report.evidence().inventory().node(path).stream())
            .flatMap(
                node ->
                    Access.OPENS.stream()
                        .flatMap(
                            way ->
                                DeviceRule.deciding(
                                    program.rules(), 'c', node.major(), node.minor(), way)
                                    .stream()))
            .collect(Collectors.toSet());
    List<DeviceRule> rules =
        program.rules().stream()
            .filter(rule -> gpus.equals(facts.gpus()) || deciding.contains(rule))
            .toList();
    rules.forEach(rule -> lines.add("      " + rule + deviceName(rule)));
    if (rules.size() < program.rules().size()) {
      lines.add(
          "      (and "
              + Words.count(program.rules().size() - rules.size(), "rule")
              + " for other devices)");
    }
    if (program.problem() != null) {
      lines.add("      (no rules can be shown: " + program.problem() + ")");
    }
    if (disassemble) {
      Disassembler.lines(program.code()).forEach(line -> lines.add("      " + line));
    }
    return lines;
  }

  private String deviceName(DeviceRule rule) {
    return report.evidence().inventory().nodes().stream()
        .filter(node -> rule.pattern().startsWith(node.numbers() + " "))
        .findFirst()
        .map(node -> " ".repeat(Math.max(2, 26 - rule.toString().length())) + node.path())
        .orElse("");
  }

  private static Stream<String> allNodes(Gpu gpu) {
    return Stream.of(gpu.allNodes(), gpu.sideDoors(), gpu.sharedNodes()).flatMap(List::stream);
  }

  private List<String> access(PlaceReach place, Optional<JobReach> job) {
    List<String> lines = new ArrayList<>();
    Set<String> told = new HashSet<>();
    for (Gpu gpu : gpus) {
      Answer reach = place.reaches(gpu);
      boolean given = job.filter(found -> found.given().contains(gpu)).isPresent();
      boolean foreign = job.map(found -> found.isForeign(gpu)).orElse(true);
      String standing = given ? "given, " : foreign ? "not given, " : "";
      String result =
          reach == Answer.ALLOW
              ? (foreign ? "CAN OPEN" : "can open")
              : reach == Answer.DENY ? "denied" : "unknown";
      lines.add(gpu.kind() + " " + gpu.label() + ": " + standing + result);
      Stream.concat(gpu.allNodes().stream(), gpu.sideDoors().stream())
          .filter(told::add)
          .forEach(path -> lines.addAll(node(place, path)));
    }
    List<String> shared =
        gpus.stream().flatMap(gpu -> gpu.sharedNodes().stream()).distinct().toList();
    if (!shared.isEmpty()) {
      lines.add("Shared by design:");
      shared.forEach(path -> lines.addAll(node(place, path)));
    }
    return lines;
  }

  private static List<String> node(PlaceReach place, String path) {
    DeviceNode node = place.node(path);
    List<String> lines = new ArrayList<>();
    lines.add(
        "    "
            + path
            + ", "
            + node.numbers()
            + ", mode "
            + node.mode()
            + (node.missing() ? " (" + node.absence() + ")" : ""));
    place
        .policyLines(path, node.neededAccess())
        .forEach(line -> lines.add("      policy: " + line));
    lines.add("      probe: " + place.probeLine(path) + meaning(place.outcome(path)));
    return lines;
  }

  private static String meaning(PlaceReach.Outcome outcome) {
    return switch (outcome) {
      case OPENS -> "; allowed";
      case DENIED_BY_CGROUP -> "; the cgroup denies it";
      case DENIED_BY_MODE -> "; file modes deny it";
      case UNKNOWN -> "";
    };
  }

  private List<String> verdict() {
    List<String> lines = new ArrayList<>();
    lines.add(headline());
    for (Finding finding : report.findings()) {
      lines.add(
          finding.rule()
              + " ("
              + finding.cause()
              + (finding.waiver() == null ? "" : ", waived")
              + "): "
              + finding.message());
      lines.add("    Fix: " + finding.fix());
    }
    return lines;
  }

  /**
   * The summary follows where a job's verdict does not explain the status, or rests on inference.
   */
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
    return report.status()
        + ": "
        + verdict
        + (own == report.status() && report.inferred() == 0 ? "" : ". " + report.summary());
  }
}
