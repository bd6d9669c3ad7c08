package gpuaudit.node.bpf;

import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A look into a hash map, which is where OAR keeps the devices that it denies.
 *
 * @param devices all those whose key the map has; null if keys can't be traced back to devices
 */
record MapLookup(boolean found, @Nullable List<Spread.Numbers> devices) {
  /**
   * Whether this call is one. A dump gives only the address of what is called, which differs from
   * kernel to kernel. But the verifier follows a lookup in a hash map, and no other call, with "if
   * r0 == 0 skip; r0 += offset of the value".
   */
  static boolean isAt(Instruction[] code, int at) {
    return at + 2 < code.length
        && code[at + 1].equals(new Instruction(Instruction.JUMP_IF_EQUAL, 0, 0, 1, 0))
        && code[at + 2].opcode() == Instruction.ADD_CONSTANT
        && code[at + 2].dst() == 0;
  }

  /** {@code keys} are the map's, each as eight bytes in hexadecimal. */
  static MapLookup of(List<String> keys, StackFrame.Slot key) throws Undecidable {
    if (!keys.stream()
        .allMatch(hex -> hex.length() == 16 && hex.chars().allMatch(HexFormat::isHexDigit))) {
      throw new Undecidable("the keys of its map are damaged");
    }
    List<Long> values =
        keys.stream().map(hex -> Long.reverseBytes(HexFormat.fromHexDigitsToLong(hex))).toList();
    Spread spread = Spread.of(key.source(), key.value(), key.spread());
    return new MapLookup(
        values.contains(key.value()),
        spread == null || !spread.tellsDevicesApart()
            ? null
            : values.stream().flatMap(value -> spread.deviceWith(value).stream()).toList());
  }
}
