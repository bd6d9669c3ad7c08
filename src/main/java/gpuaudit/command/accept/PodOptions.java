package gpuaudit.command.accept;

import gpuaudit.scheduler.kubernetes.control.Offer;
import gpuaudit.scheduler.kubernetes.control.PodCanaries;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code accept} under Kubernetes. */
final class PodOptions {
  @Option(
      names = "--image",
      paramLabel = "IMAGE",
      description =
          "Kubernetes: the canaries are pods of this image, which needs /bin/sh and sleep.")
  private @Nullable String image;

  @Option(
      names = "--node",
      paramLabel = "NAME",
      description = "Kubernetes: test that node, through the Helm chart's pod on it.")
  private @Nullable String node;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NAME",
      description = "Kubernetes: where the pods run (default: kubectl's).")
  private @Nullable String namespace;

  @Option(names = "--context", paramLabel = "NAME", description = "Kubernetes: kubectl's context.")
  private @Nullable String context;

  @Option(
      names = "--runtime-class",
      paramLabel = "NAME",
      description = "Kubernetes: the pods' runtimeClassName, such as nvidia.")
  private @Nullable String runtimeClass;

  @Option(
      names = "--resource",
      paramLabel = "NAME",
      description = "Kubernetes: ask for this, not for each kind of GPU that the node offers.")
  private List<String> resources = new ArrayList<>();

  @Option(
      names = "--device-class",
      paramLabel = "NAME",
      description = "Kubernetes: the same for a DRA class. Both may be repeated.")
  private List<String> classes = new ArrayList<>();

  /** Nothing if the test is not one of Kubernetes. */
  Optional<PodCanaries.Options> canaries(@Nullable String user) throws IOException {
    List<Offer> offers =
        Stream.concat(
                resources.stream().map(name -> new Offer(name, false, 0)),
                classes.stream().map(name -> new Offer(name, true, 0)))
            .toList();
    if (image != null) {
      return Optional.of(new PodCanaries.Options(image, user, runtimeClass, offers));
    }
    if (node != null || runtimeClass != null || !kubectl().isEmpty() || !offers.isEmpty()) {
      throw new IOException("under Kubernetes, name the canaries' image with --image");
    }
    return Optional.empty();
  }

  Optional<String> node() {
    return Optional.ofNullable(node);
  }

  List<String> kubectl() {
    return Stream.concat(
            Stream.ofNullable(context).map(name -> "--context=" + name),
            Stream.ofNullable(namespace).map(name -> "--namespace=" + name))
        .toList();
  }
}
