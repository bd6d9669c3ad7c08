package gpuaudit.model.evidence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpuaudit.node.bpf.Decompiler;
import gpuaudit.node.bpf.Disassembler;
import gpuaudit.node.bpf.Interpreter;
import gpuaudit.node.bpf.RandomProgram;
import gpuaudit.node.bpf.Undecidable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class ProgramTest {
  private static final int[] EXIT = {0x95, 0, 0, 0, 0};
  private static final int[] ALLOW = {0xb7, 0, 0, 0, 1};

  private static String hex(int[]... code) {
    return RandomProgram.assemble(List.of(code));
  }

  @Test
  void whatIsNotModelledIsUnknown() {
    int[] helperCall = {0x85, 0, 0, 0, 15};
    int[] loop = {0x05, 0, 0, -1, 0};
    int[] mapAddress = {0x18, 2, 1, 0, 3};
    int[] pastTheContext = {0x61, 2, 1, 12, 0};
    for (String code :
        List.of(
            hex(helperCall, ALLOW, EXIT),
            hex(loop),
            hex(mapAddress, new int[5], new int[] {0x61, 0, 2, 0, 0}, EXIT),
            hex(pastTheContext, ALLOW, EXIT),
            hex(ALLOW),
            hex(EXIT),
            "")) {
      assertThatThrownBy(() -> new Interpreter(code, null).allows('c', 195, 0, Access.READ))
          .as(code)
          .isInstanceOf(Undecidable.class);
    }
  }

  @Test
  void aComparisonOfOrderBecomesARangeAlsoWhenBlinded() throws Undecidable {
    String code =
        hex(
            new int[] {0x61, 2, 1, 8, 0}, // r2 = minor
            new int[] {0xaf, 0, 0, 0, 0}, // r0 ^= r0
            new int[] {0xb7, 11, 0, 0, 3 ^ 0x5a5a},
            new int[] {0xa7, 11, 0, 0, 0x5a5a}, // r11 = 3
            new int[] {0x2d, 2, 11, 1, 0}, // if r2 > r11 skip
            ALLOW,
            EXIT);
    assertThat(Decompiler.rules(code, null))
        .map(DeviceRule::toString)
        .containsExactly("allow a *:0-3 rwm", "deny a *:* rwm");
  }

  @Test
  void arithmeticOnAMinorCanBeRunButHasNoRules() throws Undecidable {
    String oddMinors = hex(new int[] {0x61, 0, 1, 8, 0}, new int[] {0x57, 0, 0, 0, 1}, EXIT);
    assertThat(new Interpreter(oddMinors, null).allows('c', 195, 3, Access.READ)).isTrue();
    assertThat(new Interpreter(oddMinors, null).allows('c', 195, 2, Access.READ)).isFalse();
    assertThatThrownBy(() -> Decompiler.rules(oddMinors, null)).hasMessageContaining("arithmetic");
  }

  @Property(tries = 300, seed = "1")
  void rulesSayWhatTheProgramDoes(@ForAll long seed) throws Undecidable {
    String code = RandomProgram.hex(seed, false);
    List<DeviceRule> rules = Decompiler.rules(code, null);
    Random random = new Random(seed);
    for (int i = 0; i < 200; i++) {
      char type = random.nextBoolean() ? 'c' : 'b';
      int major =
          RandomProgram.MAJORS.get(random.nextInt(RandomProgram.MAJORS.size()))
              + random.nextInt(3)
              - 1;
      int minor =
          RandomProgram.MINORS.get(random.nextInt(RandomProgram.MINORS.size())) + random.nextInt(2);
      Access way = Access.values()[random.nextInt(4)];
      assertThat(DeviceRule.deciding(rules, type, major, minor, way).orElseThrow().allow())
          .isEqualTo(new Interpreter(code, null).allows(type, major, minor, way));
    }
  }

  /**
   * The shape of Slurm's programs: one rule after another, each for a type, a major and a minor.
   * The expected answer comes from the list that the program was made of.
   */
  @Property(tries = 100, seed = "3")
  void theFirstMatchingRuleDecidesInWhateverOrderDevicesAreAsked(@ForAll long seed)
      throws Undecidable {
    record Rule(int type, int major, int minor, boolean allow) {
      boolean matches(int askedType, int askedMajor, int askedMinor) {
        return type == askedType && major == askedMajor && (minor < 0 || minor == askedMinor);
      }
    }
    Random random = new Random(seed);
    List<Rule> written = new ArrayList<>();
    List<int[]> code = new ArrayList<>();
    code.add(new int[] {0x69, 2, 1, 0, 0}); // r2 = type
    code.add(new int[] {0x61, 4, 1, 4, 0}); // r4 = major
    code.add(new int[] {0x61, 5, 1, 8, 0}); // r5 = minor
    for (int left = random.nextInt(60); left > 0; left--) {
      Rule rule =
          new Rule(
              1 + random.nextInt(2),
              random.nextInt(6),
              random.nextInt(13) - 1,
              random.nextBoolean());
      written.add(rule);
      int minorTests = rule.minor() < 0 ? 0 : 1;
      code.add(new int[] {0x55, 2, 0, 3 + minorTests, rule.type()});
      code.add(new int[] {0x55, 4, 0, 2 + minorTests, rule.major()});
      code.addAll(Collections.nCopies(minorTests, new int[] {0x55, 5, 0, 2, rule.minor()}));
      code.addAll(List.of(new int[] {0xb7, 0, 0, 0, rule.allow() ? 1 : 0}, EXIT));
    }
    code.addAll(List.of(ALLOW, EXIT));

    Interpreter reused = new Interpreter(RandomProgram.assemble(code), null);
    List<DeviceRule> rules = Decompiler.rules(RandomProgram.assemble(code), null);
    for (int i = 0; i < 300; i++) {
      int type = 1 + random.nextInt(2);
      int major = random.nextInt(7);
      int minor = random.nextInt(13);
      char letter = type == 1 ? 'b' : 'c';
      Access way = Access.values()[random.nextInt(4)];
      boolean expected =
          written.stream()
              .filter(rule -> rule.matches(type, major, minor))
              .findFirst()
              .map(Rule::allow)
              .orElse(true);
      assertThat(reused.allows(letter, major, minor, way)).isEqualTo(expected);
      assertThat(DeviceRule.deciding(rules, letter, major, minor, way).orElseThrow().allow())
          .isEqualTo(expected);
    }
  }

  @Property(tries = 500, seed = "2")
  void anyBytesGiveRulesOrAReason(@ForAll @Size(max = 64) byte[] bytes) {
    String code = HexFormat.of().formatHex(bytes);
    assertThat(Disassembler.lines(code)).hasSizeLessThanOrEqualTo(bytes.length / 8);
    try {
      assertThat(Decompiler.rules(code, null)).isNotEmpty();
    } catch (Undecidable e) {
      assertThat(e).message().isNotBlank();
    }
  }
}
