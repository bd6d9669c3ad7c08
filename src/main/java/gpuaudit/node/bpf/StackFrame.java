package gpuaudit.node.bpf;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a program can load: its stack, and the request that it is asked about. */
final class StackFrame {
  /** A stored value. {@code spread} is set only for a mixed one. */
  record Slot(int size, long value, Provenance source, @Nullable Spread spread) {}

  private final Map<Long, Slot> stack = new HashMap<>();

  void clear() {
    stack.clear();
  }

  /** Null unless just such a value was stored there. */
  @Nullable Slot load(long address, int size) {
    Slot slot = stack.get(address);
    return slot != null && slot.size() == size ? slot : null;
  }

  void store(long address, int size, long value, Provenance source, @Nullable Spread spread) {
    stack
        .entrySet()
        .removeIf(
            old -> old.getKey() < address + size && address < old.getKey() + old.getValue().size());
    stack.put(
        address, size == 8 ? new Slot(8, value, source, spread) : narrowed(size, value, source));
  }

  /** The context is three 32-bit fields: type and access, major, minor. */
  static @Nullable Slot contextField(
      long address, int size, long typeAndAccess, long major, long minor) {
    if (address < 0 || address >= 12 || size > 4 || address % size != 0) {
      return null;
    }
    long field = address < 4 ? typeAndAccess : address < 8 ? major : minor;
    Provenance source =
        address < 4 ? Provenance.PLAIN : address < 8 ? Provenance.MAJOR : Provenance.MINOR;
    return narrowed(size, field >> (8 * (address % 4)), source);
  }

  private static Slot narrowed(int size, long value, Provenance source) {
    return new Slot(
        size,
        value & ((1L << (8 * size)) - 1),
        size < 4 && source != Provenance.PLAIN ? Provenance.MIXED : source,
        null);
  }
}
