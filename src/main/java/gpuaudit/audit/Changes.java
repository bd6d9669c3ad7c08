package gpuaudit.audit;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Observation;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.model.report.ReportScope;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What became of each finding between two audits. Nodes, fleets and syslog all go by this. */
public final class Changes {
  /** A finding is cleared only by an audit that would have seen it. */
  public enum Kind {
    NEW,
    WAIVER_LAPSED,
    UNCHANGED,
    NOT_CHECKED,
    /** The config now excuses what was found, which may well go on. */
    EXEMPTED,
    CLEARED
  }

  /** What the caller takes a job's finding to be about. */
  public enum About {
    /** That job, so that the finding ends with it. */
    JOB,
    /** The node, where any other job may show the same. */
    NODE
  }

  /**
   * As much of a finding as must be remembered to tell what became of it.
   *
   * @param cards PCI addresses
   * @param pids empty where they were not kept
   */
  public record Fingerprint(
      String rule,
      @Nullable String job,
      @Nullable String user,
      List<String> cards,
      List<Integer> pids,
      Status status,
      boolean waived) {
    public static Fingerprint of(Finding finding) {
      return new Fingerprint(
          finding.rule().toString(),
          Objects.toString(finding.job(), null),
          finding.user(),
          finding.gpus().stream().map(GpuId::pci).distinct().toList(),
          finding.pids(),
          finding.status(),
          finding.waiver() != null);
    }

    private boolean is(Rule other) {
      return rule.equals(other.toString());
    }
  }

  private final Report report;
  private final About subject;

  /** Waived ones too: a waiver does not make the audit see more. */
  private final List<Finding> doubts;

  private Changes(Report report, About subject) {
    this.report = report;
    this.subject = subject;
    doubts =
        report.findings().stream().filter(finding -> finding.rule() == Rule.UNVERIFIED).toList();
  }

  /** For each key of either side, those of {@code now} first. */
  public static <K> Map<K, Kind> between(
      Map<K, List<Fingerprint>> before,
      Map<K, List<Fingerprint>> now,
      Function<Fingerprint, Kind> fate) {
    Map<K, Kind> kinds = new LinkedHashMap<>();
    now.forEach(
        (key, findings) -> kinds.put(key, present(before.getOrDefault(key, List.of()), findings)));
    before.forEach(
        (key, gone) ->
            kinds.putIfAbsent(
                key, gone.stream().map(fate).min(Comparator.naturalOrder()).orElse(Kind.CLEARED)));
    return kinds;
  }

  public static <K> Map<K, List<Fingerprint>> fingerprints(Map<K, List<Finding>> findings) {
    Map<K, List<Fingerprint>> all = new LinkedHashMap<>();
    findings.forEach((key, some) -> all.put(key, some.stream().map(Fingerprint::of).toList()));
    return all;
  }

  /** What became of a finding that this report does not have. */
  public static Function<Fingerprint, Kind> fateIn(Report report, About subject) {
    Changes changes = new Changes(report, subject);
    return earlier ->
        changes.isExempted(earlier)
            ? Kind.EXEMPTED
            : changes.wouldShow(earlier) ? Kind.CLEARED : Kind.NOT_CHECKED;
  }

  /** The processes that the config vouches for, and those of the admin who ran the audit. */
  public static Stream<ProcessGroup> excused(Evidence evidence) {
    Set<Integer> traced = evidence.vouchedHolders();
    return evidence.processes().stream()
        .filter(
            group ->
                group.classification().basis().vouched()
                    || group.classification().basis() == Basis.ADMIN
                    || !Collections.disjoint(group.pids(), traced));
  }

