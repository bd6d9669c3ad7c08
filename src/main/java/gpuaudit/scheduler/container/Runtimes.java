package gpuaudit.scheduler.container;

import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The programs that an engine starts containers with.
 *
 * @param usual that of a container which names none; empty if that is not known, or is plain runc
 * @param classes by handler, those that a pod may name through a runtime class
 * @param inUse whether a running container has this program, which shows that a class names it
 */
public record Runtimes(
    Optional<String> usual, Map<String, String> classes, Predicate<String> inUse) {
  public static final Runtimes PLAIN = of(Optional.empty());

  public static Runtimes of(Optional<String> usual) {
    return new Runtimes(usual, Map.of(), program -> false);
  }

  public static boolean isNvidias(String runtime) {
    return runtime.replaceFirst(".*/", "").startsWith("nvidia");
  }

  /** Whether the toolkit has ignored the variable since before this file was made. */
  public static boolean ignoredVariableAt(Host host, Path made) {
    try {
      Toolkit toolkit = Toolkit.read(host, Optional.empty());
      Stat settings = host.stat(toolkit.file()).orElse(null);
      return settings != null
          && !toolkit.obeysVariable()
          && host.stat(made)
              .filter(file -> file.modified().isAfter(settings.changed()))
              .isPresent();
    } catch (IOException | UncheckedIOException unreadable) {
      return false;
    }
  }

  public boolean nvidiaByDefault() {
    return usual.filter(Runtimes::isNvidias).isPresent();
  }

  /** The handlers that run NVIDIA's runtime, the plainest name first. */
  public List<String> nvidiaClasses() {
    return classes.keySet().stream()
        .filter(handler -> isNvidias(classes.getOrDefault(handler, "")))
        .sorted()
        .toList();
  }

  /** NVIDIA's, as the default or else as a class. */
  Optional<String> nvidias() {
    return usual
        .filter(Runtimes::isNvidias)
        .or(() -> nvidiaClasses().stream().findFirst().map(classes::get));
  }
}
