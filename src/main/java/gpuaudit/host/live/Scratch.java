package gpuaudit.host.live;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/** A directory under /run/gpu-audit that one user may write to, for as long as we need it. */
public final class Scratch {
  private static final int SIZE_LIMIT = 1 << 20;

  private final Path dir;

  private Scratch(Path dir) {
    this.dir = dir;
  }

  /** Not in /tmp, which a job may have a private copy of. */
  public static Scratch create(String purpose, long uid) throws IOException {
    Path dir =
        Path.of(
            "/run/gpu-audit",
            purpose + "-" + Long.toHexString(ThreadLocalRandom.current().nextLong()));
    RunDirectory.prepare(dir.resolve("any"));
    Files.setAttribute(dir, "unix:uid", (int) uid, LinkOption.NOFOLLOW_LINKS);
    return new Scratch(dir);
  }

  public Path file(String name) {
    return dir.resolve(name);
  }

  /** Empty if it is not there yet. A link is not followed: root must not read for the user. */
  public static String read(Path file) {
    if (!Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
      return "";
    }
    try (InputStream in = Files.newInputStream(file, LinkOption.NOFOLLOW_LINKS)) {
      return new String(in.readNBytes(SIZE_LIMIT), StandardCharsets.UTF_8);
    } catch (IOException e) {
      return "";
    }
  }

  /** One level only: the user owns the directory, and root must not be led anywhere else. */
  public void remove() {
    File[] files = dir.toFile().listFiles();
    for (File file : files == null ? new File[0] : files) {
      file.delete();
    }
    dir.toFile().delete();
  }
}
