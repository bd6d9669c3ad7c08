package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.host.Deadline;
import gpuaudit.model.Report;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;

/** A QEMU guest with Debian 13: its own kernel and sysctls, systemd, and every v2 controller. */
final class Guest extends Node {
  private final Path share;
  private final Process qemu;
  private final BufferedReader answers;

  /** {@code share} is an empty directory on the file system of {@link Lab#CACHE}. */
  Guest(Path share) throws IOException {
    this.share = share;
    Lab.buildTools();
    qemu =
        new ProcessBuilder("src/test/guest/boot.sh", share.toString())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    answers = qemu.inputReader();
    assertThat(answer(Duration.ofMinutes(10))).endsWith("ready");
  }

  @Override
  public Run run(String script) {
    try {
      Instant start = Instant.now();
      Files.writeString(share.resolve("script"), script);
      qemu.getOutputStream().write('\n');
      qemu.getOutputStream().flush();
      int code = Integer.parseInt(answer(Duration.ofMinutes(45)));
      return new Run(
          code,
          Files.readString(share.resolve("out")),
          Files.readString(share.resolve("err")),
          Duration.between(start, Instant.now()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private String answer(Duration patience) throws IOException {
    try {
      return String.valueOf(Deadline.in(patience).call("the guest", answers::readLine)).strip();
    } catch (IOException late) {
      close();
      throw new IOException(Files.readString(share.resolve("console"), ISO_8859_1), late);
    }
  }

  /** An emulated processor is some twenty times slower. */
  @Override
  public Report scan(String... arguments) {
    return super.scan("--timeout 300", String.join(" ", arguments));
  }

  @Override
  public void close() {
    qemu.destroyForcibly().onExit().join();
  }
}
