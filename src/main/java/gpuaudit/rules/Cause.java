package gpuaudit.rules;

import gpuaudit.model.Diagnosis;
import gpuaudit.model.Gpu;
import gpuaudit.model.Job;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Why a job leaks or is locked out.
 *
 * @param message a sentence with a space in front, or nothing
 */
record Cause(String id, String message, String fix) {
  /** The scheduler's diagnoses that fit, the most specific first. */
  static List<Diagnosis> fitting(Facts facts, Job job, Diagnosis.Symptom symptom, Gpu gpu) {
    return facts.evidence().diagnoses().stream()
        .filter(diagnosis -> diagnosis.explains(job, symptom, gpu))
        .toList();
  }

  /**
   * The first diagnosis names the cause. The fix also has every other fault that would keep the
   * symptom alive, so that one round of changes ends it.
   */
  static Cause of(Collection<Diagnosis> fitting, Cause otherwise) {
    Optional<Diagnosis> first =
        fitting.stream().filter(diagnosis -> diagnosis.kind() != Diagnosis.Kind.HINT).findFirst();
    Cause main =
        first
            .map(
                diagnosis ->
                    new Cause(diagnosis.cause(), " " + diagnosis.message(), diagnosis.fix()))
            .orElse(otherwise);
    // With a fault in plain sight, guesses about bugs would only distract.
    Diagnosis.Kind also =
        first.filter(diagnosis -> diagnosis.kind() == Diagnosis.Kind.FAULT).isPresent()
            ? Diagnosis.Kind.FAULT
            : Diagnosis.Kind.HINT;
    Stream<String> more =
        fitting.stream().filter(diagnosis -> diagnosis.kind() == also).map(Diagnosis::fix);
    return new Cause(
        main.id,
        main.message,
        Stream.concat(Stream.of(main.fix), more).distinct().collect(Collectors.joining(" ")));
  }
}
