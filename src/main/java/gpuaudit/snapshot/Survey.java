package gpuaudit.snapshot;

import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Problem;
import gpuaudit.evidence.SchedulerFacts;
import java.util.List;

/**
 * What a scheduler knows of this node.
 *
 * @param schedules false for a container engine, beside which anyone may use a GPU
 * @param notes for the report, such as what was exempted
 */
public record Survey(
    SchedulerFacts facts,
    List<Claim> claims,
    List<Diagnosis> diagnoses,
    List<Problem> problems,
    boolean schedules,
    List<String> notes) {
  public Survey(
      SchedulerFacts facts, List<Claim> claims, List<Diagnosis> diagnoses, List<Problem> problems) {
    this(facts, claims, diagnoses, problems, true, List.of());
  }
}
