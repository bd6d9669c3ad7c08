package gpuaudit.model.snapshot;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.function.IntPredicate;

/**
 * A job may name a cgroup with any bytes, and Java's strings can't hold them all. So cgroup paths
 * are kept percent-encoded, which is also what the probe reads and what is safe to print.
 */
public final class RawPath {
  private RawPath() {}

  /** Encodes text in which each character stands for one byte. */
  public static String encodeBytes(String bytes) {
    for (byte each : bytes.getBytes(ISO_8859_1)) {
      if (!isPlain(each)) {
        return encode(bytes, RawPath::isPlain);
      }
    }
    return bytes;
  }

  private static boolean isPlain(int c) {
    return c >= ' ' && c < 127 && c != '%';
  }

  public static String encode(String text) {
    return encodeBytes(new String(text.getBytes(UTF_8), ISO_8859_1));
  }

  private static String encode(String bytes, IntPredicate plain) {
    StringBuilder encoded = new StringBuilder(bytes.length());
    for (int i = 0; i < bytes.length(); i++) {
      char c = bytes.charAt(i);
      if (plain.test(c)) {
        encoded.append(c);
      } else {
        encoded.append('%').append(HexFormat.of().withUpperCase().toHexDigits((byte) c));
      }
    }
    return encoded.toString();
  }

  /** The file at an encoded absolute path. A file URI is the one way to give Java raw bytes. */
  public static Path toPath(String encoded) {
    if (encoded.indexOf('%') < 0) {
      return Path.of(encoded);
    }
    String uri =
        "file://" + encode(encoded, c -> c == '/' || c == '%' || Character.isLetterOrDigit(c));
    try {
      return Path.of(URI.create(uri));
    } catch (IllegalArgumentException e) {
      throw new InvalidPathException(encoded, String.valueOf(e.getMessage()));
    }
  }
}
