package gpuaudit.audit;

import gpuaudit.model.Finding;
import gpuaudit.model.Rule;
import gpuaudit.model.Severity;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the findings that two looks agree on. Jobs start and end during a scan, and for a moment
 * each can look as if it leaked.
 */
final class SecondLook {
  private final List<Finding> first;

  SecondLook(List<Finding> first) {
    this.first = first;
  }

  /** The jobs about which the second look needs a fresh answer. */
  Set<String> doubted() {
    return first.stream()
        .filter(finding -> finding.severity() != Severity.INFO)
        .flatMap(finding -> Stream.ofNullable(finding.job()))
        .collect(Collectors.toSet());
  }

  /** Jobs in which only the second look found anything. They are in flux, and are not judged. */
  Set<String> inFlux(List<Finding> second) {
    Set<String> doubted = doubted();
    return second.stream()
        .filter(finding -> !stands(finding))
        .flatMap(finding -> Stream.ofNullable(finding.job()))
        .filter(job -> !doubted.contains(job))
        .collect(Collectors.toSet());
  }

  /** A job that had one finding in the first look and another in the second is not isolated. */
  List<Finding> confirmed(List<Finding> second) {
    List<Finding> kept = new ArrayList<>();
    Set<String> unsteady = new HashSet<>();
    for (Finding finding : second) {
      String job = finding.job();
      if (stands(finding) || (job != null && finding.rule() == Rule.UNVERIFIED)) {
        kept.add(finding);
      } else if (job != null && unsteady.add(job)) {
        kept.add(
            Finding.of(Rule.UNVERIFIED, "changed-between-looks")
                .job(job)
                .user(finding.user())
                .saying(
                    "Only the second of two looks found this: " + finding.message(),
                    "Scan again."));
      }
    }
    kept.addAll(unchecked(second));
    return kept;
  }

  /**
   * A finding that the second look was blind to is neither proved nor gone, and is not kept quiet.
   */
  private List<Finding> unchecked(List<Finding> second) {
    Set<@Nullable String> blind = new HashSet<>(); // null is the whole node
    second.stream()
        .filter(later -> later.rule() == Rule.UNVERIFIED)
        .filter(
            later ->
                first.stream()
                    .noneMatch(earlier -> isSame(earlier, later) || earlier.equals(later)))
        .forEach(later -> blind.add(later.job()));
    return first.stream()
        .filter(
            earlier ->
                needsConfirming(earlier) && (blind.contains(null) || blind.contains(earlier.job())))
        .filter(earlier -> second.stream().noneMatch(later -> isSame(earlier, later)))
        .map(SecondLook::notConfirmed)
        .toList();
  }

  static Finding notConfirmed(Finding earlier) {
    return Finding.of(Rule.UNVERIFIED, "not-confirmed")
        .job(earlier.job())
        .user(earlier.user())
        .pids(earlier.pids())
        .gpuIds(earlier.gpus())
        .nodes(earlier.nodes())
        .evidence(earlier.evidence())
        .saying(
            "The first of two looks found "
                + earlier.rule()
                + ", and the second could not check it: "
                + earlier.message(),
            "Scan again, with a longer --timeout.");
  }

  static boolean needsConfirming(Finding finding) {
    return finding.rule() != Rule.UNVERIFIED && !standsAlone(finding);
  }

  private static boolean standsAlone(Finding finding) {
    return (finding.job() == null && finding.pids().isEmpty())
        || finding.severity() == Severity.INFO;
  }

  private boolean stands(Finding finding) {
    return standsAlone(finding) || first.stream().anyMatch(earlier -> isSame(earlier, finding));
  }

  static boolean isSame(Finding earlier, Finding later) {
    return earlier.rule() == later.rule()
        && Objects.equals(earlier.job(), later.job())
        && (later.job() != null
            || !Collections.disjoint(new HashSet<>(earlier.pids()), later.pids()))
        && (later.gpus().isEmpty() || !Collections.disjoint(earlier.gpus(), later.gpus()));
  }
}
