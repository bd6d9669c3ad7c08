package gpuaudit.model.evidence;

import gpuaudit.node.bpf.RandomProgram;
import java.util.List;

/** Device programs for tests that need no kernel. Every {@link TestNode} has them all. */
public final class TestPrograms {
  public static final Program DENIES_GPU_0 = denying(0);
  public static final Program DENIES_GPU_1 = denying(1);
  public static final Program WITHHELD =
      new Program("withheld", "", "", List.of(), "its code can't be read");
  static final List<Program> ALL = List.of(DENIES_GPU_0, DENIES_GPU_1, WITHHELD);

  private TestPrograms() {}

  private static Program denying(int minor) {
    String code =
        RandomProgram.assemble(
            List.of(
                new int[] {0x61, 2, 1, 4, 0}, // r2 = major
                new int[] {0x61, 3, 1, 8, 0}, // r3 = minor
                new int[] {0xb7, 0, 0, 0, 1}, // r0 = allow
                new int[] {0x55, 2, 0, 2, 195}, // if r2 != 195 go to the exit
                new int[] {0x55, 3, 0, 1, minor}, // if r3 != minor go to the exit
                new int[] {0xb7, 0, 0, 0, 0}, // r0 = deny
                new int[] {0x95, 0, 0, 0, 0}));
    List<DeviceRule> rules =
        List.of(
            DeviceRule.parse("deny c 195:" + minor + " rwm"), DeviceRule.parse("allow a *:* rwm"));
    return new Program("denies-" + minor, "no_gpu_" + minor, code, rules, null);
  }
}
