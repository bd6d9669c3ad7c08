package gpuaudit.node.bpf;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;

/** Makes device programs that the verifier accepts, in any register order and either width. */
public final class RandomProgram {
  public static final List<Integer> MAJORS = List.of(120, 121, 122, 300);
  public static final List<Integer> MINORS = List.of(0, 1, 2, 3, 255, 256, 70000);

  private static final List<Integer> COMPARISONS =
      List.of(0x5, 0x5, 0x5, 0x1, 0x2, 0x3, 0x6, 0x7, 0xa, 0xb, 0xc, 0xd);

  private final Random random;
  private final boolean withArithmetic;
  private final List<int[]> code = new ArrayList<>();
  private final int type;
  private final int access;
  private final int major;
  private final int minor;
  private final int scratch;
  private final int constant;

  /** With arithmetic on device numbers a program can still be run, but has no rules. */
  private RandomProgram(long seed, boolean withArithmetic) {
    this.random = new Random(seed);
    this.withArithmetic = withArithmetic;
    List<Integer> registers = new ArrayList<>(List.of(2, 3, 4, 5, 6, 7, 8, 9));
    Collections.shuffle(registers, random);
    type = registers.get(0);
    access = registers.get(1);
    major = registers.get(2);
    minor = registers.get(3);
    scratch = registers.get(4);
    constant = registers.get(5);
  }

  public static String hex(long seed, boolean withArithmetic) {
    return new RandomProgram(seed, withArithmetic).generate();
  }

  /** Each instruction is {opcode, dst, src, offset, immediate}. */
  public static String assemble(List<int[]> code) {
    ByteBuffer bytes = ByteBuffer.allocate(8 * code.size()).order(ByteOrder.LITTLE_ENDIAN);
    code.forEach(
        i ->
            bytes
                .put((byte) i[0])
                .put((byte) (i[2] << 4 | i[1]))
                .putShort((short) i[3])
                .putInt(i[4]));
    return HexFormat.of().formatHex(bytes.array());
  }

  private String generate() {
    List<Runnable> loads =
        new ArrayList<>(
            List.of(
                this::loadType,
                this::loadAccess,
                () -> emit(0x61, major, 1, 4, 0),
                this::loadMinor));
    Collections.shuffle(loads, random);
    loads.forEach(Runnable::run);
    for (int rules = random.nextInt(7); rules > 0; rules--) {
      rule();
    }
    answer();
    return assemble(code);
  }

  private void loadType() {
    boolean narrow = random.nextBoolean();
    emit(narrow ? 0x69 : 0x61, type, 1, 0, 0);
    if (!narrow) {
      alu(0x5, type, 0xffff);
    }
  }

  private void loadAccess() {
    boolean narrow = random.nextBoolean();
    emit(narrow ? 0x69 : 0x61, access, 1, narrow ? 2 : 0, 0);
    if (!narrow) {
      alu(0x7, access, 16);
    }
  }

  private void loadMinor() {
    emit(0x61, minor, 1, 8, 0);
    if (random.nextInt(3) == 0) { // by way of the stack, as unoptimised compilers do
      emit(0x7b, 10, minor, -8, 0);
      emit(0x79, minor, 10, -8, 0);
    }
  }

  /** Some tests, each of which skips to the next rule, and then an answer. */
  private void rule() {
    List<Runnable> tests =
        new ArrayList<>(
            List.of(
                () -> jump(0x5, type, random.nextInt(5) == 0 ? 1 : 2),
                this::testAccess,
                () -> testNumber(major, MAJORS),
                () -> testNumber(minor, MINORS)));
    Collections.shuffle(tests, random);
    int start = code.size();
    tests.subList(0, 1 + random.nextInt(4)).forEach(Runnable::run);
    answer();
    for (int at = start; at < code.size(); at++) {
      code.get(at)[3] = code.get(at)[3] == Short.MAX_VALUE ? code.size() - at - 1 : code.get(at)[3];
    }
  }

  private void testAccess() {
    int mask = 1 + random.nextInt(7);
    emit(0xb8 | width(), scratch, access, 0, 0);
    alu(0x5, scratch, mask);
    switch (random.nextInt(3)) {
      case 0 -> emit(0x58 | jumpWidth(), scratch, access, Short.MAX_VALUE, 0); // every bit must fit
      case 1 -> jump(0x1, scratch, 0); // any bit will do, as in old runtimes
      default -> jump(0x4, access, mask);
    }
  }

  private void testNumber(int register, List<Integer> near) {
    int value = near.get(random.nextInt(near.size()));
    int comparison = COMPARISONS.get(random.nextInt(COMPARISONS.size()));
    if (!withArithmetic) {
      jump(comparison, register, value);
      return;
    }
    emit(0xb8 | width(), scratch, register, 0, 0);
    for (int steps = 1 + random.nextInt(3); steps > 0; steps--) {
      int operation =
          List.of(0x0, 0x1, 0x2, 0x3, 0x4, 0x5, 0x6, 0x7, 0x8, 0x9, 0xa, 0xc)
              .get(random.nextInt(12));
      boolean shift = operation == 0x6 || operation == 0x7 || operation == 0xc;
      alu(
          operation,
          scratch,
          operation == 0x8
              ? 0
              : shift
                  ? random.nextInt(32)
                  : List.of(1, 2, 3, 121, 255, -1, -200).get(random.nextInt(7)));
    }
    jump(comparison, scratch, random.nextBoolean() ? value : random.nextInt(5) - 2);
  }

  private void jump(int comparison, int register, int value) {
    switch (random.nextInt(4)) {
      case 0 -> { // as the kernel blinds a constant
        int key = random.nextInt();
        emit(0xb7, constant, 0, 0, value ^ key);
        emit(0xa7, constant, 0, 0, key);
      }
      case 1 -> {
        emit(0x18, constant, 0, 0, value);
        emit(0, 0, 0, 0, value < 0 ? -1 : 0);
      }
      default -> {
        emit(comparison << 4 | jumpWidth(), register, 0, Short.MAX_VALUE, value);
        return;
      }
    }
    emit(comparison << 4 | 8 | jumpWidth(), register, constant, Short.MAX_VALUE, 0);
  }

  private void answer() {
    alu(0xb, 0, random.nextInt(2));
    emit(0x95, 0, 0, 0, 0);
  }

  private void alu(int operation, int register, int value) {
    emit(operation << 4 | width(), register, 0, 0, value);
  }

  private int width() {
    return random.nextBoolean() ? 4 : 7;
  }

  private int jumpWidth() {
    return random.nextBoolean() ? 5 : 6;
  }

  private void emit(int... instruction) {
    code.add(instruction);
  }
}
