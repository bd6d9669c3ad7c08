package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Why a job leaks or is locked out.
 *
 * @param message a sentence, or nothing
 */
record Reason(Cause cause, String message, String fix) {
  /** The scheduler's diagnoses that fit, the most specific first. */
  static List<Diagnosis> fitting(NodeReach facts, Job job, Diagnosis.Symptom symptom, Gpu gpu) {
    return facts.evidence().diagnoses().stream()
        .filter(diagnosis -> diagnosis.explains(job, symptom, gpu))
        .toList();
  }

  /**
   * The first diagnosis names the cause. The fix also has every other fault that would keep the
   * symptom alive, so that one round of changes ends it.
   */
  static Reason of(Collection<Diagnosis> fitting, Reason otherwise) {
    Optional<Diagnosis> first =
        fitting.stream().filter(diagnosis -> diagnosis.kind() != Diagnosis.Kind.HINT).findFirst();
    Reason main =
        first
            .map(diagnosis -> new Reason(diagnosis.cause(), diagnosis.message(), diagnosis.fix()))
            .orElse(otherwise);
    // With a fault in plain sight, guesses about bugs would only distract.
    Diagnosis.Kind also =
        first.filter(diagnosis -> diagnosis.kind() == Diagnosis.Kind.FAULT).isPresent()
            ? Diagnosis.Kind.FAULT
            : Diagnosis.Kind.HINT;
    boolean plain = first.filter(diagnosis -> !isGuess(diagnosis)).isPresent();
    Stream<String> more =
        fitting.stream()
            .filter(diagnosis -> diagnosis.kind() == also)
            .filter(diagnosis -> !(plain && diagnosis.cause().equals(Cause.SLURM_KNOWN_BUG)))
            .map(Diagnosis::fix);
    return new Reason(
        main.cause,
        main.message,
        Stream.concat(Stream.of(main.fix), more).distinct().collect(Collectors.joining(" ")));
  }

  /** These are offered for any such leak under sound settings, so a bug fits just as well. */
  private static boolean isGuess(Diagnosis diagnosis) {
    return diagnosis.cause().equals(Cause.POLICY_NOT_APPLIED)
        || (diagnosis.cause().equals(Cause.SLURM_GRES_INCOMPLETE)
            && diagnosis.symptom() == Diagnosis.Symptom.PARTIAL_POLICY);
  }
}
