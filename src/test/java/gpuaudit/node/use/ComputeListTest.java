package gpuaudit.node.use;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Aliases;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ComputeListTest {
  private static final String CARD = "0000:10:00.0";
  private static final String TWO_PROCESSES =
      card("00000000:10:00.0", entry(7, "G", "/usr/lib/xorg/Xorg") + entry(8, "C", "python"));

  private static String card(String id, String processes) {
    return """
    <gpu id="%s">
      <processes>%s</processes>
      <accounted_processes>
        <accounted_process_info><pid>9</pid></accounted_process_info>
      </accounted_processes>
    </gpu>
    """
        .formatted(id, processes);
  }

  private static String entry(int pid, String type, String name) {
    return """
    <process_info>
      <gpu_instance_id>N/A</gpu_instance_id>
      <compute_instance_id>N/A</compute_instance_id>
      <pid>%d</pid>
      <type>%s</type>
      <process_name>%s</process_name>
      <used_memory>22 MiB</used_memory>
    </process_info>
    """
        .formatted(pid, type, name);
  }

  @ParameterizedTest
  @CsvSource({"C, true", "C+G, true", "M+C, true", "M, true", "G, false", "O, false"})
  void theTypeTellsComputingFromDrawing(String type, boolean computes) {
    assertThat(ComputeList.parse(card("00000000:10:00.0", entry(7, type, "a"))).cards().get(CARD))
        .singleElement()
        .matches(entry -> entry.pid() == 7 && entry.computes() == computes);
  }

  @ParameterizedTest
  @ValueSource(strings = {"<processes/>", "<processes>\n\t</processes>"})
  void anEmptyListIsKnown(String list) {
    assertThat(ComputeList.parse("<gpu id=\"0000:10:00.0\">" + list + "</gpu>").cards())
        .isEqualTo(Map.of(CARD, List.of()));
  }

  static Stream<String> garbled() {
    return Stream.of(
        "",
        "Failed to initialize NVML: Driver/library version mismatch",
        "<gpu id=\"00000000:10:00.0\"></gpu>",
        card("00000000:10:00.0", "N/A"),
        TWO_PROCESSES + TWO_PROCESSES,
        TWO_PROCESSES.replace("<pid>8", "<pid>x"),
        TWO_PROCESSES.replace("<type>C", "<type>N/A"),
        TWO_PROCESSES.replace(
            "Xorg", "</process_name></process_info></processes></gpu><process_name>"));
  }

  @ParameterizedTest
  @MethodSource("garbled")
  void aListThatIsMissingOrGarbledIsNotEmpty(String output) {
    assertThat(ComputeList.parse(output).cards()).isEmpty();
  }

  @Test
  void aListThatIsCutAnywhereIsUnknown() {
    for (int end = 0; end < TWO_PROCESSES.strip().length(); end++) {
      assertThat(ComputeList.parse(TWO_PROCESSES.substring(0, end)).cards()).isEmpty();
    }
  }

  @Test
  void aBundleKeepsTheListWithoutItsNames() {
    String output = TWO_PROCESSES.replace("python", "SECRET & <b \u0001 </gpu>");

    String kept = ComputeList.EXCERPT.keep().apply(output, Aliases.NONE);

    assertThat(kept).doesNotContain("SECRET");
    assertThat(ComputeList.parse(kept)).isEqualTo(ComputeList.parse(output));
    assertThat(ComputeList.parse(kept).pids()).containsExactly(7, 8);
  }
}
