package gpuaudit.scheduler.container;

import java.io.IOException;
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

  /** Finds them. That can fail, and is not tried on a node without NVIDIA's GPUs. */
  public interface Lookup {
    Runtimes find() throws IOException;
  }

  public static Runtimes of(Optional<String> usual) {
    return new Runtimes(usual, Map.of(), program -> false);
  }

  public static boolean isNvidias(String runtime) {
    return runtime.replaceFirst(".*/", "").startsWith("nvidia");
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
