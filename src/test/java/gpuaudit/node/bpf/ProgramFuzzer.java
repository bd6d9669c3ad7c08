package gpuaudit.node.bpf;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceRule;
import java.util.HexFormat;
import java.util.List;

/** Any code gives a reason, or rules that say what a fresh run of it says. */
public final class ProgramFuzzer {
  private ProgramFuzzer() {}

  public static void fuzzerTestOneInput(byte[] bytes) {
    String code = HexFormat.of().formatHex(bytes);
    Disassembler.lines(code);
    try {
      List<DeviceRule> rules = Decompiler.rules(code, null);
      Interpreter reused = new Interpreter(code, null);
      for (char type : new char[] {'c', 'b'}) {
        for (int major : new int[] {0, 1, 195, 508}) {
          for (int minor : new int[] {0, 1, 2, 255}) {
            for (Access way : Access.values()) {
              assertThat(DeviceRule.deciding(rules, type, major, minor, way).orElseThrow().allow())
                  .isEqualTo(new Interpreter(code, null).allows(type, major, minor, way))
                  .isEqualTo(reused.allows(type, major, minor, way));
            }
          }
        }
      }
    } catch (Undecidable e) {
      assertThat(e).message().isNotBlank();
    }
  }
}
