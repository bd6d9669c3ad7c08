package gpuaudit.command.accept;

import gpuaudit.scheduler.kubernetes.control.Offer;
import gpuaudit.scheduler.kubernetes.control.PodCanaries;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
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

  @Mixin private PodChoices choices = new PodChoices();

  @Option(names = "--context", paramLabel = "NAME", description = "Kubernetes: kubectl's context.")
  private @Nullable String context;

  /** Nothing if the test is not one of Kubernetes. */
  Optional<PodCanaries.Options> canaries(@Nullable String user) throws IOException {
    List<Offer> offers =
        Stream.concat(
                choices.resources.stream().map(name -> new Offer(name, false, 0)),
                choices.classes.stream().map(name -> new Offer(name, true, 0)))
            .toList();
    if (image != null) {
      return Optional.of(new PodCanaries.Options(image, user, choices.runtimeClass, offers));
    }
    if (node != null || choices.runtimeClass != null || !kubectl().isEmpty() || !offers.isEmpty()) {
      throw new IOException("under Kubernetes, name the canaries' image with --image");
    }
    return Optional.empty();
  }

  @Nullable String node() {
    return node;
  }

  List<String> kubectl() {
    return Stream.concat(
            Stream.ofNullable(context).map(name -> "--context=" + name),
            Stream.ofNullable(choices.namespace).map(name -> "--namespace=" + name))
        .toList();
  }
}
