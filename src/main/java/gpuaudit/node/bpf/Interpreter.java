package gpuaudit.node.bpf;

import gpuaudit.model.evidence.Access;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs a device program on one request, as the kernel would.
 *
 * <p>It also follows where each value came from. That tells {@link Decompiler} how far the major
 * and the minor can rise before the program might take another path.
 */
public final class Interpreter {
  private static final int MAX_STEPS = 100_000;

  /** Enough for a GPU's few majors. A sweep over every major must not fill the memory. */
  private static final int MOST_OPENINGS = 32;

  /** r0 to r10, and those above, in which the kernel builds constants when it blinds a program. */
  private static final int REGISTERS = 16;

  private final Instruction[] code;
  private final long[] values = new long[REGISTERS];
  private final Provenance[] sources = new Provenance[REGISTERS];
  private final @Nullable Spread[] spreads = new Spread[REGISTERS];
  private final StackFrame stack = new StackFrame();
  private final Map<String, List<String>> maps;

  /** By major, access and type. */
  private final Map<Long, MinorTests> openings = new HashMap<>();

  /** In each register, the bits that depend on the access that was asked for. */
  private final long[] accessBits = new long[REGISTERS];

  private boolean accessMattered = true;
  private boolean allowed;
  private boolean calledUnknown;
  private long typeAndAccess;
  private long major;
  private long minor;

  private @Nullable MinorTests opening;
  private int exit;
  private long nextMajor;
  private long nextMinor;
  private boolean mixed;
  private long steps;

  /** Takes the code in hexadecimal, and the keys of its hash maps by map id. For one thread. */
  public Interpreter(String hex, @Nullable Map<String, List<String>> maps) {
    code = Instruction.parse(hex);
    this.maps = maps == null ? Map.of() : maps;
  }

  /** Whether the program allows this access to a character ('c') or block ('b') device. */
  public boolean allows(char type, long deviceMajor, long deviceMinor, Access access)
      throws Undecidable {
    int typeBits = type == 'b' ? 1 : 2;
    // Slurm's programs never look at the access, so one run answers for all four.
    if (!accessMattered
        && (typeAndAccess & 0xffff) == typeBits
        && major == deviceMajor
        && minor == deviceMinor) {
      return allowed;
    }
    accessMattered = true; // until the run has ended
    boolean decidedByAccess = false;
    typeAndAccess = ((long) access.bits() << 16) | typeBits;
    major = deviceMajor;
    minor = deviceMinor;
    nextMajor = Long.MAX_VALUE;
    nextMinor = Long.MAX_VALUE;
    calledUnknown = false;
    stack.clear();
    Arrays.fill(sources, Provenance.UNSET);
    Arrays.fill(accessBits, 0);
    set(1, 0, Provenance.CONTEXT);
    set(10, 0, Provenance.STACK);

    long lastStep = steps + MAX_STEPS;
    opening = null;
    for (int at = 0; at >= 0 && at < code.length && steps++ < lastStep; ) {
      Instruction next = code[at];
      if (opening == null && (next.kind() == Instruction.JMP || next.kind() == Instruction.JMP32)) {
        at = skipOpeningTests(at);
        continue;
      }
      if (next.opcode() == Instruction.EXIT) {
        exit = at;
        mixed |= number(0) != Provenance.PLAIN;
        allowed = (values[0] & 1) != 0;
        // A helper can turn a program's yes into a no, but not its no into a yes.
        if (allowed && calledUnknown) {
          throw new Undecidable("it calls a function that is not modelled");
        }
        accessMattered = decidedByAccess || accessBits[0] != 0;
        return allowed;
      }
      decidedByAccess |= followAccess(next);
      at += 1 + step(next, at);
    }
    throw new Undecidable(
        code.length == 0 ? "its code can't be read" : "it does not reach an exit");
  }

  /**
   * Passes over the tests that the first jump of a run leads through. No branch has come before, so
   * they are the same for every minor, and are walked only once.
   */
  private int skipOpeningTests(int from) {
    Long request = (major << 32) | typeAndAccess;
    MinorTests tests = openings.get(request);
    if (tests == null) {
      if (openings.size() == MOST_OPENINGS) {
        openings.clear();
      }
      tests = new MinorTests();
      tests.finish(walkTests(from, tests), nextMajor);
      openings.put(request, tests);
    }
    nextMajor = tests.nextMajor();
    opening = tests;
    steps += tests.count() / 8; // about what the two searches cost
    return tests.landingOf(minor);
  }

