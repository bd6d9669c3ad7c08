package gpuaudit.command.lint;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.difflib.DiffUtils;
import com.github.difflib.UnifiedDiffUtils;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.model.evidence.Edit;
import gpuaudit.scheduler.slurm.lint.ConfPatch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * The edits of a configuration as a diff for {@code patch -p1} in its directory. A diff must have
 * the files' very bytes, whatever their encoding, so here each char stands for one byte.
 */
public final class Patch {
  private static final String BYTE_ORDER_MARK = asBytes("\uFEFF");

  private Patch() {}

  /** {@code conf} is the slurm.conf. {@code complaints} hears of each edit that is left out. */
  public static byte[] of(Path conf, List<Edit> edits, Consumer<String> complaints)
      throws IOException {
    Path dir = real(conf.toAbsolutePath().resolveSibling("."));
    Map<Path, List<Edit>> byFile =
        edits.stream()
            .distinct()
            .collect(
                Collectors.groupingBy(
                    edit -> real(Path.of(edit.file())), TreeMap::new, Collectors.toList()));
    // Half a fix can take a node out of service, so it is all or nothing.
    List<String> obstacles = new ArrayList<>();
    StringBuilder diff = new StringBuilder();
    for (Map.Entry<Path, List<Edit>> each : byFile.entrySet()) {
      Path file = each.getKey();
      boolean exists = LocalFiles.stat(file).isPresent();
      String text =
          exists ? new String(LocalFiles.bytes(file, LocalFiles.TEXT_LIMIT), ISO_8859_1) : "";
      if (!file.startsWith(dir)) {
        obstacles.add(file + " is outside " + dir);
      } else if (text.indexOf('\0') >= 0) {
        obstacles.add(file + " is in UTF-16, and must be saved as UTF-8 first");
      } else {
        List<String> lines = ConfPatch.lines(text);
        String name = asBytes(dir.relativize(file).toString());
        diff.append(diff(name, exists, lines, changed(lines, each.getValue())));
      }
    }
    obstacles.forEach(obstacle -> complaints.accept("there is no patch, because " + obstacle));
    return obstacles.isEmpty() ? diff.toString().getBytes(ISO_8859_1) : new byte[0];
  }

  /** patch refuses to write through a symbolic link. */
  private static Path real(Path file) {
    Path absolute = file.toAbsolutePath();
    return LocalFiles.realPath(absolute)
        .or(
            () ->
                LocalFiles.realPath(absolute.resolveSibling("."))
                    .map(dir -> dir.resolve(absolute.getFileName())))
        .orElse(absolute);
  }

  private static List<String> changed(List<String> lines, List<Edit> edits) {
    String mark =
        !lines.isEmpty() && lines.get(0).startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
    List<String> plain = ConfPatch.lines(String.join("", lines).substring(mark.length()));
    return ConfPatch.lines(
        mark + ConfPatch.applied(plain, edits.stream().map(Patch::asBytes).toList()));
  }

  /** Each line has its own end, if it has any. */
  private static String diff(String name, boolean exists, List<String> old, List<String> now) {
    // Without the tab, patch takes a space for the end of the name.
    String end = name.contains(" ") ? "\t\n" : "\n";
    if (!exists) {
      // The library would start the hunk at line 1, which patch takes for a file that must be
      // there.
      return "--- /dev/null\n+++ b/%s%s@@ -0,0 +1,%s @@\n+%s"
          .formatted(name, end, now.size(), String.join("+", now));
    }
    return UnifiedDiffUtils.generateUnifiedDiff(
            "a/" + name + end, "b/" + name + end, old, DiffUtils.diff(old, now), 3)
        .stream()
        .map(
            line ->
                line.endsWith("\n")
                    ? line
                    : line + (line.startsWith("@@") ? "\n" : "\n\\ No newline at end of file\n"))
        .collect(Collectors.joining());
  }

  private static Edit asBytes(Edit edit) {
    return new Edit(
        edit.action(),
        edit.file(),
        edit.line(),
        asBytes(edit.text()),
        edit.onController(),
        asBytes(edit.hosts()),
        asBytes(edit.serves()));
  }

  private static String asBytes(String text) {
    return new String(text.getBytes(UTF_8), ISO_8859_1);
  }
}
