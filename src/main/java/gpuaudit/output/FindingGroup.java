package gpuaudit.output;

import gpuaudit.model.finding.Finding;
import gpuaudit.model.report.Report;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Findings with one rule, cause and fix. One bad setting gives the same finding for every job. */
public record FindingGroup(List<Finding> findings) {

  static List<FindingGroup> of(Report report) {
    Map<List<?>, List<Finding>> groups = new LinkedHashMap<>();
    for (Finding finding : report.worstFirst()) {
      List<?> key = Arrays.asList(finding.rule(), finding.cause(), finding.fix(), finding.waiver());
      groups.computeIfAbsent(key, first -> new ArrayList<>()).add(finding);
    }
    return groups.values().stream().map(FindingGroup::new).toList();
  }

  public Finding first() {
    return findings.get(0);
  }

  /** The severity, or "waived". */
  public String rank() {
    return first().waiver() == null ? first().severity().toString() : "waived";
  }
}
