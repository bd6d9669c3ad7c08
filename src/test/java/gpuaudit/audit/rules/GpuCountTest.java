package gpuaudit.audit.rules;

import static gpuaudit.model.evidence.TestNode.gpus;
import static gpuaudit.model.evidence.TestNode.mig;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpuaudit.model.evidence.TestNode;
import gpuaudit.model.settings.Settings;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class GpuCountTest {

  static Stream<Arguments> cases() {
    return Stream.of(
        arguments("nothing is expected", gpus(2), null, null, List.of()),
        arguments("both counts fit", mig(), 1, 2, List.of()),
        arguments("instances are not counted as GPUs", mig(), 1, null, List.of()),
        arguments("a GPU is missing", gpus(2), 3, 0, List.of("gpu-count gpus-differ")),
        arguments("MIG was turned on", mig(), null, 0, List.of("gpu-count mig-differs")),
        arguments("no GPU", gpus(0), null, null, List.of("unverified no-gpu")),
        arguments("no GPU, as expected", gpus(0), 0, null, List.of()),
        arguments(
            "no GPU where some are expected",
            gpus(0),
            2,
            null,
            List.of("unverified no-gpu", "gpu-count gpus-differ")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("cases")
  void findsExactly(String name, TestNode node, Integer gpus, Integer mig, List<String> expected) {
    Settings.Expected counts =
        gpus == null && mig == null ? null : new Settings.Expected(gpus, mig, null, "c.yaml:2");
    Settings settings =
        new Settings(counts, Settings.DEFAULT.exempt(), Map.of(), List.of(), List.of(), null);

    assertThat(new Judge(node.evidence(), Map.of()).inventoryFindings(settings))
        .map(finding -> finding.rule() + " " + finding.cause())
        .isEqualTo(expected);
  }
}
