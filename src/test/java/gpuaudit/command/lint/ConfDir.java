package gpuaudit.command.lint;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import gpuaudit.Nodes;
import gpuaudit.Scanned;
import gpuaudit.command.Cli;
import gpuaudit.command.Main;
import gpuaudit.command.options.Terminal;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.finding.Status;
import gpuaudit.output.JsonReport;
import gpuaudit.output.Style;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** A sound Slurm configuration for wren[07-08] in a directory, and reports of its nodes. */
final class ConfDir {
  static final String NODES = "NodeName=wren[07-08] Gres=gpu:2";
  static final String FILES = "NodeName=wren[07-08] Name=gpu File=/dev/nvidia[0-1]";

  final Path dir;
  private final Path reports;

  ConfDir(Path top) throws IOException {
    dir = Files.createDirectory(top.resolve("conf"));
    reports = top.resolve("reports");
    write(
        "slurm.conf",
        "TaskPlugin=task/cgroup~GresTypes=gpu~" + NODES + "~PartitionName=main Nodes=ALL~");
    write("cgroup.conf", "ConstrainDevices=yes~");
    write("gres.conf", FILES + "~");
  }

  /** Each char is a byte, and "~" ends a line. */
  ConfDir write(String name, String text) throws IOException {
    Files.createDirectories(dir.resolve(name).getParent());
    Files.writeString(dir.resolve(name), text.replace('~', '\n'), ISO_8859_1);
    return this;
  }

  String read(String name) throws IOException {
    return Files.readString(dir.resolve(name), ISO_8859_1).replace('\n', '~');
  }

  ConfDir change(String name, String old, String replacement) throws IOException {
    assertThat(read(name)).contains(old);
    return write(name, read(name).replace(old, replacement));
  }

  /** A node with this many whole GPUs. */
  ConfDir node(String name, int gpus) throws IOException {
    return node(name, Nodes.inventory(0, IntStream.range(0, gpus).toArray()));
  }

  ConfDir node(String name, Inventory inventory) throws IOException {
    Files.createDirectories(reports);
    Files.writeString(report(name), JsonReport.render(Scanned.report(name, inventory, List.of())));
    return this;
  }

  Path report(String name) {
    return reports.resolve(name + ".json");
  }

  private List<String> command(String... more) {
    List<String> command = new ArrayList<>(List.of("lint", dir.toString()));
    command.addAll(Files.exists(reports) ? List.of("--inventory", reports.toString()) : List.of());
    command.addAll(List.of(more));
    return command;
  }

  Cli.Result lint(String... more) {
    return Cli.run(command(more).toArray(String[]::new));
  }

  JsonNode json() throws IOException {
    Cli.Result result = lint("--format", "json");
    JsonNode json = new ObjectMapper().readTree(result.out());
    assertThat(result.code())
        .as(result.err())
        .isEqualTo(Status.valueOf(json.path("status").asText()).exitCode());
    return json;
  }

  /** Each as "cause hosts location". */
  List<String> findings() throws IOException {
    List<String> findings = new ArrayList<>();
    for (JsonNode each : json().path("findings")) {
      findings.add(
          each.path("cause").asText()
              + " "
              + each.path("hosts").asText()
              + " "
              + each.path("location").asText().replace(dir + "/", ""));
    }
    return findings;
  }

  /**
   * Applies the diff with the real patch, which must need no fuzz, and expects nothing to be left.
   */
  void patch() throws IOException, InterruptedException {
    ByteArrayOutputStream diff = new ByteArrayOutputStream();
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    assertThat(Main.run(command("--patch"), new Terminal(nowhere, nowhere, diff, Style.PLAIN)))
        .isEqualTo(1);
    Process patch =
        new ProcessBuilder("patch", "-p1", "--batch", "--fuzz=0")
            .directory(dir.toFile())
            .redirectErrorStream(true)
            .start();
    try (OutputStream in = patch.getOutputStream()) {
      diff.writeTo(in);
    }
    String said = new String(patch.getInputStream().readAllBytes(), UTF_8);
    assertThat(patch.waitFor()).as(said + diff.toString(ISO_8859_1)).isZero();
    assertThat(said).doesNotContain("offset");
    assertThat(findings()).as(diff.toString(ISO_8859_1)).isEmpty();
  }
}
