package gpuaudit.command;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.bundle.BundleFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A bundle comes from another site. Whatever is wrong with it is said in one line. */
class BadBundlesTest {
  private static final Path FIXTURE = Path.of("src/test/fixtures/slurm-v2-constrain-devices-off");
  private static final String FIRST = "first.jsonl";
  private static final String MANIFEST = "manifest.json";
  private static final String BROKEN_ZIP = "no zip file, or is damaged or cut short";

  /** Where an entry's unpacked size is, in its record in a zip file's index. */
  private static final int SIZE_FIELD = 24;

  @TempDir Path dir;

  /** Spoils a copy of the fixture, and says what to replay. */
  private interface Damage {
    Path apply(Path copy) throws Exception;
  }

  static Stream<Arguments> damage() {
    return Stream.of(
        bad("a missing file", copy -> copy.resolve("none.zip"), "No such file or directory"),
        bad("a FIFO", copy -> fifo(copy.resolve("pipe.zip")), "not a regular file"),
        bad("a file of text", copy -> copy.resolve(MANIFEST), BROKEN_ZIP),
        bad("an empty file", zipped(bytes -> new byte[0]), BROKEN_ZIP),
        bad("a truncated zip", zipped(bytes -> Arrays.copyOf(bytes, bytes.length / 2)), BROKEN_ZIP),
        bad(
            "a flipped byte",
            zipped(
                bytes -> {
                  bytes[500] ^= 1;
                  return bytes;
                }),
            BROKEN_ZIP),
        bad("an entry that claims less", zipped(bytes -> claiming(bytes, 100)), BROKEN_ZIP),
        bad("an entry that claims more", zipped(bytes -> claiming(bytes, 1 << 20)), BROKEN_ZIP),
        bad(
            "an entry that claims 4 GB",
            zipped(bytes -> claiming(bytes, -2)),
            "larger than the limit"),
        bad("a zip bomb", BadBundlesTest::bomb, "larger than the limit of 128 MiB"),
        bad(
            "a line of countless objects",
            edit(
                FIRST,
                "\\A",
                "{\"ask\":\"later\",\"of\":\"\",\"is\":[" + "{},".repeat(600_000) + "{}]}\n"),
            "line 1 of " + FIRST),
        bad(
            "a line nested without end",
            edit(FIRST, "\\A", "[".repeat(100_000)),
            "line 1 of " + FIRST),
        bad(
            "a newer format",
            edit(MANIFEST, "\"format\" *: *1", "\"format\": 2"),
            "format 2, and this release"),
        bad(
            "a format that never was",
            edit(MANIFEST, "\"format\" *: *1", "\"format\": 0"),
            "not a gpu-audit bundle"),
        bad("another program's manifest", edit(MANIFEST, "(?s).+", "[]"), "not a gpu-audit bundle"),
        bad(
            "a truncated manifest",
            edit(MANIFEST, "(?s)\"settings\".*", ""),
            MANIFEST + " can't be read"),
        bad(
            "a manifest without a field",
            edit(MANIFEST, "\"settings\"", "\"other\""),
            "\"settings\" is missing"),
        bad("no manifest", without(MANIFEST), "it has no " + MANIFEST),
        bad("no second pass", without("second.jsonl"), "it has no second.jsonl"),
        bad("a damaged line", edit(FIRST, "\n\\{", "\n{{"), "line 2 of " + FIRST),
        bad("a line without an answer", edit(FIRST, "\"is\"", "\"was\""), "line 1 of " + FIRST),
        bad(
            "a missing text field",
            edit(FIRST, "\"nonce\"", "\"other\""),
            " of " + FIRST + ": \"nonce\" is missing"),
        bad("a missing number", edit(FIRST, "\"realUid\"", "\"other\""), " of " + FIRST),
        bad(
            "no auditor",
            edit(FIRST, "\"ask\":\"auditor\"", "\"ask\":\"other\""),
            "no answer to \"auditor\""),
        bad("a clock that is none", edit(FIRST, "\"time\":\"", "\"time\":\"x"), "it is damaged"),
        bad(
            "a time zone that is none",
            edit(FIRST, "\"zone\":\"", "\"zone\":\"x"),
            "it is damaged"),
        bad("a link in a directory", BadBundlesTest::linked, FIRST + " is not a regular file"),
        bad(
            "a FIFO in a directory",
            copy -> fifo(without(FIRST).apply(copy).resolve(FIRST)).getParent(),
            FIRST + " is not a regular file"));
  }

