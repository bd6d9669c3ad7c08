package gpuaudit.command.diff;

import gpuaudit.command.fleet.merge.NodeSummary;
import gpuaudit.command.saved.Age;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.text.HostRange;
import gpuaudit.text.Words;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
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
    after.values().forEach(node -> diff.present(before.get(node.name()), node));
    before.values().forEach(node -> diff.gone(node, after.get(node.name())));

    List<String> notes = new ArrayList<>();
    note(notes, "Only in the old reports", before.keySet(), after.keySet());
    note(notes, "Only in the new reports", after.keySet(), before.keySet());
    note(notes, "Idle now, so no job was verified", names(now, NodeSummary::isIdle), Set.of());
    note(
        notes,
        "The new report is not current",
        names(now, node -> Age.of(node.time(), today).isPresent()),
        Set.of());

    List<Difference.Item> added = diff.items(Changes.Kind.NEW);
    List<Difference.Item> fixed = diff.items(Changes.Kind.CLEARED);
    List<Difference.Item> unchanged = diff.items(Changes.Kind.UNCHANGED);
    List<Difference.Item> notChecked = diff.items(Changes.Kind.NOT_CHECKED);
    return new Difference(
        added.stream().map(Difference.Item::status).reduce(Status.OK, Status::worse),
        "%s. The fleet of %s was %s and is %s."
            .formatted(
                Diff.tally(added, fixed, unchanged, notChecked),
                Words.count(after.size(), "node"),
                worst(old),
                worst(now)),
        added,
        fixed,
        unchanged,
        notChecked,
        diff.changes.entrySet().stream()
            .map(change -> change.getKey().on(HostRange.fold(change.getValue())))
            .toList(),
        notes);
  }

  private void present(@Nullable NodeSummary old, NodeSummary now) {
    Map<List<String>, NodeSummary.Entry> before = old == null ? Map.of() : keyed(old);
    keyed(now)
        .forEach(
            (key, cause) -> {
              NodeSummary.Entry was = before.get(key);
              boolean known = was != null && was.status().worse(cause.status()) == was.status();
              add(known ? Changes.Kind.UNCHANGED : Changes.Kind.NEW, now, cause);
            });
    if (old != null) {
      // A fact that either audit did not get to has not changed.
      Map<String, String> facts = facts(now);
      facts(old)
          .forEach(
              (fact, value) -> {
                String next = facts.getOrDefault(fact, value);
                if (!next.equals(value)) {
                  changes
                      .computeIfAbsent(
                          new Difference.Change(fact, value, next), unused -> new ArrayList<>())
                      .add(now.name());
                }
              });
    }
  }

  private void gone(NodeSummary old, @Nullable NodeSummary now) {
    Set<List<String>> still = now == null ? Set.of() : keyed(now).keySet();
    keyed(old)
        .forEach(
            (key, cause) -> {
              if (!still.contains(key)) {
                boolean seen = now != null && wouldShow(now, cause.rule());
                add(seen ? Changes.Kind.CLEARED : Changes.Kind.NOT_CHECKED, old, cause);
              }
            });
  }

  /** A summary has no evidence to weigh, so any doubt about the node may hide any finding. */
  private static boolean wouldShow(NodeSummary node, String rule) {
    boolean doubt =
        node.causes().stream().anyMatch(cause -> cause.rule().equals(Rule.UNVERIFIED.toString()));
    return !doubt
        && (!OF_JOBS.contains(rule) || node.verified() > 0)
        && (!rule.equals("accept") || !node.cases().isEmpty());
  }

  private void add(Changes.Kind kind, NodeSummary node, NodeSummary.Entry cause) {
    sightings
        .computeIfAbsent(kind, unused -> new ArrayList<>())
        .add(new Sighting(node.name(), cause));
  }

  /** One item for each rule and cause, the worst first, in the words of its worst node. */
  private List<Difference.Item> items(Changes.Kind kind) {
    Map<List<String>, List<Sighting>> alike =
        sightings.getOrDefault(kind, List.of()).stream()
            .sorted(Comparator.comparing((Sighting each) -> each.cause().status()).reversed())
            .collect(
                Collectors.groupingBy(
                    each -> key(each.cause()), LinkedHashMap::new, Collectors.toList()));
    return alike.values().stream()
        .map(
            same -> {
              NodeSummary.Entry first = same.get(0).cause();
              return new Difference.Item(
                  first.rule(),
                  first.cause(),
                  first.status(),
                  List.of(),
                  (same.size() > 1 ? "On " + same.get(0).node() + ": " : "") + first.message(),
                  first.fix(),
                  false,
                  HostRange.fold(same.stream().map(Sighting::node).toList()));
            })
        .toList();
  }

  private static List<String> key(NodeSummary.Entry cause) {
    return List.of(cause.rule(), cause.cause());
  }

  private static Map<List<String>, NodeSummary.Entry> keyed(NodeSummary node) {
    return node.causes().stream()
        .collect(
            Collectors.toMap(
                FleetDiff::key,
                cause -> cause,
                (one, other) -> one.status().compareTo(other.status()) >= 0 ? one : other,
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
    nodes.forEach(
        node ->
            byName.merge(
                node.name(),
                node,
                (one, other) -> one.status().compareTo(other.status()) >= 0 ? one : other));
    return byName;
  }

  private static Status worst(List<NodeSummary> nodes) {
    return nodes.stream().map(NodeSummary::status).reduce(Status.OK, Status::worse);
  }

  private static List<String> names(List<NodeSummary> nodes, Predicate<NodeSummary> wanted) {
    return nodes.stream().filter(wanted).map(NodeSummary::name).toList();
  }

  private static void note(
      List<String> notes, String what, Collection<String> names, Set<String> but) {
    List<String> left = names.stream().filter(name -> !but.contains(name)).toList();
    if (!left.isEmpty()) {
      notes.add(what + ": " + HostRange.fold(left) + ".");
    }
  }
}
