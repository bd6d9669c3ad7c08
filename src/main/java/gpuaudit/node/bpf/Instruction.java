package gpuaudit.node.bpf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

/** One eight-byte BPF instruction, as a little-endian kernel dumps it. */
record Instruction(int opcode, int dst, int src, int offset, int immediate) {
  // The classes: the low three bits of the opcode.

  static final int LDX = 1;
  static final int ST = 2;
  static final int STX = 3;
  static final int ALU32 = 4;
  static final int JMP = 5;
  static final int JMP32 = 6;
  static final int ALU64 = 7;

  static final int EXIT = 0x95;
  static final int GOTO = 0x05;
  static final int JUMP_IF_DIFFERENT = 0x55;
  static final int JUMP_IF_EQUAL = 0x15;
  static final int ADD_CONSTANT = 0x07;
  static final int CALL = 0x85;
  static final int LOAD_WIDE = 0x18;

  // What a wide load loads, by its source field: else a constant.

  static final int MAP = 1;
  static final int MAP_VALUE = 2;

  /** The verifier's barrier against speculation. It changes no value. */
  static final int NO_SPECULATION = 0xc2;

  static Instruction[] parse(String hex) {
    byte[] digits = hex.getBytes(ISO_8859_1);
    Instruction[] program = new Instruction[digits.length / 16];
    for (int i = 0; i < program.length; i++) {
      long word = 0;
      for (int at = 16 * i; at < 16 * i + 16; at++) {
        word = (word << 4) | ((digits[at] & 15) + 9 * (digits[at] >> 6));
      }
      word = Long.reverseBytes(word);
      program[i] =
          new Instruction(
              (int) word & 0xff,
              (int) (word >> 8) & 15,
              (int) (word >> 12) & 15,
              (short) (word >> 16),
              (int) (word >> 32));
    }
    return program;
  }

  int kind() {
    return opcode & 7;
  }

  /** Which arithmetic or which comparison. */
  int operation() {
    return opcode >> 4;
  }

  boolean usesRegister() {
    return (opcode & 8) != 0;
  }

  /** Whether a load or store is a plain one, neither atomic nor sign-extending. */
  boolean isPlainMemory() {
    return (opcode & 0xe0) == 0x60;
  }

  /** The bytes that a load or store moves. */
  int size() {
    return switch (opcode & 0x18) {
      case 0x00 -> 4;
      case 0x08 -> 2;
      case 0x10 -> 1;
      default -> 8;
    };
  }

  /** The constant of a wide load, whose upper half is in the next instruction. */
  long wide(Instruction next) {
    return (immediate & 0xffffffffL) | ((long) next.immediate << 32);
  }

  boolean isNullTest() {
    return (opcode == JUMP_IF_EQUAL || opcode == JUMP_IF_DIFFERENT) && immediate == 0;
  }
}
