package gpuaudit.host.live;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/** A private file that is only ever added to. */
public final class GrowingFile {
  private GrowingFile() {}

  /** If the disk has no room for all of the text, the file is left as it was. */
  public static void append(Path file, String text, boolean durable) throws IOException {
    try (FileChannel out =
        FileChannel.open(
            file,
            Set.of(StandardOpenOption.CREATE, StandardOpenOption.APPEND, LinkOption.NOFOLLOW_LINKS),
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))) {
      long before = out.size();
      try {
        for (ByteBuffer rest = ByteBuffer.wrap(text.getBytes(UTF_8)); rest.hasRemaining(); ) {
          out.write(rest);
        }
        if (durable) {
          out.force(false);
        }
      } catch (IOException e) {
        out.truncate(before);
        if (before == 0) {
          Files.delete(file);
        }
        throw e;
      }
    } catch (IOException e) {
      throw LocalFiles.failure(file, e);
    }
  }

  /** Its last bytes, up to this many, each as a char. */
  public static String end(Path file, int bytes) throws IOException {
    // Opening a pipe would wait for a writer.
    if (!Files.isRegularFile(file)) {
      throw new IOException(file + ": it is not a regular file");
    }
    try (FileChannel in = FileChannel.open(file)) {
      ByteBuffer end = ByteBuffer.allocate(bytes);
      in.read(end, Math.max(0, in.size() - bytes));
      return ISO_8859_1.decode(end.flip()).toString();
    }
  }

  /** 0 if it has gone. */
  public static long size(Path file) {
    return file.toFile().length();
  }

  /** Since the epoch. */
  public static long modifiedSeconds(Path file) {
    return file.toFile().lastModified() / 1000;
  }
}
