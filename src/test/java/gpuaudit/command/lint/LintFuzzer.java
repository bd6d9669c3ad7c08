package gpuaudit.command.lint;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.command.Cli;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Any Slurm configuration is linted, and patched, without an internal error. */
public final class LintFuzzer {
  private static final List<String> FILES = List.of("slurm.conf", "cgroup.conf", "gres.conf");
  private static ConfDir conf;

  private LintFuzzer() {}

  public static void fuzzerInitialize() throws IOException {
    conf =
        new ConfDir(Files.createTempDirectory(Path.of(""), "lint"))
            .node("wren07", 2)
            .node("wren08", 3);
  }

  /** The files are parted by form feeds. */
  public static void fuzzerTestOneInput(byte[] bytes) throws IOException {
    String text = new String(bytes, ISO_8859_1);
    if (text.replaceAll("[\\\\\"]", "").contains("..")) {
      return; // an Include could name any file of this machine
    }
    String[] parts = text.split("\f", -1);
    for (int i = 0; i < FILES.size(); i++) {
      conf.write(FILES.get(i), i < parts.length ? parts[i] : "");
    }
    Cli.Result result = bytes.length % 2 == 0 ? conf.lint() : conf.lint("--patch");
    assertThat(result.out() + result.err()).doesNotContain("internal error: java");
  }
}