  /**
   * Follows forward jumps that are taken if a register differs from a constant, as a minor would
   * that equals none. Returns the first instruction that is something else.
   */
  private int walkTests(int from, MinorTests tests) {
    int at = from;
    for (; at < code.length; steps++) {
      Instruction now = code[at];
      int register = now.dst();
      Provenance source = sources[register];
      if (now.opcode() != Instruction.JUMP_IF_DIFFERENT
          || now.offset() < 0
          || accessBits[register] != 0
          || (source != Provenance.MINOR
              && source != Provenance.MAJOR
              && source != Provenance.PLAIN)) {
        break;
      }
      if (source == Provenance.MINOR) {
        tests.add(now.immediate(), at);
      } else if (source == Provenance.MAJOR) {
        noteBoundary(source, now.immediate());
      }
      at +=
          source != Provenance.MINOR && now.immediate() == values[register] ? 1 : 1 + now.offset();
    }
    return at;
  }

  /** The instruction at which the last run ended. */
  public int exit() {
    return exit;
  }

  /** The lowest higher major for which the last run could have gone differently. */
  long nextMajor() {
    return nextMajor;
  }

  long nextMinor() {
    return opening == null ? nextMinor : Math.min(nextMinor, opening.nextAfter(minor));
  }

  /** Whether any run so far rested on arithmetic with a device number, which no range describes. */
  boolean mixedNumbers() {
    return mixed;
  }

  /** The instructions executed in all runs so far. */
  long steps() {
    return steps;
  }

  /**
   * Updates {@link #accessBits}, erring towards "depends". Says whether the access may now matter.
   */
  private boolean followAccess(Instruction now) {
    long operand = now.usesRegister() ? accessBits[now.src()] : 0;
    long own = accessBits[now.dst()];
    switch (now.kind()) {
      case Instruction.JMP, Instruction.JMP32 -> {
        return (own | operand) != 0;
      }
      case Instruction.ALU32, Instruction.ALU64 -> {
        boolean masks = now.operation() == Arithmetic.AND && !now.usesRegister();
        accessBits[now.dst()] =
            now.operation() == Arithmetic.MOVE
                ? operand
                : masks ? own & now.immediate() : (own | operand) == 0 ? 0 : -1;
        return false;
      }
      case Instruction.LDX -> {
        boolean byAddress = accessBits[now.src()] != 0;
        boolean firstField = sources[now.src()] == Provenance.CONTEXT && now.offset() < 4;
        accessBits[now.dst()] = !firstField ? 0 : now.offset() == 0 ? 0xffff0000L : -1;
        return byAddress;
      }
      default -> { // not followed through the stack
        return (own | accessBits[now.src()]) != 0;
      }
    }
  }

  /** Executes one instruction, and returns how many to skip. */
  private int step(Instruction now, int at) throws Undecidable {
    switch (now.kind()) {
      case Instruction.JMP, Instruction.JMP32 -> {
        if (now.opcode() == Instruction.CALL) {
          return call(now, at);
        }
        return now.opcode() == Instruction.GOTO || jumps(now) ? now.offset() : 0;
      }
      case Instruction.ALU32, Instruction.ALU64 -> compute(now, at);
      case Instruction.LDX -> load(now, at);
      case Instruction.ST, Instruction.STX -> store(now, at);
      default -> {
        if (now.opcode() != Instruction.LOAD_WIDE
            || now.src() > Instruction.MAP_VALUE
            || at + 1 == code.length) {
          throw unknown(at);
        }
        set(
            now.dst(),
            now.wide(code[at + 1]),
            now.src() == Instruction.MAP
                ? Provenance.MAP
                : now.src() == Instruction.MAP_VALUE ? Provenance.ENTRY : Provenance.PLAIN);
        return 1;
      }
    }
    return 0;
  }

  /** Calls a helper, and returns how many instructions to skip. */
  private int call(Instruction now, int at) throws Undecidable {
    // Other functions of the program, and a tail call with the context, could do anything.
    if (now.src() != 0 || sources[1] == Provenance.CONTEXT) {
      throw unknown(at);
    }
    List<String> keys = sources[1] == Provenance.MAP ? maps.get(String.valueOf(values[1])) : null;
    StackFrame.Slot key = sources[2] == Provenance.STACK ? stack.load(values[2], 8) : null;
    Arrays.fill(sources, 0, 6, Provenance.UNSET);
    if (keys == null || key == null || !MapLookup.isAt(code, at)) {
      calledUnknown = true;
      stack.clear();
      return 0;
    }
    MapLookup lookup = MapLookup.of(keys, key);
    set(0, 0, lookup.found() ? Provenance.ENTRY : Provenance.PLAIN);
    mixed |= lookup.devices() == null;
    for (Spread.Numbers device :
        Objects.requireNonNullElse(lookup.devices(), List.<Spread.Numbers>of())) {
      noteBoundary(Provenance.MAJOR, device.major());
      if (device.major() == major) {
        noteBoundary(Provenance.MINOR, device.minor());
      }
    }
    return 2;
  }

