package gpuaudit.node.bpf;

import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A value that a program has packed together from the bits of the device's numbers, by shifts,
 * masks and ORs. It is the OR of {@code always} and of a column for each bit that is set in the
 * numbers. So a key in a map can be traced back to the device that it stands for.
 */
final class Spread {
  private static final int MINOR_BITS = 20;
  private static final int BITS = MINOR_BITS + 12;
  private static final Spread MINOR = field(0, MINOR_BITS);
  private static final Spread MAJOR = field(MINOR_BITS, BITS);

  /** A device's numbers. */
  record Numbers(long major, long minor) {}

  private final long always;
  private final long[] columns;

  private Spread(long always, long[] columns) {
    this.always = always;
    this.columns = columns;
  }

  private static Spread field(int from, int to) {
    long[] columns = new long[BITS];
    for (int bit = from; bit < to; bit++) {
      columns[bit] = 1L << (bit - from);
    }
    return new Spread(0, columns);
  }

  /** {@code mixed} is what is known of a mixed value. */
  static @Nullable Spread of(Provenance source, long value, @Nullable Spread mixed) {
    return switch (source) {
      case PLAIN -> new Spread(value, new long[BITS]);
      case MAJOR -> MAJOR;
      case MINOR -> MINOR;
      case MIXED -> mixed;
      default -> null;
    };
  }

  /** Null if the result is no such packing. */
  static @Nullable Spread apply(
      int operation, boolean wide, @Nullable Spread left, @Nullable Spread right)
      throws Undecidable {
    if (left == null || right == null) {
      return null;
    }
    if (operation == Arithmetic.AND && left.isConstant() && !right.isConstant()) {
      return apply(operation, wide, right, left);
    }
    boolean merges = operation == Arithmetic.OR || operation == Arithmetic.MOVE;
    boolean moves =
        operation == Arithmetic.AND
            || operation == Arithmetic.SHIFT_LEFT
            || operation == Arithmetic.SHIFT_RIGHT;
    if (!merges && !(moves && right.isConstant())) {
      return null;
    }
    long[] columns = new long[BITS];
    for (int bit = 0; bit < BITS; bit++) {
      columns[bit] =
          Arithmetic.apply(
              operation, wide, left.columns[bit], merges ? right.columns[bit] : right.always);
    }
    return new Spread(Arithmetic.apply(operation, wide, left.always, right.always), columns);
  }

  private boolean isConstant() {
    return Arrays.stream(columns).allMatch(column -> column == 0);
  }

  /** Whether each bit has a place of its own, so that no two devices get the same value. */
  boolean tellsDevicesApart() {
    long taken = always;
    for (long column : columns) {
      if (column == 0 || (column & taken) != 0) {
        return false;
      }
      taken |= column;
    }
    return true;
  }

  /** The device that gets this value, given that {@link #tellsDevicesApart}. */
  Optional<Numbers> deviceWith(long value) {
    long numbers = 0;
    long rebuilt = always;
    for (int bit = 0; bit < BITS; bit++) {
      if ((value & columns[bit]) != 0) {
        numbers |= 1L << bit;
        rebuilt |= columns[bit];
      }
    }
    return rebuilt == value
        ? Optional.of(new Numbers(numbers >> MINOR_BITS, numbers & ((1 << MINOR_BITS) - 1)))
        : Optional.empty();
  }
}
