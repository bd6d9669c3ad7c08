package gpuaudit.output;

import gpuaudit.model.finding.Finding;
import gpuaudit.model.report.Report;
import gpuaudit.text.Lists;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/** Findings with one rule, cause and fix. One bad setting gives the same finding for every job. */
public record FindingGroup(List<Finding> findings) {

  static List<FindingGroup> of(Report report) {
    Function<Finding, List<?>> key =
        finding -> Arrays.asList(finding.rule(), finding.cause(), finding.fix(), finding.waiver());
    return Lists.grouped(report.worstFirst(), key).values().stream()
        .map(FindingGroup::new)
        .toList();
  }

  public Finding first() {
    return findings.get(0);
  }

  /** The severity, or "waived". */
  public String rank() {
    return first().waiver() == null ? first().severity().toString() : "waived";
  }
}
