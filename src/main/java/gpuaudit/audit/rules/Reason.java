package gpuaudit.audit.rules;

import gpuaudit.audit.reach.NodeReach;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Fix;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Symptom;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * Why a job leaks or is locked out.
 *
 * @param message a sentence, or nothing
 */
record Reason(Cause cause, String message, Fix fix) {
  Reason(Cause cause, String message, String fix) {
    this(cause, message, Fix.of(fix));
  }

  /** The scheduler's diagnoses that fit, the most specific first. */
  static List<Diagnosis.OfSymptom> fitting(NodeReach facts, Job job, Symptom symptom, Gpu gpu) {
    return facts.evidence().diagnoses(Diagnosis.OfSymptom.class).stream()
        .filter(diagnosis -> diagnosis.explains(job, symptom, gpu))
        .toList();
  }

  /**
   * The first diagnosis names the cause. The fix also has every other fault that would keep the
   * symptom alive, so that one round of changes ends it.
   */
  static Reason of(Collection<Diagnosis.OfSymptom> fitting, Reason otherwise) {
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
