package gpuaudit.node.gpu;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Trust;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds and starts nvidia-smi, on the host or in the driver's container. */
public final class SmiProgram {
  private static final Pattern PENDING_SIGNALS =
      Pattern.compile("(?m)^SigPnd:\\s*(\\p{XDigit}{16})$");
  private static final long SIGKILL = 1 << 8;

  /** With this, chroot and the loader say that a program could not be started. */
  static final int NOT_STARTED = 125;

  private SmiProgram() {}

  /** Tries each way to run it until one starts. {@code query} completes the command. */
  public static Command.Result run(
      Host host, ProcessTable processes, UnaryOperator<Command> query, Deadline deadline)
      throws IOException {
    if (anEarlierOneIsStuck(host, processes)) {
      throw new IOException("an earlier nvidia-smi is stuck in the driver");
    }
    for (Command way : waysToRun(host)) {
      Command.Result result = host.run(query.apply(way), deadline);
      if (result.exitCode() < NOT_STARTED) {
        return result;
      }
    }
    throw new IOException("nvidia-smi is not installed, or does not start");
  }

  /** A card's id, whose domain has eight digits, as the kernel writes it. */
  public static String address(String id) {
    return id.toLowerCase(Locale.ROOT).replaceFirst("^0+(?=\\p{XDigit}{4,}:)", "");
  }

  /** A driver container's program needs that container's library, and only root can chroot. */
  static List<Command> waysToRun(Host host) throws IOException {
    Optional<Path> own = host.find("nvidia-smi", List.of());
    if (own.isPresent()) {
      return List.of(Command.of(own.get(), List.of(), Map.of()));
    }
    Path root = Path.of(Nvidia.DRIVER_CONTAINER);
    Path program = host.find("nvidia-smi", List.of(root.resolve("usr/bin"))).orElse(null);
    if (program == null) {
      return List.of();
    }
    Trust.requireRootOnly(host, program);
    String library =
        Stream.of("lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu")
            .map(dir -> root.resolve("usr/" + dir + "/libnvidia-ml.so.1"))
            .filter(host::exists)
            .map(Path::toString)
            .findFirst()
            .orElse("");
    return Stream.concat(
            host.find("chroot", List.of()).stream()
                .map(
                    chroot ->
                        Command.of(
                            chroot, List.of(root.toString(), "/usr/bin/nvidia-smi"), Map.of())),
            Stream.of(Command.of(program, List.of(), Map.of("LD_PRELOAD", library))))
        .toList();
  }

  /** One of the ways to run it, with these arguments. */
  public static Command with(Command way, List<String> arguments) {
    return Command.of(way.program(), Lists.concat(way.arguments(), arguments), way.environment());
  }

  /**
   * One that has been killed and is still there is inside the driver, and the next would join it.
   */
  static boolean anEarlierOneIsStuck(Host host, ProcessTable processes) {
    return processes.roots().stream()
        .filter(process -> process.name().equals("nvidia-smi"))
        .map(
            process ->
                host.ifReadable(
                        Path.of("/proc/" + process.tid() + "/status"),
                        Excerpt.matching(PENDING_SIGNALS))
                    .orElse(""))
        .flatMap(status -> PENDING_SIGNALS.matcher(status).results())
        .anyMatch(pending -> (Long.parseUnsignedLong(pending.group(1), 16) & SIGKILL) != 0);
  }
}
