package gpuaudit.command.diff;

import gpuaudit.audit.Changes;
import gpuaudit.command.fleet.merge.Profile;
import gpuaudit.command.saved.Age;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportScope;
import gpuaudit.output.FindingView;
import gpuaudit.text.HostNames;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares two reports. Findings are matched by rule, cause and GPU, since job ids change. */
public final class Diff {
  /** {@code gpu} is empty for a finding that is about none. */
  private record Key(Rule rule, Cause cause, String gpu) {}

  private Diff() {}

  /** {@code today} is when they are compared, for a note on reports that are old by then. */
  public static Difference between(Report old, Report now, @Nullable Instant today) {
    Map<Key, List<Finding>> before = keyed(old);
    Map<Key, List<Finding>> after = keyed(now);
    Map<Key, Changes.Kind> kinds =
        Changes.between(
            Changes.fingerprints(before),
            Changes.fingerprints(after),
            Changes.fateIn(now, Changes.About.NODE));
    if (!isSameNode(old, now)) {
      kinds.replaceAll(
          (key, kind) -> kind == Changes.Kind.CLEARED ? Changes.Kind.NOT_CHECKED : kind);
    }
    List<String> notes = new ArrayList<>();
    if (kinds.containsValue(Changes.Kind.NOT_CHECKED)
        && !now.showsProof()
        && !old.jobs().isEmpty()) {
      notes.add(
          "The node is not proven, so a job's finding may be gone only with the job. To prove it,"
              + " run `gpu-audit accept --quick --as USER`.");
    }
    if (!HostNames.same(old.host().name(), now.host().name())) {
      notes.add(
          "The reports are of two hosts, " + old.host().name() + " and " + now.host().name() + ".");
    }
    if (today != null) {
      Age.of(now.time(), today).ifPresent(age -> notes.add("The new report is " + age + "."));
    }
    String outcome =
        old.covers().isNode() && now.covers().isNode()
            ? "The node was " + old.status() + " and is " + now.status() + "."
            : "The old report is " + verdict(old) + ", and the new one " + verdict(now) + ".";
    Map<Key, List<Finding>> all = new LinkedHashMap<>(after);
    before.forEach(all::putIfAbsent);
    return Difference.of(
        wanted -> items(all, kinds, wanted), outcome, changes(facts(old), facts(now)), notes);
  }

  /** A node that was renamed still has its GPUs. */
  private static boolean isSameNode(Report old, Report now) {
    return HostNames.same(old.host().name(), now.host().name())
        || !Collections.disjoint(uuids(old), uuids(now));
  }

  private static Set<String> uuids(Report report) {
    return report.evidence().inventory().gpus().stream()
        .flatMap(gpu -> Stream.ofNullable(gpu.uuid()))
        .collect(Collectors.toSet());
  }

  private static String verdict(Report report) {
    ReportScope scope = report.covers();
    return report.status() + " for " + (scope.isNode() ? "the node" : scope.inWords() + " alone");
  }

  private static Map<Key, List<Finding>> keyed(Report report) {
    Map<Key, List<Finding>> keyed = new LinkedHashMap<>();
    for (Finding finding : report.worstFirst()) {
      List<String> gpus = finding.gpus().stream().map(GpuId::toString).toList();
      for (String gpu : gpus.isEmpty() ? List.of("") : gpus) {
        Key key = new Key(finding.rule(), finding.cause(), gpu);
        keyed.computeIfAbsent(key, first -> new ArrayList<>()).add(finding);
      }
    }
    return keyed;
  }

  private static List<Difference.Item> items(
      Map<Key, List<Finding>> findings, Map<Key, Changes.Kind> kinds, Set<Changes.Kind> wanted) {
    Predicate<Key> lapsed = key -> kinds.get(key) == Changes.Kind.WAIVER_LAPSED;
    Map<List<Object>, List<Key>> byCause =
        Lists.grouped(
            findings.keySet().stream().filter(key -> wanted.contains(kinds.get(key))).toList(),
            key -> List.of(key.rule(), key.cause(), lapsed.test(key)));
    List<Difference.Item> items = new ArrayList<>();
    for (List<Key> alike : byCause.values()) {
      Finding worst =
          alike.stream()
              .map(findings::get)
              .flatMap(List::stream)
              .max(Comparator.comparing(Finding::status))
              .orElseThrow();
      List<String> gpus =
          alike.stream().map(Key::gpu).filter(gpu -> !gpu.isEmpty()).sorted().toList();
      items.add(Difference.Item.onGpus(FindingView.of(worst), gpus, lapsed.test(alike.get(0))));
    }
    return items;
  }

  private static Map<String, String> facts(Report report) {
    Map<String, String> facts = Profile.of(report);
    Inventory inventory = report.evidence().inventory();
    for (List<Gpu> units : inventory.cards()) {
      Gpu card = units.get(0);
      String uuid = Objects.requireNonNullElse(card.uuid(), "no UUID");
      String fact = card.model() + ", " + uuid + ", minor " + card.minor();
      if (card.part() != null) {
        fact +=
            ", split into "
                + Words.list(units.stream().map(unit -> unit.id().part().substring(1)).toList());
      }
      facts.put("GPU " + card.pci(), fact);
    }
    inventory
        .unavailable()
        .forEach(gpu -> facts.put("GPU " + gpu.pci(), "unavailable: " + gpu.reason()));
    return facts;
  }

  private static List<Difference.Change> changes(
      Map<String, String> before, Map<String, String> after) {
    return Stream.concat(before.keySet().stream(), after.keySet().stream())
        .distinct()
        .map(
            fact ->
                new Difference.Change(
                    fact, before.getOrDefault(fact, ""), after.getOrDefault(fact, "")))
        .filter(change -> !change.before().equals(change.after()))
        .toList();
  }
}
