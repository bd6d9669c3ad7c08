package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A diagnosis as a report's JSON has it, where a kind and a symptom together name its type. */
public record SavedDiagnosis(
    String scheduler,
    String kind,
    String symptom,
    Cause cause,
    List<GpuId> gpus,
    List<JobId> jobs,
    String message,
    @Inlined Fix fix,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) @Nullable List<Edit> edits,
    @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean guess) {

  /** A type that always has the same kind and symptom. */
  private record Name(
      Class<?> type, String kind, String symptom, Function<Diagnosis.Statement, Diagnosis> maker) {}

  private static final List<Name> NAMES =
      List.of(
          new Name(Diagnosis.Fault.class, "fault", "any-leak", Diagnosis.Fault::new),
          new Name(Diagnosis.Forecast.class, "fault", "forecast", Diagnosis.Forecast::new),
          new Name(Diagnosis.Possibility.class, "hint", "forecast", Diagnosis.Possibility::new),
          new Name(Diagnosis.Stranded.class, "fault", "locked-out", Diagnosis.Stranded::new),
          new Name(
              Diagnosis.NotLoaded.class, "explanation", "not-loaded", Diagnosis.NotLoaded::new),
          new Name(
              Diagnosis.RestsOnModes.class,
              "explanation",
              "rests-on-modes",
              Diagnosis.RestsOnModes::new),
          new Name(Diagnosis.Overcount.class, "explanation", "gpu-count", Diagnosis.Overcount::new),
          new Name(
              Diagnosis.OtherWayIn.class, "explanation", "side-door", Diagnosis.OtherWayIn::new),
          new Name(Diagnosis.Advice.class, "hint", "outside-job", Diagnosis.Advice::new));

  static SavedDiagnosis of(Diagnosis diagnosis) {
    for (Name name : NAMES) {
      if (name.type.isInstance(diagnosis)) {
        return of(diagnosis, name.kind, name.symptom, false);
      }
    }
    Diagnosis.OfSymptom other = (Diagnosis.OfSymptom) diagnosis;
    return of(
        other,
        other instanceof Diagnosis.Hint ? "hint" : "explanation",
        other.symptom().toString(),
        other.guess());
  }

  private static SavedDiagnosis of(Diagnosis it, String kind, String symptom, boolean guess) {
    return new SavedDiagnosis(
        it.scheduler(),
        kind,
        symptom,
        it.cause(),
        it.gpus(),
        it.jobs(),
        it.message(),
        it.fix(),
        it.fix().edits(),
        guess);
  }

  Diagnosis diagnosis() {
    Diagnosis.Statement statement =
        new Diagnosis.Statement(scheduler, cause, gpus, jobs, message, fix);
    for (Name name : NAMES) {
      if (name.kind.equals(kind) && name.symptom.equals(symptom)) {
        return name.maker.apply(statement);
      }
    }
    Symptom seen =
        Stream.of(Symptom.values())
            .filter(each -> each.toString().equals(symptom))
            .findFirst()
            .orElseThrow();
    return kind.equals("hint")
        ? new Diagnosis.Hint(statement, seen, guess)
        : new Diagnosis.Explanation(statement, seen, guess);
  }
}
