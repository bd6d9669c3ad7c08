package gpuaudit.output;

import gpuaudit.model.evidence.DeviceRule;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Note;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.Policy;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.report.Report;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One self-contained page: no script, no link to anything, fit for mail and for print. */
public final class HtmlReport {
  /** A card, and its columns in the matrix. */
  public record Card(Gpu first, List<Gpu> units) {}

  /** A policy as the page lists it, with the jobs that it applies to. */
  public record Listing(
      String title,
      Set<String> levels,
      Set<String> jobs,
      List<String> rules,
      @Nullable String remark) {}

  /** A scheduler that has settings, with its indices under keys that a template can look up. */
  public record Indexed(String name, Map<String, String> indices, Map<String, String> settings) {}

  private HtmlReport() {}

  static String render(Report report) {
    List<Card> cards =
        report.evidence().inventory().cards().stream()
            .map(units -> new Card(units.get(0), units))
            .toList();
    List<PageMatrix.Row> rows = PageMatrix.rows(report);
    Predicate<Note> notTested = note -> note.kind() == Note.Kind.NOT_TESTED;
    Map<String, Object> page = new HashMap<>();
    page.put("report", report);
    page.put("cards", cards);
    page.put("rows", rows);
    page.put("legend", PageMatrix.legend(rows));
    page.put("groups", FindingGroup.of(report));
    page.put("policies", policies(report.evidence()));
    page.put("schedulers", Headline.schedulers(report));
    page.put("method", Headline.method(report));
    page.put("seconds", Headline.seconds(report));
    page.put("indexed", indexed(report.evidence()));
    page.put("notes", report.notes().stream().filter(notTested.negate()).toList());
    page.put("notTested", report.notes().stream().filter(notTested).map(Note::subject).toList());
    page.put("accounts", Accounts.line(report));
    return Templates.fill("report.ftlh", page);
  }

  private static List<Indexed> indexed(Evidence evidence) {
    List<Indexed> indexed = new ArrayList<>();
    for (SchedulerFacts scheduler : evidence.schedulers()) {
      if (!scheduler.settings().isEmpty()) {
        Map<String, String> indices = new HashMap<>();
        scheduler.indices().forEach((gpu, index) -> indices.put(gpu.toString(), index));
        indexed.add(new Indexed(scheduler.name(), indices, scheduler.settings()));
      }
    }
    return indexed;
  }

  private static List<Listing> policies(Evidence evidence) {
    Map<String, Listing> listings = new LinkedHashMap<>();
    for (Observation seen : evidence.observations()) {
      String who =
          seen.place().job() == null
              ? "user " + seen.place().user()
              : "job " + evidence.nameOf(seen.place().job());
      for (Policy policy : seen.policies()) {
        listingsOf(policy, evidence)
            .forEach(
                (key, found) -> {
                  Listing listing = listings.computeIfAbsent(key, unused -> found);
                  listing.levels().addAll(List.copyOf(found.levels()));
                  listing.jobs().add(who);
                });
      }
    }
    return List.copyOf(listings.values());
  }

  /** By a key that is equal for equal policies. */
  private static Map<String, Listing> listingsOf(Policy policy, Evidence evidence) {
    if (policy.problem() != null) {
      return Map.of(
          policy.problem(),
          listing("Unreadable policy", policy.path(), List.of(), policy.problem()));
    }
    if (policy.version() == 1) {
      List<String> lines = policy.devicesList().stream().map(DeviceRule::pattern).toList();
      String remark =
          lines.equals(List.of("a *:* rwm"))
              ? "This line hides any denials, so the probe decides."
              : "All other devices are denied.";
      return Map.of(
          lines.toString(), listing("devices.list (cgroup v1)", policy.path(), lines, remark));
    }
    Map<String, Listing> programs = new LinkedHashMap<>();
    for (Policy.Level level : policy.levels()) {
      level.programs().stream()
          .filter(Policy.Attachment::effective)
          .flatMap(attached -> evidence.program(attached.program()).stream())
          .forEach(
              program ->
                  programs.put(
                      program.key(),
                      listing(
                          "Program " + (program.name().isEmpty() ? program.key() : program.name()),
                          level.path(),
                          program.rules().stream().map(DeviceRule::toString).toList(),
                          program.problem())));
    }
    String none = "Nothing in this hierarchy restricts devices.";
    return programs.isEmpty()
        ? Map.of("none", listing("No program (cgroup v2)", policy.path(), List.of(), none))
        : programs;
  }

  private static Listing listing(
      String title, String level, List<String> rules, @Nullable String remark) {
    return new Listing(
        title, new LinkedHashSet<>(List.of(level)), new LinkedHashSet<>(), rules, remark);
  }
}
