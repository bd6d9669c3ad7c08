package gpuaudit.bpf;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;

/** One eight-byte BPF instruction, as a little-endian kernel dumps it. */
record Instruction(int opcode, int dst, int src, int offset, int immediate) {
  // The classes: the low three bits of the opcode.
  static final int LD = 0;
  static final int LDX = 1;
  static final int ST = 2;
  static final int STX = 3;
  static final int ALU32 = 4;
  static final int JMP = 5;
  static final int JMP32 = 6;
  static final int ALU64 = 7;

  static final int EXIT = 0x95;
  static final int GOTO = 0x05;
  static final int LOAD_WIDE = 0x18;

  /** The verifier's barrier against speculation. It changes no value. */
  static final int NO_SPECULATION = 0xc2;

  static Instruction[] parse(String hex) {
    ByteBuffer code = ByteBuffer.wrap(HexFormat.of().parseHex(hex)).order(ByteOrder.LITTLE_ENDIAN);
    Instruction[] program = new Instruction[code.remaining() / 8];
    for (int i = 0; i < program.length; i++) {
      int opcode = code.get() & 0xff;
      int registers = code.get() & 0xff;
      program[i] =
          new Instruction(opcode, registers & 15, registers >> 4, code.getShort(), code.getInt());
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
}