  private boolean isExempted(Fingerprint earlier) {
    Evidence evidence = report.evidence();
    List<String> ignored =
        evidence.inventory().unavailable().stream()
            .filter(Inventory.Unavailable::deliberate)
            .map(Inventory.Unavailable::pci)
            .toList();
    if (!earlier.cards().isEmpty() && ignored.containsAll(earlier.cards())) {
      return true;
    }
    Set<Integer> holding = evidence.holders().stream().map(Holder::pid).collect(Collectors.toSet());
    // Root runs too much for the name to show that it is the same work.
    return earlier.job() == null
        && excused(evidence)
            .anyMatch(
                group ->
                    (!Collections.disjoint(group.pids(), earlier.pids())
                            || (group.user().equals(earlier.user())
                                && !group.user().equals("root")))
                        && (earlier.is(Rule.OUTSIDE_JOB)
                            || !Collections.disjoint(group.pids(), holding)));
  }

  /** A finding that now weighs more than it did is news. */
  private static Kind present(List<Fingerprint> before, List<Fingerprint> now) {
    if (before.isEmpty()) {
      return Kind.NEW;
    }
    Status was = Status.worst(before, Fingerprint::status);
    if (now.stream().allMatch(finding -> was.worse(finding.status()) == was)) {
      return Kind.UNCHANGED;
    }
    return before.stream().anyMatch(Fingerprint::waived) ? Kind.WAIVER_LAPSED : Kind.NEW;
  }

  private boolean wouldShow(Fingerprint earlier) {
    if (!report.evidence().coversJobs() && !doubts.isEmpty()) {
      return false;
    }
    // The job may have taken the finding with it, and the next job may bring it back.
    if (subject == About.NODE
        && earlier.job() != null
        && !earlier.is(Rule.UNVERIFIED)
        && !report.showsProof()) {
      return false;
    }
    return !leftOut(earlier)
        && (earlier.is(Rule.UNVERIFIED)
            || doubts.stream().noneMatch(doubt -> hides(doubt, earlier)));
  }

  /** The audit was about something else, or skipped the job as starting or ending. */
  private boolean leftOut(Fingerprint earlier) {
    Evidence evidence = report.evidence();
    ReportScope scope = report.covers();
    if (earlier.job() != null) {
      return isJudged(earlier)
          ? !scope.coversItsJobs()
          : !scope.isNode()
              || evidence.passing().stream().anyMatch(id -> id.toString().equals(earlier.job()));
    }
    return !scope.isNode() || isUnprobed(earlier.user());
  }

  /** Whether the user still has processes outside jobs, none of which was looked at. */
  private boolean isUnprobed(@Nullable String user) {
    Evidence evidence = report.evidence();
    return evidence.processes().stream()
            .anyMatch(
                group -> group.user().equals(user) && group.classification().answersForItsReach())
        && evidence.observations().stream()
            .map(Observation::place)
            .noneMatch(place -> place.job() == null && place.user().equals(user));
  }

  private boolean isJudged(Fingerprint earlier) {
    return report.jobs().stream().anyMatch(job -> job.id().toString().equals(earlier.job()));
  }

  /** Whether the finding may still be there, behind this doubt. */
  private boolean hides(Finding doubt, Fingerprint earlier) {
    boolean judged = isJudged(earlier);
    if (doubt.job() != null) {
      return doubt.job().toString().equals(earlier.job())
          || earlier.is(Rule.SHARED_GPU)
          || (subject == About.NODE && earlier.job() != null && !judged);
    }
    boolean sameCard = doubt.gpus().stream().map(GpuId::pci).anyMatch(earlier.cards()::contains);
    if (!doubt.pids().isEmpty()) {
      // The processes of a job that is gone may be those that nothing can name any more.
      return !judged
          && (doubt.user() == null
              || doubt.user().equals(earlier.user())
              || (sameCard && doubt.cause().equals(Cause.UNATTRIBUTED)));
    }
    if (!doubt.gpus().isEmpty()) {
      return sameCard;
    }
    // A doubt about the node leaves a job's own verdict standing, unless processes or open files
    // were missed.
    return !judged
        || doubt.cause().equals(Cause.PARTIAL_VIEW)
        || earlier.is(Rule.FOREIGN_HOLDER)
        || earlier.is(Rule.SHARED_GPU);
  }
}
