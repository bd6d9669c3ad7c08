package gpuaudit.node.bpf;

/** BPF's arithmetic and comparisons, in their 32- and 64-bit forms. */
final class Arithmetic {
  static final int ADD = 0x0;
  static final int OR = 0x4;
  static final int AND = 0x5;
  static final int SHIFT_LEFT = 0x6;
  static final int SHIFT_RIGHT = 0x7;
  static final int XOR = 0xa;
  static final int MOVE = 0xb;
  static final int BITS_SET = 0x4;

  private static final long LOW = 0xffffffffL;

  private Arithmetic() {}

  static long apply(int operation, boolean wide, long left, long right) throws Undecidable {
    long a = wide ? left : left & LOW;
    long b = wide ? right : right & LOW;
    int shift = (int) b & (wide ? 63 : 31);
    long result =
        switch (operation) {
          case ADD -> a + b;
          case 0x1 -> a - b;
          case 0x2 -> a * b;
          case 0x3 -> b == 0 ? 0 : Long.divideUnsigned(a, b);
          case OR -> a | b;
          case AND -> a & b;
          case SHIFT_LEFT -> a << shift;
          case SHIFT_RIGHT -> a >>> shift;
          case 0x8 -> -a;
          case 0x9 -> b == 0 ? a : Long.remainderUnsigned(a, b);
          case XOR -> a ^ b;
          case MOVE -> b;
          case 0xc -> (wide ? a : (int) a) >> shift;
          default -> throw new Undecidable("it uses arithmetic that is not modelled");
        };
    return wide ? result : result & LOW;
  }

  static boolean holds(int comparison, boolean wide, long left, long right) throws Undecidable {
    // Sign extension keeps both the signed and the unsigned order of 32-bit values.
    long a = wide ? left : (int) left;
    long b = wide ? right : (int) right;
    return switch (comparison) {
      case 0x1 -> a == b;
      case 0x2 -> Long.compareUnsigned(a, b) > 0;
      case 0x3 -> Long.compareUnsigned(a, b) >= 0;
      case BITS_SET -> (a & b) != 0;
      case 0x5 -> a != b;
      case 0x6 -> a > b;
      case 0x7 -> a >= b;
      case 0xa -> Long.compareUnsigned(a, b) < 0;
      case 0xb -> Long.compareUnsigned(a, b) <= 0;
      case 0xc -> a < b;
      case 0xd -> a <= b;
      default ->
          throw new Undecidable("it calls a function, or jumps in a way that is not modelled");
    };
  }
}
