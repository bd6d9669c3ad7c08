package gpuaudit.scheduler.kubernetes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Just enough of Protocol Buffers for messages that hold only text and other messages. */
final class Protobuf {
  private static final int VARINT = 0;
  private static final int LENGTH_DELIMITED = 2;

  private Protobuf() {}

  /**
   * Each value of a field, up to the first damage. Here and in {@link #field} a character stands
   * for a byte.
   */
  static List<String> values(String message, int number) {
    List<String> values = new ArrayList<>();
    ByteBuffer rest = ByteBuffer.wrap(message.getBytes(ISO_8859_1));
    while (rest.hasRemaining()) {
      long tag = varint(rest);
      long size = varint(rest);
      if (tag >= 0 && size >= 0 && (tag & 7) == VARINT) {
        continue;
      }
      if (tag < 0 || size < 0 || size > rest.remaining() || (tag & 7) != LENGTH_DELIMITED) {
        break;
      }
      int end = rest.position() + (int) size;
      if (tag >> 3 == number) {
        values.add(message.substring(rest.position(), end));
      }
      rest.position(end);
    }
    return values;
  }

  /** A field that is not repeated. The last value counts, and the default is empty. */
  static String value(String message, int number) {
    return values(message, number).stream().reduce("", (earlier, later) -> later);
  }

  /** Encodes a field whose number is below 16. */
  static String field(int number, String value) {
    StringBuilder encoded = new StringBuilder().append((char) (number << 3 | LENGTH_DELIMITED));
    int size = value.length();
    for (; size > 0x7f; size >>= 7) {
      encoded.append((char) ((size & 0x7f) | 0x80));
    }
    return encoded.append((char) size).append(value).toString();
  }

  /** Negative if it is cut short or too long. */
  private static long varint(ByteBuffer rest) {
    long value = 0;
    for (int shift = 0; shift < 63 && rest.hasRemaining(); shift += 7) {
      byte next = rest.get();
      value |= (long) (next & 0x7f) << shift;
      if (next >= 0) {
        return value;
      }
    }
    return -1;
  }
}
