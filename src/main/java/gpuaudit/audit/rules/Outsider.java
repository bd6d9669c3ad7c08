package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Words;
import java.util.List;

/** Ends a finding about processes outside every job, with what their class adds to it. */
final class Outsider {
  private Outsider() {}

  /** "User vision", or the container, where its uid says little. */
  static String title(NodeReach facts, int pid, String user) {
    return facts
        .classOf(pid)
        .filter(its -> its.origin() == Origin.CONTAINER)
        .map(its -> "container " + its.subject() + " (user " + user + ")")
        .orElse("user " + user);
  }

  /** The scheduler's own fix where it has one, and the line that would exempt the process. */
  static Fix fix(NodeReach facts, int pid, Origin origin) {
    return facts
        .evidence()
        .adviceOn(origin.cause())
        .orElse(Fix.of(origin.fix()))
        .then(exemption(facts, pid));
  }

  static String exemption(NodeReach facts, int pid) {
    return facts
        .classOf(pid)
        .map(Classification::exemption)
        .map(Settings.Exempt::advice)
        .orElse("");
  }

  /** An accusation that rests on a failed lookup is only a doubt. */
  static Finding unlessInDoubt(NodeReach facts, Finding finding) {
    List<Problem> doubts =
        finding.pids().stream()
            .flatMap(pid -> facts.classOf(pid).map(Classification::doubt).stream())
            .toList();
    if (finding.job() != null || doubts.size() < finding.pids().size()) {
      return finding;
    }
    Problem doubt = doubts.get(0);
    return finding
        .doubted(doubt.cause())
        .saying(Words.sentences(finding.message(), doubt.message()), doubt.fix());
  }
}
