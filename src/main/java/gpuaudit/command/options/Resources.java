package gpuaudit.command.options;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;

/** The texts that come in the jar. */
public final class Resources {
  private Resources() {}

  public static String text(String name) throws IOException {
    try (InputStream file = Objects.requireNonNull(Resources.class.getResourceAsStream(name))) {
      return new String(file.readAllBytes(), UTF_8);
    }
  }
}
