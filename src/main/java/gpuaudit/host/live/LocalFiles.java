package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.Stat;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.text.Errors;
import gpuaudit.text.Io;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Reads this machine's files. An error's message names the file and the cause, ready to show. */
public final class LocalFiles {
  /** For configuration and kernel files, the largest of which are a few hundred kilobytes. */
  public static final int TEXT_LIMIT = 16 << 20;

  private LocalFiles() {}

  /** Reads a regular file. A pipe or a device could block for ever, and is refused. */
  public static byte[] bytes(Path file, int limit) throws IOException {
    try {
      if (!Files.readAttributes(file, BasicFileAttributes.class).isRegularFile()) {
        throw new IOException("not a regular file");
      }
    } catch (IOException e) {
      throw failure(file, e);
    }
    return bytesOfRegular(file, limit);
  }

  private static byte[] bytesOfRegular(Path file, int limit) throws IOException {
    byte[] content;
    try (InputStream in = Files.newInputStream(file)) {
      content = readAtMost(in, limit + 1);
    } catch (IOException e) {
      throw failure(file, e);
    }
    if (content.length > limit) {
      throw new IOException(file + ": larger than the limit of " + (limit >> 10) + " KiB");
    }
    return content;
  }

  /** Most files hold one word, and the library would clear 8 KiB for each. */
  private static byte[] readAtMost(InputStream in, int most) throws IOException {
    byte[] start = new byte[Math.min(256, most)];
    int length = in.readNBytes(start, 0, start.length);
    byte[] rest = length < start.length ? new byte[0] : in.readNBytes(most - length);
    byte[] whole = Arrays.copyOf(start, length + rest.length);
    System.arraycopy(rest, 0, whole, length, rest.length);
    return whole;
  }

  /** Reads text as editors save it: a byte-order mark picks UTF-16, and is dropped. */
  public static String text(Path file) throws IOException {
    return decode(bytes(file, TEXT_LIMIT));
  }

  /** For a file that has just been seen to be a regular one. A scan reads hundreds. */
  static String textOfRegular(Path file) throws IOException {
    return decode(bytesOfRegular(file, TEXT_LIMIT));
  }

  private static String decode(byte[] content) {
    boolean wide =
        content.length > 1 && (content[0] & 0xfe) == 0xfe && (content[0] ^ content[1]) == 1;
    String text = new String(content, wide ? StandardCharsets.UTF_16 : UTF_8);
    return text.startsWith("\uFEFF") ? text.substring(1) : text;
  }

  /** A kernel file's text without the final newline, or nothing if it can't be read. */
  public static Optional<String> value(Path file) {
    try {
      // Many are missing, and an exception for each would be slow.
      return Files.isRegularFile(file)
          ? Optional.of(textOfRegular(file).strip())
          : Optional.empty();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** A directory's entries, sorted. A missing directory has none. */
  public static List<Path> list(Path dir) throws IOException {
    List<Path> entries = new ArrayList<>();
    try (DirectoryStream<Path> stream = Files.newDirectoryStream(dir)) {
      stream.forEach(entries::add);
    } catch (NoSuchFileException | NotDirectoryException e) {
      return List.of();
    } catch (IOException e) {
      throw failure(dir, e);
    } catch (DirectoryIteratorException e) {
      throw failure(dir, e.getCause());
    }
    Collections.sort(entries);
    return entries;
  }

  public static void makeDirectory(Path dir) throws IOException {
    try {
      Files.createDirectories(dir);
    } catch (IOException e) {
      throw failure(dir, e);
    }
  }

  public static void remove(Path file) throws IOException {
    try {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      throw failure(file, e);
    }
  }

  /** Sets a file's time to now. False if that failed. */
  public static boolean touch(Path file) {
    return file.toFile().setLastModified(System.currentTimeMillis());
  }

  /**
   * Nothing on any failure, as from {@link #linkTarget} and {@link #realPath}. What a verdict rests
   * on is asked of a {@link LiveHost}, which tells a failure from absence.
   */
  public static Optional<Stat> stat(Path file, LinkOption... options) {
    return Io.ifPossible(() -> Optional.of(attributes(file, options)));
  }

  static Stat attributes(Path file, LinkOption... options) throws IOException {
    Map<String, Object> all =
        Files.readAttributes(
            file, "unix:mode,uid,gid,dev,ino,rdev,lastModifiedTime,ctime", options);
    int mode = (int) number(all, "mode");
    Stat.Type type =
        switch (mode & 0170000) {
          case 0020000 -> Stat.Type.CHARACTER_DEVICE;
          case 0040000 -> Stat.Type.DIRECTORY;
          case 0120000 -> Stat.Type.LINK;
          default -> Stat.Type.OTHER;
        };
    return new Stat(
        type,
        new FileMode(
            mode & 0777, number(all, "uid") & 0xffffffffL, number(all, "gid") & 0xffffffffL),
        (mode & 01000) != 0,
        major(number(all, "dev")) + ":" + minor(number(all, "dev")),
        number(all, "ino"),
        major(number(all, "rdev")),
        minor(number(all, "rdev")),
        micros(all, "lastModifiedTime"),
        micros(all, "ctime"));
  }

  private static long number(Map<String, Object> attributes, String name) {
    return ((Number) Objects.requireNonNull(attributes.get(name))).longValue();
  }

  private static long micros(Map<String, Object> attributes, String name) {
    return ((FileTime) Objects.requireNonNull(attributes.get(name))).to(TimeUnit.MICROSECONDS);
  }

  private static int major(long device) {
    return (int) ((device >> 8) & 0xfff);
  }

  private static int minor(long device) {
    return (int) ((device & 0xff) | ((device >> 12) & 0xfff00));
  }

  public static Optional<Path> linkTarget(Path link) {
    return Io.ifPossible(() -> Optional.of(Files.readSymbolicLink(link)));
  }

  public static Optional<Path> realPath(Path file) {
    return Io.ifPossible(() -> Optional.of(file.toRealPath()));
  }

  /** Says why in the shell's words. Java's own messages are often just the path. */
  public static IOException failure(Path file, @Nullable IOException e) {
    String why;
    if (e instanceof NoSuchFileException) {
      why = "No such file or directory";
    } else if (e instanceof AccessDeniedException) {
      why = "Permission denied";
    } else if (e instanceof FileAlreadyExistsException) {
      why = "File exists";
    } else if (e instanceof FileSystemException system && system.getReason() != null) {
      why = system.getReason();
    } else {
      why = e == null ? "I/O error" : Errors.reason(e);
    }
    return new IOException(file + ": " + why, e);
  }
}
