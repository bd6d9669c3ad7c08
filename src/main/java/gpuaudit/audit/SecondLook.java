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
    return kept;
  }

  private boolean stands(Finding finding) {
    boolean aboutTheNode = finding.job() == null && finding.pids().isEmpty();
    return aboutTheNode
        || finding.severity() == Severity.INFO
        || first.stream().anyMatch(earlier -> isSame(earlier, finding));
  }

  private static boolean isSame(Finding earlier, Finding later) {
    return earlier.rule() == later.rule()
        && Objects.equals(earlier.job(), later.job())
        && (later.job() != null
            || !Collections.disjoint(new HashSet<>(earlier.pids()), later.pids()))
        && (later.gpus().isEmpty() || !Collections.disjoint(earlier.gpus(), later.gpus()));
  }
}
