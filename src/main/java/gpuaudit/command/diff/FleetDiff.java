package gpuaudit.command.diff;

import gpuaudit.audit.Changes;
import gpuaudit.command.fleet.merge.NodeSummary;
import gpuaudit.command.saved.Age;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares a fleet with its past. Findings are matched by node, rule and cause. */
public final class FleetDiff {
  /** Only a running job can show these. */
  private static final Set<String> OF_JOBS =
      Stream.of(
              Rule.GPU_LEAK,
              Rule.MIG_ADMIN_LEAK,
              Rule.SHARED_GPU,
              Rule.LOCKED_OUT,
              Rule.POLICY_MISMATCH,
              Rule.SIDE_DOOR)
          .map(Rule::toString)
          .collect(Collectors.toSet());

  private record Sighting(String node, NodeSummary.Entry cause) {}

  private final Map<Changes.Kind, List<Sighting>> sightings = new EnumMap<>(Changes.Kind.class);
  private final Map<Difference.Change, List<String>> changes = new LinkedHashMap<>();

  private FleetDiff() {}

  /** {@code today} is when they are compared, for a note on reports that are old by then. */
  public static Difference between(List<NodeSummary> old, List<NodeSummary> now, Instant today) {
    Map<String, NodeSummary> before = byName(old);
    Map<String, NodeSummary> after = byName(now);
    FleetDiff diff = new FleetDiff();
    Stream.concat(after.keySet().stream(), before.keySet().stream())
        .distinct()
        .forEach(name -> diff.compare(name, before.get(name), after.get(name)));

    List<String> notes = new ArrayList<>();
    note(notes, "Only in the old reports", old, node -> !after.containsKey(node.name()));
    note(notes, "Only in the new reports", now, node -> !before.containsKey(node.name()));
    note(notes, "Idle now, so no job was verified", now, NodeSummary::isIdle);
    note(notes, "Not proven", now, node -> node.status() == Status.OK && node.isUnproven());
    note(
        notes,
        "The new report is not current",
        now,
        node -> node.time() != null && Age.span(node.time(), today).isPresent());

    return Difference.of(
        diff::items,
        "The fleet of %s was %s and is %s."
            .formatted(Words.count(after.size(), "node"), worst(old), worst(now)),
        diff.changes.entrySet().stream()
            .map(change -> change.getKey().on(HostRange.fold(change.getValue())))
            .toList(),
        notes);
  }

  private void compare(String node, @Nullable NodeSummary old, @Nullable NodeSummary now) {
    Map<List<String>, NodeSummary.Entry> before = keyed(old);
    Map<List<String>, NodeSummary.Entry> after = keyed(now);
    Map<List<String>, Changes.Kind> kinds =
        Changes.between(
            fingerprints(before),
            fingerprints(after),
            gone -> now == null ? Changes.Kind.NOT_CHECKED : fateIn(now, gone));
    kinds.forEach(
        (key, kind) -> {
          NodeSummary.Entry cause =
              Objects.requireNonNull(after.getOrDefault(key, before.get(key)));
          sightings
              .computeIfAbsent(kind, first -> new ArrayList<>())
              .add(new Sighting(node, cause));
        });
    if (old != null && now != null) {
      // A fact that either audit did not get to has not changed.
      Map<String, String> facts = facts(now);
      facts(old)
          .forEach(
              (fact, value) -> {
                String next = facts.getOrDefault(fact, value);
                if (!next.equals(value)) {
                  Difference.Change change = new Difference.Change(fact, value, next);
                  changes.computeIfAbsent(change, first -> new ArrayList<>()).add(node);
                }
              });
    }
  }

  private static Map<List<String>, List<Changes.Fingerprint>> fingerprints(
      Map<List<String>, NodeSummary.Entry> entries) {
    Map<List<String>, List<Changes.Fingerprint>> all = new LinkedHashMap<>();
    entries.forEach((key, entry) -> all.put(key, List.of(fingerprint(entry))));
    return all;
  }

  private static Changes.Fingerprint fingerprint(NodeSummary.Entry entry) {
    return new Changes.Fingerprint(
        entry.rule(), null, entry.user(), List.of(), List.of(), entry.status(), false);
  }

  /** A summary has no evidence to weigh, so any doubt about the node may hide any finding. */
  private static Changes.Kind fateIn(NodeSummary node, Changes.Fingerprint gone) {
    if (gone.user() != null && node.exempt() != null && node.exempt().contains(gone.user())) {
      return Changes.Kind.EXEMPTED;
    }
    boolean doubt =
        node.causes().stream().anyMatch(cause -> cause.rule().equals(Rule.UNVERIFIED.toString()));
    boolean ofJob =
        OF_JOBS.contains(gone.rule())
            || (gone.rule().equals(Rule.FOREIGN_HOLDER.toString()) && gone.user() == null);
    return !doubt
            && (!ofJob || node.showsProof())
            && (!gone.rule().equals("accept") || !node.cases().isEmpty())
        ? Changes.Kind.CLEARED
        : Changes.Kind.NOT_CHECKED;
  }

  /** One item for each rule and cause, the worst first, in the words of its worst node. */
  private List<Difference.Item> items(Set<Changes.Kind> kinds) {
    List<Sighting> worstFirst =
        kinds.stream()
            .flatMap(kind -> sightings.getOrDefault(kind, List.of()).stream())
            .sorted(Comparator.comparing((Sighting each) -> each.cause().status()).reversed())
            .toList();
    return Lists.grouped(worstFirst, each -> key(each.cause())).values().stream()
        .map(
            same ->
                Difference.Item.onHosts(
                    same.get(0).cause().view(),
                    same.size() > 1 ? "On " + same.get(0).node() + ": " : "",
                    HostRange.fold(same.stream().map(Sighting::node).toList())))
        .toList();
  }

  private static List<String> key(NodeSummary.Entry cause) {
    return List.of(cause.rule(), cause.cause());
  }

  private static Map<List<String>, NodeSummary.Entry> keyed(@Nullable NodeSummary node) {
    return Stream.ofNullable(node)
        .flatMap(it -> it.causes().stream())
        .collect(
            Collectors.toMap(
                FleetDiff::key,
                cause -> cause,
                BinaryOperator.maxBy(Comparator.comparing(NodeSummary.Entry::status)),
                LinkedHashMap::new));
  }

  private static Map<String, String> facts(NodeSummary node) {
    Map<String, String> facts = new LinkedHashMap<>();
    if (!node.hardware().isEmpty()) {
      facts.put("GPUs", node.hardware());
      facts.putAll(node.facts());
    }
    return facts;
  }

  private static Map<String, NodeSummary> byName(List<NodeSummary> nodes) {
    Map<String, NodeSummary> byName = new TreeMap<>(HostRange.ORDER.thenComparing(name -> name));
    BinaryOperator<NodeSummary> worse =
        BinaryOperator.maxBy(Comparator.comparing(NodeSummary::status));
    nodes.forEach(node -> byName.merge(node.name(), node, worse));
    return byName;
  }

  private static Status worst(List<NodeSummary> nodes) {
    return Status.worst(nodes, NodeSummary::status);
  }

  private static void note(
      List<String> notes, String what, List<NodeSummary> nodes, Predicate<NodeSummary> wanted) {
    List<String> names = nodes.stream().filter(wanted).map(NodeSummary::name).toList();
    if (!names.isEmpty()) {
      notes.add(what + ": " + HostRange.fold(names) + ".");
    }
  }
}
