package gpuaudit.scheduler;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Puts diagnoses in a form that a table of cases can hold. */
public final class Diagnoses {
  private Diagnoses() {}

  /**
   * Each as "KIND CAUSE", then the labels of the GPUs that it singles out. It leaves out the last
   * resort, which a scheduler offers whatever its settings are.
   */
  public static List<String> brief(List<Diagnosis> diagnoses, Inventory inventory) {
    return diagnoses.stream()
        .filter(it -> !it.cause().equals(Cause.POLICY_NOT_APPLIED))
        .map(
            it ->
                Stream.concat(
                        Stream.of(it.saved().kind() + " " + it.cause()),
                        inventory.withIds(it.gpus()).stream().map(Gpu::label))
                    .collect(Collectors.joining(" ")))
        .toList();
  }

  /** A table's cell, in which semicolons part the diagnoses. An empty cell is null. */
  public static List<String> listed(String cell) {
    return cell == null ? List.of() : List.of(cell.split("; "));
  }
}