  private static Arguments bad(String name, Damage damage, String cause) {
    return Arguments.of(Named.of(name, damage), cause);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("damage")
  void isRefusedByNameAndCause(Damage damage, String cause) throws Exception {
    Path bundle = damage.apply(copy());

    assertRefused(Cli.run("scan", "--replay", bundle.toString()), bundle, cause);
  }

  @ParameterizedTest
  @ValueSource(strings = {"who", "devices", "explain 1"})
  void theOtherCommandsRefuseItToo(String command) throws Exception {
    Path bundle = without(MANIFEST).apply(copy());

    assertRefused(
        Cli.run((command + " --replay=" + bundle).split(" ", command.contains(" ") ? 3 : 2)),
        bundle,
        "it has no " + MANIFEST);
  }

  @Test
  void anUnspoiltZipAndAnswersOfALaterReleaseAreRead() throws Exception {
    Path copy = edit(FIRST, "\\A", "{\"ask\":\"later\",\"of\":\"\",\"is\":[]}\n\n").apply(copy());

    assertThat(Cli.run("scan", "--replay", zipped(bytes -> bytes).apply(copy).toString()).code())
        .isEqualTo(2);
  }

  private static void assertRefused(Cli.Result result, Path bundle, String cause) {
    assertThat(result.code()).as(result.err()).isEqualTo(3);
    assertThat(result.out()).isEmpty();
    assertThat(result.err())
        .hasLineCount(1)
        .contains(bundle + ": ", cause)
        .doesNotContain("Exception");
  }

  private Path copy() throws IOException {
    for (String name : List.of(MANIFEST, FIRST, "second.jsonl")) {
      Files.copy(FIXTURE.resolve(name), dir.resolve(name));
    }
    return dir;
  }

  private static Damage edit(String name, String pattern, String replacement) {
    return copy -> {
      Path file = copy.resolve(name);
      return Files.writeString(file, Files.readString(file).replaceFirst(pattern, replacement))
          .getParent();
    };
  }

  private static Damage without(String name) {
    return copy -> {
      Files.delete(copy.resolve(name));
      return copy;
    };
  }

  private static Damage zipped(UnaryOperator<byte[]> change) {
    return copy -> {
      Path zip = copy.resolve("node.zip");
      BundleFile.write(zip, BundleFile.read(copy));
      return Files.write(zip, change.apply(Files.readAllBytes(zip)));
    };
  }

  private static byte[] claiming(byte[] zip, int size) {
    int index = new String(zip, ISO_8859_1).indexOf("PK\1\2");
    return ByteBuffer.wrap(zip)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putInt(index + SIZE_FIELD, size)
        .array();
  }

  private static Path bomb(Path copy) throws IOException {
    Path file = copy.resolve("bomb.zip");
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
      zip.setLevel(1);
      zip.putNextEntry(new ZipEntry(FIRST));
      byte[] mebibyte = new byte[1 << 20];
      for (int i = 0; i < 129; i++) {
        zip.write(mebibyte);
      }
    }
    return file;
  }

  private static Path linked(Path copy) throws IOException {
    Path moved = Files.move(copy.resolve(FIRST), copy.resolve("elsewhere"));
    return Files.createSymbolicLink(copy.resolve(FIRST), moved).getParent();
  }

  private static Path fifo(Path file) throws IOException, InterruptedException {
    assertThat(new ProcessBuilder("mkfifo", file.toString()).start().waitFor()).isZero();
    return file;
  }
}
