package gpuaudit.node.bpf;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.model.evidence.Access;
import gpuaudit.model.evidence.DeviceRule;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** Programs that keep their devices in a hash map. */
class MapLookupTest {
  private static final int[] CALL = {0x85, 0, 0, 0, 4711};
  private static final int[] DENY = {0xb7, 0, 0, 0, 0};
  private static final int[] ALLOW = {0xb7, 0, 0, 0, 1};
  private static final int[] EXIT = {0x95, 0, 0, 0, 0};
  private static final int[][] INLINED = {{0x15, 0, 0, 1, 0}, {0x07, 0, 0, 0, 56}};

  /** It looks up "major << shift | minor" in map 7, and runs {@code ifFound} or else allows. */
  private static String program(int shift, int[][] afterCall, int[]... ifFound) {
    List<int[]> code =
        new ArrayList<>(
            List.of(
                new int[][] {
                  {0x61, 2, 1, 4, 0},
                  {0x61, 3, 1, 8, 0},
                  {0x67, 2, 0, 0, shift},
                  {0x4f, 2, 3, 0, 0},
                  {0x7b, 10, 2, -8, 0},
                  {0xbf, 2, 10, 0, 0},
                  {0x07, 2, 0, 0, -8},
                  {0x18, 1, 1, 0, 7},
                  new int[5],
                  CALL
                }));
    code.addAll(List.of(afterCall));
    code.add(new int[] {0x15, 0, 0, ifFound.length, 0});
    code.addAll(List.of(ifFound));
    code.addAll(List.of(ALLOW, EXIT));
    return RandomProgram.assemble(code);
  }

  private static Map<String, List<String>> map(long... keys) {
    return Map.of(
        "7",
        LongStream.of(keys)
            .mapToObj(key -> HexFormat.of().toHexDigits(Long.reverseBytes(key)))
            .toList());
  }

  @Test
  void theKeysBecomeRules() throws Undecidable {
    String code = program(32, INLINED, DENY, EXIT);

    assertThat(Decompiler.rules(code, map(195L << 32 | 2, 508L << 32 | 300, 1L << 60)))
        .map(DeviceRule::toString)
        .containsExactly("deny a 195:2 rwm", "deny a 508:300 rwm", "allow a *:* rwm");
    assertThat(Decompiler.rules(code, map()))
        .map(DeviceRule::toString)
        .containsExactly("allow a *:* rwm");
    assertThat(Disassembler.lines(code)).contains("   7: r1 = map[id:7]", "   9: call 4711");
  }

  @Test
  void keysThatTwoDevicesCouldHaveCanBeRunButGiveNoRules() throws Undecidable {
    String code = program(8, INLINED, DENY, EXIT);
    Interpreter program = new Interpreter(code, map(195 << 8 | 2));

    assertThat(program.allows('c', 195, 2, Access.READ)).isFalse();
    assertThat(program.allows('c', 195, 3, Access.READ)).isTrue();
    assertThatThrownBy(() -> Decompiler.rules(code, map(195 << 8 | 2)))
        .hasMessageContaining("arithmetic");
  }

  @Test
  void anUnknownHelperMayComeBeforeADenialOnly() throws Undecidable {
    assertThat(
            new Interpreter(program(32, INLINED, CALL, DENY, EXIT), map(2))
                .allows('c', 0, 2, Access.READ))
        .isFalse();
    assertThatThrownBy(
            () ->
                new Interpreter(program(32, INLINED, CALL), map(2)).allows('c', 0, 2, Access.READ))
        .hasMessageContaining("calls a function");
  }

  @Test
  void whatIsNoLookupOfKnownKeysIsUnknown() {
    String code = program(32, INLINED, DENY, EXIT);
    for (Interpreter program :
        List.of(
            new Interpreter(code, null),
            new Interpreter(code, Map.of("7", List.of("no key"))),
            new Interpreter(program(32, new int[0][], DENY, EXIT), map(2)),
            new Interpreter(program(32, INLINED, new int[] {0x71, 0, 0, 0, 0}, EXIT), map(2)))) {
      assertThatThrownBy(() -> program.allows('c', 0, 2, Access.READ))
          .isInstanceOf(Undecidable.class);
    }
  }

  @Property(tries = 50, seed = "3")
  void rulesSayWhatTheMapHolds(@ForAll long seed) throws Undecidable {
    Random random = new Random(seed);
    int shift = 20 + random.nextInt(30);
    long[] keys = random.longs(6, 0, 16).map(n -> (194 + n / 4) << shift | n % 4).toArray();
    List<DeviceRule> rules = Decompiler.rules(program(shift, INLINED, DENY, EXIT), map(keys));

    for (long major = 193; major < 199; major++) {
      for (long minor = 0; minor < 6; minor++) {
        long key = major << shift | minor;
        assertThat(
                DeviceRule.deciding(rules, 'c', major, minor, Access.WRITE).orElseThrow().allow())
            .isEqualTo(LongStream.of(keys).noneMatch(denied -> denied == key));
      }
    }
  }
}
