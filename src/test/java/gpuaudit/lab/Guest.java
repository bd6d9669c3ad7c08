package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A QEMU guest, with its own kernel, sysctls and systemd. */
final class Guest extends Node {
  private final Path share;
  private final Process qemu;
  private final BufferedReader answers;

  /** Debian 13, with only cgroup v2. */
  Guest() throws IOException {
    this("guest", "cgroup_no_v1=all");
  }

  /** Linux 5.10, with only cgroup v1. */
  static Guest debian11() throws IOException {
    return new Guest(
        "guest-debian11",
        "systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1");
  }

  private Guest(String root, String kernelArguments) throws IOException {
    Lab.require(
        Lab.isRoot() && Files.exists(Lab.CACHE.resolve(root + ".done")),
        "./stress guest, as root, builds the guest");
    Lab.buildTools();
    // boot.sh makes hard links, so the directory must be on the cache's file system.
    share = Files.createTempDirectory(Lab.CACHE, "share");
    qemu =
        new ProcessBuilder("src/test/guest/boot.sh", share.toString(), root, kernelArguments)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    answers = qemu.inputReader();
    assertThat(answer(Duration.ofMinutes(10))).endsWith("ready");
  }

  /** The directory that the guest sees as /share. */
  Path share() {
    return share;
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
    FutureTask<String> line = new FutureTask<>(answers::readLine);
    new Thread(line).start();
    try {
      return String.valueOf(line.get(patience.toSeconds(), TimeUnit.SECONDS)).strip();
    } catch (ExecutionException | InterruptedException | TimeoutException late) {
      String console = Files.readString(share.resolve("console"), ISO_8859_1);
      close();
      throw new IOException(console, late);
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
    try {
      new ProcessBuilder("rm", "-rf", share.toString()).start().onExit().join();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
