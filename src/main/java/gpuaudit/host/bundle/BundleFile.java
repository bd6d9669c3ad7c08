package gpuaudit.host.bundle;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.LocalFiles;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** A bundle on disk: a zip file, or the directory into which one was unpacked. */
public final class BundleFile {
  /** Unpacked, in all. A node with 100,000 processes needs about half. */
  private static final int SIZE_LIMIT = 128 << 20;

  private static final List<String> NAMES = List.of(Bundle.MANIFEST, Bundle.FIRST, Bundle.SECOND);

  private BundleFile() {}

  /** It names users and jobs, so only its owner can read it. */
  public static void write(Path file, Bundle bundle) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    long size = 0;
    try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
      for (Map.Entry<String, String> entry : bundle.files(UnaryOperator.identity()).entrySet()) {
        size += entry.getValue().length();
        zip.putNextEntry(new ZipEntry(entry.getKey()));
        zip.write(entry.getValue().getBytes(UTF_8));
      }
    }
    if (size > SIZE_LIMIT) {
      throw LocalFiles.failure(file, tooLarge());
    }
    AtomicFile.writePrivate(file, bytes.toByteArray());
  }

  public static Bundle read(Path file) throws IOException {
    try {
      BasicFileAttributes kind = Files.readAttributes(file, BasicFileAttributes.class);
      if (kind.isOther()) {
        throw new IOException("not a regular file");
      }
      if (kind.isRegularFile() && kind.size() > SIZE_LIMIT) {
        throw tooLarge();
      }
      return Bundle.parse(kind.isDirectory() ? readDirectory(file) : readZip(file));
    } catch (ZipException | EOFException | IllegalArgumentException e) {
      throw new IOException(file + ": it is no zip file, or is damaged or cut short", e);
    } catch (IOException e) {
      throw LocalFiles.failure(file, e);
    }
  }

  private static Map<String, String> readZip(Path file) throws IOException {
    Map<String, String> files = new HashMap<>();
    try (ZipFile zip = new ZipFile(file.toFile())) {
      long room = SIZE_LIMIT;
      for (String name : NAMES) {
        ZipEntry entry = zip.getEntry(name);
        if (entry == null) {
          continue;
        }
        room -= entry.getSize();
        if (room < 0 || entry.getSize() < 0) {
          throw tooLarge();
        }
        // ZipFile checks neither the size that an entry claims nor its checksum.
        try (CheckedInputStream in =
            new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
          byte[] content = in.readNBytes((int) entry.getSize());
          if (content.length < entry.getSize()
              || in.read() >= 0
              || in.getChecksum().getValue() != entry.getCrc()) {
            throw new ZipException(name);
          }
          files.put(name, new String(content, UTF_8));
        }
      }
    }
    return files;
  }

  /** A symbolic link could lead out of the bundle, and a pipe could block for ever. */
  private static Map<String, String> readDirectory(Path dir) throws IOException {
    Map<String, String> files = new HashMap<>();
    long room = SIZE_LIMIT;
    for (String name : NAMES) {
      Path file = dir.resolve(name);
      if (Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
        room -= Files.size(file);
        if (room < 0) {
          throw tooLarge();
        }
        files.put(name, new String(LocalFiles.bytes(file, SIZE_LIMIT), UTF_8));
      } else if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
        throw new IOException("its " + name + " is not a regular file");
      }
    }
    return files;
  }

  private static IOException tooLarge() {
    return new IOException(
        "it is larger than the limit of " + (SIZE_LIMIT >> 20) + " MiB, unpacked");
  }
}
