package gpuaudit.command.accept;

import gpuaudit.command.options.Timeout;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of an acceptance test that {@code fleet} passes on. */
public final class CanaryOptions {
  @Option(
      names = "--quick",
      description = "Run one canary that needs no GPU. That proves a busy node in seconds.")
  boolean quick;

  @Option(
      names = "--launcher",
      paramLabel = "COMMAND",
      description =
          "Also run a canary through this wrapper, such as 'apptainer exec --nv image.sif'.")
  @Nullable String launcher;

  @Option(
      names = "--partition",
      paramLabel = "NAME",
      description = "By default, one that has the node.")
  @Nullable String partition;

  @Option(
      names = "--reservation",
      paramLabel = "NAME",
      description = "Run the canaries in this reservation.")
  @Nullable String reservation;

  @Option(
      names = "--wait",
      paramLabel = "SECONDS",
      converter = Timeout.Converter.class,
      description = "How long a canary may stay pending (default 90).")
  private Timeout.@Nullable Span wait;

  Duration patience() {
    return wait == null ? Duration.ofSeconds(90) : wait.duration();
  }

  /** Those that were given, as {@code accept} takes them. */
  public List<String> arguments() {
    return Stream.of(
            Stream.of("--quick").filter(flag -> quick),
            Stream.ofNullable(launcher).map(value -> "--launcher=" + value),
            Stream.ofNullable(partition).map(value -> "--partition=" + value),
            Stream.ofNullable(reservation).map(value -> "--reservation=" + value),
            Stream.ofNullable(wait)
                .map(span -> "--wait=" + Math.max(1, span.duration().toSeconds())))
        .flatMap(words -> words)
        .toList();
  }
}
