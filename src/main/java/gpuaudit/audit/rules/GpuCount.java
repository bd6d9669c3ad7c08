package gpuaudit.audit.rules;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Evidence;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.settings.Settings;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * {@code gpu-count}: the node does not have the GPUs that the config or a scheduler expects, or has
 * none.
 */
final class GpuCount {
  private GpuCount() {}

  static List<Finding> findings(Evidence evidence, Settings settings) {
    Inventory inventory = evidence.inventory();
    List<Finding> findings = new ArrayList<>();
    if (inventory.gpus().isEmpty()
        && inventory.unaudited().isEmpty()
        && !inventory.allWithheld()
        && !settings.expectsNoGpu()) {
      findings.add(
          Finding.of(Rule.UNVERIFIED, Cause.NO_GPU)
              .saying(
                  "No GPU was found, so there is nothing to audit.",
                  Words.sentences(
                      "Check that the driver is loaded.",
                      inventory.unavailable().isEmpty()
                          ? "If this node has no GPU, say `gpus: 0` for it in the config."
                          : "")));
    }
    Settings.Expected expected = settings.expected();
    if (expected != null) {
      differing(Cause.GPUS_DIFFER, "GPU", expected.gpus(), inventory.cardCount(), expected)
          .ifPresent(findings::add);
      differing(Cause.MIG_DIFFERS, "MIG instance", expected.mig(), inventory.migCount(), expected)
          .ifPresent(findings::add);
    }
    for (Diagnosis count : evidence.diagnoses(Diagnosis.Overcount.class)) {
      if (findings.stream().noneMatch(made -> made.cause().equals(count.cause()))) {
        findings.add(
            Finding.of(Rule.GPU_COUNT, count.cause()).saying(count.message(), count.fix()));
      }
    }
    return findings;
  }

  private static Optional<Finding> differing(
      Cause cause, String noun, @Nullable Integer wanted, int found, Settings.Expected expected) {
    return wanted == null || wanted == found
        ? Optional.empty()
        : Optional.of(
            Finding.of(Rule.GPU_COUNT, cause)
                .saying(
                    "The node has %s, but the config expects %s."
                        .formatted(Words.count(found, noun), wanted),
                    "Compare `gpu-audit devices` with what the node should have. If the node is"
                        + " right, correct "
                        + expected.source()
                        + "."));
  }
}
