package gpuaudit.command.saved;

import gpuaudit.host.Stat;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.model.report.Report;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads saved reports, one at a time. Their findings decide, whatever status they claim. */
public final class SavedReports {
  public static final String FIX =
      "If you may not read the file, use sudo, or set report-group in the node's config."
          + " Otherwise fetch it again, or read it with the release that wrote it.";

  private SavedReports() {}

  /** Makes something of a file's bytes. */
  public interface Parser<T> {
    T parse(byte[] json) throws IOException;
  }

  public static Report read(Path file) throws IOException {
    return Recheck.of(read(file, JsonReport::parse));
  }

  /** An error names the file. */
  public static <T> T read(Path file, Parser<T> parser) throws IOException {
    byte[] json;
    try {
      json = LocalFiles.bytes(file, JsonReport.SIZE_LIMIT);
    } catch (OutOfMemoryError e) { // one file must not cost the reports beside it
      throw LocalFiles.failure(file, new IOException(JsonReport.TOO_LARGE, e));
    }
    try {
      return parser.parse(json);
    } catch (IOException e) {
      throw LocalFiles.failure(file, e);
    }
  }

  /** The files themselves, and the *.json directly in the directories. */
  public static List<Path> files(List<Path> named) throws IOException {
    List<Path> files = new ArrayList<>();
    for (Path path : named) {
      files.addAll(
          isDirectory(path)
              ? LocalFiles.list(path).stream()
                  .filter(
                      file ->
                          Format.ofFile(String.valueOf(file.getFileName()))
                              .equals(Optional.of(Format.JSON)))
                  .toList()
              : List.of(path));
    }
    return files.stream().distinct().toList();
  }

  public static boolean isDirectory(Path path) {
    return LocalFiles.stat(path).filter(Stat::isDirectory).isPresent();
  }

  /** The name without .json, which `fleet --keep` makes the node's. */
  public static String stem(Path file) {
    return String.valueOf(file.getFileName()).replaceFirst("(?i)\\.json$", "");
  }
}