  private boolean jumps(Instruction now) throws Undecidable {
    if (sources[now.dst()] == Provenance.ENTRY && now.isNullTest()) {
      return now.opcode() == Instruction.JUMP_IF_DIFFERENT;
    }
    boolean wide = now.kind() == Instruction.JMP;
    long right = now.usesRegister() ? values[now.src()] : now.immediate();
    boolean taken = Arithmetic.holds(now.operation(), wide, values[now.dst()], right);
    Provenance a = number(now.dst());
    Provenance b = now.usesRegister() ? number(now.src()) : Provenance.PLAIN;
    if (a != Provenance.PLAIN || b != Provenance.PLAIN) {
      Provenance field = a == Provenance.PLAIN ? b : b == Provenance.PLAIN ? a : Provenance.MIXED;
      long constant = a == Provenance.PLAIN ? values[now.dst()] : right;
      noteBoundary(
          now.operation() == Arithmetic.BITS_SET ? Provenance.MIXED : field,
          wide ? constant : (int) constant);
    }
    return taken;
  }

  /** A comparison with a constant can change its answer only at the constant and just past it. */
  private void noteBoundary(Provenance field, long constant) {
    long current = field == Provenance.MAJOR ? major : minor;
    long boundary =
        constant > current ? constant : constant == current ? constant + 1 : Long.MAX_VALUE;
    if (field == Provenance.MAJOR) {
      nextMajor = Math.min(nextMajor, boundary);
    } else if (field == Provenance.MINOR) {
      nextMinor = Math.min(nextMinor, boundary);
    } else {
      mixed = true;
    }
  }

  private void compute(Instruction now, int at) throws Undecidable {
    if (now.offset() != 0) { // signed division and sign-extending moves
      throw unknown(at);
    }
    boolean wide = now.kind() == Instruction.ALU64;
    long right = now.usesRegister() ? values[now.src()] : now.immediate();
    Provenance from = now.usesRegister() ? sources[now.src()] : Provenance.PLAIN;
    Provenance to = sources[now.dst()];
    Provenance result;
    if (now.operation() == Arithmetic.MOVE) {
      result = wide || !now.usesRegister() ? from : number(now.src());
    } else if (now.operation() == Arithmetic.XOR && now.usesRegister() && now.src() == now.dst()) {
      result = Provenance.PLAIN; // blinded code clears a register by XOR with itself
    } else if (wide
        && now.operation() == Arithmetic.ADD
        && from == Provenance.PLAIN
        && to == Provenance.STACK) {
      result = to;
    } else {
      from = now.usesRegister() ? number(now.src()) : from;
      result =
          number(now.dst()) == Provenance.PLAIN && from == Provenance.PLAIN
              ? Provenance.PLAIN
              : Provenance.MIXED;
    }
    Spread spread =
        result != Provenance.MIXED
            ? null
            : Spread.apply(
                now.operation(),
                wide,
                now.operation() == Arithmetic.MOVE ? spreadOf(now.src()) : spreadOf(now.dst()),
                Spread.of(from, right, spreads[now.src()]));
    set(now.dst(), Arithmetic.apply(now.operation(), wide, values[now.dst()], right), result);
    spreads[now.dst()] = spread;
  }

  private @Nullable Spread spreadOf(int register) {
    return Spread.of(sources[register], values[register], spreads[register]);
  }

  private void load(Instruction now, int at) throws Undecidable {
    long address = values[now.src()] + now.offset();
    StackFrame.Slot slot =
        sources[now.src()] == Provenance.STACK
            ? stack.load(address, now.size())
            : sources[now.src()] == Provenance.CONTEXT
                ? StackFrame.contextField(address, now.size(), typeAndAccess, major, minor)
                : null;
    if (!now.isPlainMemory() || slot == null) {
      throw unknown(at);
    }
    set(now.dst(), slot.value(), slot.source());
    spreads[now.dst()] = slot.spread();
  }

  private void store(Instruction now, int at) throws Undecidable {
    if (now.opcode() == Instruction.NO_SPECULATION) {
      return;
    }
    if (!now.isPlainMemory() || sources[now.dst()] != Provenance.STACK) {
      throw unknown(at);
    }

    boolean constant = now.kind() == Instruction.ST;
    Provenance source =
        constant ? Provenance.PLAIN : now.size() == 8 ? sources[now.src()] : number(now.src());
    stack.store(
        values[now.dst()] + now.offset(),
        now.size(),
        constant ? now.immediate() : values[now.src()],
        source,
        spreads[now.src()]);
  }

  /** The source of a register that must hold a number, not an address. */
  private Provenance number(int register) throws Undecidable {
    Provenance source = sources[register];
    if (!source.isNumber()) {
      throw new Undecidable("it computes with r" + register + ", which holds no number");
    }
    return source;
  }

  private void set(int register, long value, Provenance source) {
    values[register] = value;
    sources[register] = source;
  }

  private Undecidable unknown(int at) {
    return new Undecidable(
        "instruction %s (opcode 0x%s) is not modelled"
            .formatted(at, Integer.toHexString(code[at].opcode())));
  }
}
