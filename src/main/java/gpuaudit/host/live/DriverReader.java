package gpuaudit.host.live;

import gpuaudit.host.Deadline;
import gpuaudit.host.DriverFiles;
import gpuaudit.host.Excerpt;
import gpuaudit.model.snapshot.RawPath;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Has the probe program read a driver's files, so that a sick driver never holds the JVM. */
final class DriverReader implements DriverFiles {
  /** The time, past the deadline, in which a late reader is ended and its answer taken. */
  private static final Duration WIND_DOWN = Duration.ofSeconds(1);

  private final Future<Answers> answers;
  private final Deadline deadline;

  /**
   * What the reader said.
   *
   * @param failures why a file that exists has no text
   * @param unlisted why it is not even known which files exist
   */
  record Answers(
      Map<String, String> texts, Map<String, String> failures, @Nullable String unlisted) {
    Optional<String> of(Path file) throws IOException {
      String text = texts.get(file.toString());
      String failure = failures.getOrDefault(file.toString(), unlisted);
      if (text == null && failure != null) {
        throw new IOException(file + ": " + failure);
      }
      return Optional.ofNullable(text);
    }
  }

  DriverReader(Root root, List<String> patterns, Deadline deadline) {
    this.deadline = deadline;
    // It does not enter the node, which only root could.
    Wire wire = new Wire().line("root", RawPath.encode(root.dir().toString()));
    patterns.forEach(pattern -> wire.line("files", pattern));
    answers =
        deadline.start(
            () -> {
              Answers read = parse(wire.send(Root.OURS, "read", deadline), deadline.passed());
              read.texts().replaceAll(new LastAwake(root)::complete);
              return read;
            });
  }

  @Override
  public Optional<String> read(Path file, Excerpt excerpt) throws IOException {
    return deadline.plus(WIND_DOWN).await("reading the driver's files", answers).of(file);
  }

  static Answers parse(Wire.Response whole, boolean late) {
    Wire.Response answer = whole.upToFirstNot(DriverReader::isWellFormed);
    String silence =
        late
            ? "the driver did not answer in time"
            : Objects.requireNonNullElse(answer.failure(), "no answer");
    Map<String, String> texts = new HashMap<>();
    Map<String, String> failures = new HashMap<>();
    boolean listed = false;
    for (List<String> line : answer.lines()) {
      switch (line.get(0)) {
        case "listed" -> listed = true;
        case "file" -> failures.put(line.get(1), silence);
        case "text" ->
            texts.put(
                line.get(1),
                new String(HexFormat.of().parseHex(line.get(2)), StandardCharsets.UTF_8));
        case "asleep" -> texts.put(line.get(1), SUSPENDED);
        case "failed" ->
            failures.put(line.get(1), "the read failed with " + Wire.errno(line.get(2)));
        default ->
            failures.put(
                line.get(1),
                "process " + line.get(2) + " of an earlier run is still stuck reading it");
      }
    }
    return new Answers(texts, failures, listed ? null : silence);
  }

  private static boolean isWellFormed(List<String> line) {
    return switch (line.get(0)) {
      case "listed" -> line.size() == 1;
      case "file", "asleep" -> line.size() == 2;
      case "text" -> line.size() == 3 && Wire.isHex(line.get(2));
      case "failed", "stuck" -> line.size() == 3 && Wire.isNumber(line.get(2));
      default -> false;
    };
  }
}
