package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Symptom;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Why a job leaks or is locked out.
 *
 * @param message a sentence, or nothing
 */
record Reason(Cause cause, String message, Fix fix) {
  Reason(Cause cause, String message, String fix) {
    this(cause, message, Fix.of(fix));
  }

  /** Going by those of the scheduler's diagnoses that fit. */
  static Reason of(NodeReach facts, Job job, Symptom symptom, Gpu gpu, Reason otherwise) {
    return of(facts, diagnosis -> diagnosis.explains(job, symptom, gpu), otherwise);
  }

  /**
   * The first diagnosis that fits is the most specific, and names the cause. The fix also has every
   * other fault that would keep the symptom alive, so that one round of changes ends it.
   */
  static Reason of(NodeReach facts, Predicate<Diagnosis.OfSymptom> fits, Reason otherwise) {
    List<Diagnosis.OfSymptom> fitting =
        facts.evidence().diagnoses(Diagnosis.OfSymptom.class).stream().filter(fits).toList();
    Optional<Diagnosis.OfSymptom> first =
        fitting.stream().filter(each -> !(each instanceof Diagnosis.Hint)).findFirst();
    Reason main = first.map(it -> new Reason(it.cause(), it.message(), it.fix())).orElse(otherwise);
    Class<?> also =
        first.orElse(null) instanceof Diagnosis.Fault
            ? Diagnosis.Fault.class
            : Diagnosis.Hint.class;
    // With the cause in plain sight, guesses would only distract.
    boolean plain = first.filter(it -> !it.guess()).isPresent();
    return new Reason(
        main.cause,
        main.message,
        fitting.stream()
            .filter(each -> also.isInstance(each) && !(plain && each.guess()))
            .map(Diagnosis::fix)
            .reduce(main.fix, Fix::then));
  }
}
