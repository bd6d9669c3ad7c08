package gpuaudit.compare;

import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.evidence.Inventory;
import gpuaudit.findings.Difference;
import gpuaudit.findings.Finding;
import gpuaudit.findings.Report;
import gpuaudit.findings.Rule;
import gpuaudit.findings.Status;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Compares two reports. Findings are matched by rule, cause and GPU, since job ids change. */
public final class Diff {
  /** {@code gpu} is empty for a finding that is about none. */
  private record Key(Rule rule, Cause cause, String gpu) {}

  private Diff() {}

  public static Difference between(Report old, Report now) {
    Map<Key, Finding> before = keyed(old);
    Map<Key, Finding> after = keyed(now);
    List<Difference.Item> added = items(after, key -> !before.containsKey(key));
    List<Difference.Item> fixed = items(before, key -> !after.containsKey(key));
    List<Difference.Item> unchanged = items(after, before::containsKey);

    List<String> notes = new ArrayList<>();
    if (!fixed.isEmpty() && now.verified() == 0 && !old.jobs().isEmpty()) {
      notes.add(
          "The new report verified no job, so a job's finding may be gone only with the job.");
    }
    if (!old.host().name().equals(now.host().name())) {
      notes.add(
          "The reports are of two hosts, " + old.host().name() + " and " + now.host().name() + ".");
    }
    Status status = added.stream().map(Difference.Item::status).reduce(Status.OK, Status::worse);
    String summary =
        added.size()
            + " new, "
            + fixed.size()
            + " fixed, "
            + unchanged.size()
            + " unchanged. The node was "
            + old.status()
            + " and is "
            + now.status()
            + ".";
    return new Difference(
        status, summary, added, fixed, unchanged, changes(facts(old), facts(now)), notes);
  }

  private static Map<Key, Finding> keyed(Report report) {
    Map<Key, Finding> keyed = new LinkedHashMap<>();
    for (Finding finding : report.findings()) {
      (finding.gpus().isEmpty()
              ? List.of("")
              : finding.gpus().stream().map(GpuId::toString).toList())
          .forEach(
              gpu -> keyed.putIfAbsent(new Key(finding.rule(), finding.cause(), gpu), finding));
    }
    return keyed;
  }

  private static List<Difference.Item> items(Map<Key, Finding> findings, Predicate<Key> wanted) {
    Map<List<Object>, List<Map.Entry<Key, Finding>>> byCause =
        findings.entrySet().stream()
            .filter(entry -> wanted.test(entry.getKey()))
            .collect(
                Collectors.groupingBy(
                    entry -> List.of(entry.getKey().rule(), entry.getKey().cause()),
                    LinkedHashMap::new,
                    Collectors.toList()));
    List<Difference.Item> items = new ArrayList<>();
    for (List<Map.Entry<Key, Finding>> alike : byCause.values()) {
      Finding worst =
          alike.stream()
              .map(Map.Entry::getValue)
              .max(Comparator.comparing(Finding::status))
              .orElseThrow();
      items.add(
          new Difference.Item(
              worst.rule(),
              worst.cause().id(),
              worst.status(),
              alike.stream()
                  .map(entry -> entry.getKey().gpu())
                  .filter(gpu -> !gpu.isEmpty())
                  .sorted()
                  .toList(),
              worst.message(),
              worst.fix()));
    }
    return items;
  }

  private static Map<String, String> facts(Report report) {
    Map<String, String> facts = Profile.of(report);
    Inventory inventory = report.evidence().inventory();
    inventory
        .cards()
        .forEach(
            units -> {
              Gpu card = units.get(0);
              String pci = card.pci();
              String parts =
                  card.part() == null
                      ? ""
                      : ", split into "
                          + Words.list(
                              units.stream().map(unit -> unit.id().part().substring(1)).toList());
              facts.put(
                  "GPU " + pci,
                  card.model()
                      + ", "
                      + Objects.requireNonNullElse(card.uuid(), "no UUID")
                      + ", minor "
                      + card.minor()
                      + parts);
            });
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
