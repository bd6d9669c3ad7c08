package gpuaudit.node.bpf;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Prints a device program in the verifier's notation, with absolute jump targets. */
public final class Disassembler {
  private static final List<String> ARITHMETIC =
      List.of("+=", "-=", "*=", "/=", "|=", "&=", "<<=", ">>=", "= -", "%=", "^=", "=", "s>>=");
  private static final List<String> COMPARISONS =
      List.of("", "==", ">", ">=", "&", "!=", "s>", "s>=", "", "", "<", "<=", "s<", "s<=");
  private static final List<String> CONTEXT = List.of("access << 16 | type", "major", "minor");

  private Disassembler() {}

  public static List<String> lines(String hex) {
    Instruction[] code = Instruction.parse(hex);
    List<String> lines = new ArrayList<>();
    for (int at = 0; at < code.length; at += code[at].opcode() == Instruction.LOAD_WIDE ? 2 : 1) {
      lines.add(String.format(Locale.ROOT, "%4d: %s", at, text(code, at)));
    }
    return lines;
  }

  private static String text(Instruction[] code, int at) {
    Instruction now = code[at];
    String prefix = now.kind() == Instruction.ALU32 || now.kind() == Instruction.JMP32 ? "w" : "r";
    String dst = prefix + now.dst();
    String operand = now.usesRegister() ? prefix + now.src() : String.valueOf(now.immediate());
    String target = "goto " + (at + 1 + now.offset());
    String other = "(opcode 0x" + Integer.toHexString(now.opcode()) + ")";
    return switch (now.kind()) {
      case Instruction.ALU32, Instruction.ALU64 -> {
        String operator = operator(ARITHMETIC, now);
        yield operator.isEmpty() || now.offset() != 0
            ? other
            : dst + " " + operator + (operator.endsWith("-") ? dst : " " + operand);
      }
      case Instruction.JMP, Instruction.JMP32 -> {
        String operator = operator(COMPARISONS, now);
        String plain =
            switch (now.opcode()) {
              case Instruction.EXIT -> "exit";
              case Instruction.GOTO -> target;
              case Instruction.CALL -> "call " + now.immediate();
              default -> other;
            };
        yield operator.isEmpty()
            ? plain
            : "if " + dst + " " + operator + " " + operand + " " + target;
      }
      case Instruction.LDX ->
          now.isPlainMemory() ? dst + " = " + memory(now, now.src()) + fieldName(now) : other;
      case Instruction.ST ->
          now.isPlainMemory() ? memory(now, now.dst()) + " = " + now.immediate() : other;
      case Instruction.STX ->
          now.isPlainMemory() ? memory(now, now.dst()) + " = r" + now.src() : other;
      default ->
          now.opcode() == Instruction.LOAD_WIDE
                  && now.src() <= Instruction.MAP_VALUE
                  && at + 1 < code.length
              ? dst + " = " + loaded(now, code[at + 1])
              : other;
    };
  }

  private static String loaded(Instruction now, Instruction next) {
    String map = "map[id:" + now.immediate() + "]";
    return switch (now.src()) {
      case Instruction.MAP -> map;
      case Instruction.MAP_VALUE -> map + "[0]+" + next.immediate();
      default -> String.valueOf(now.wide(next));
    };
  }

  private static String operator(List<String> table, Instruction now) {
    return now.operation() < table.size() ? table.get(now.operation()) : "";
  }

  private static String memory(Instruction now, int base) {
    return "*(u%s *)(r%s%s%s)"
        .formatted(8 * now.size(), base, now.offset() < 0 ? " " : " +", now.offset());
  }

  /** The context arrives in r1, and every generator loads from it there. */
  private static String fieldName(Instruction now) {
    boolean field = now.src() == 1 && now.size() == 4 && now.offset() >= 0 && now.offset() < 12;
    return field ? "    ; " + CONTEXT.get(now.offset() / 4) : "";
  }
}
