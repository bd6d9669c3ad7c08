package gpuaudit.command.accept;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options for canary pods that {@code fleet} passes on. */
public final class PodChoices {
  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NAME",
      description = "Kubernetes: where the pods run (default: kubectl's).")
  @Nullable String namespace;

  @Option(
      names = "--runtime-class",
      paramLabel = "NAME",
      description = "Kubernetes: the pods' runtimeClassName, such as nvidia.")
  @Nullable String runtimeClass;

  @Option(
      names = "--resource",
      paramLabel = "NAME",
      description = "Kubernetes: ask for this, not for each kind of GPU that the node offers.")
  List<String> resources = new ArrayList<>();

  @Option(
      names = "--device-class",
      paramLabel = "NAME",
      description = "Kubernetes: the same for a DRA class. Both may be repeated.")
  List<String> classes = new ArrayList<>();

  /** Those that were given, as {@code accept} takes them. */
  public List<String> arguments() {
    return Stream.of(
            Stream.ofNullable(namespace).map(name -> "--namespace=" + name),
            Stream.ofNullable(runtimeClass).map(name -> "--runtime-class=" + name),
            resources.stream().map(name -> "--resource=" + name),
            classes.stream().map(name -> "--device-class=" + name))
        .flatMap(words -> words)
        .toList();
  }
}
