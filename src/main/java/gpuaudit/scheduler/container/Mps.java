package gpuaudit.scheduler.container;

import gpuaudit.scheduler.NodeView;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Where the host's MPS control daemons listen. Whoever reaches a pipe can run work on its GPUs. */
public record Mps(List<String> directories) {
  public static final Mps NONE = new Mps(List.of());

  /** CUDA's default, and that of NVIDIA's device plugin. */
  private static final List<String> USUAL =
      List.of("/tmp/nvidia-mps", "/run/nvidia/mps/nvidia.com/gpu/pipe");

  public static Mps find(NodeView view) {
    return new Mps(
        Stream.concat(
                USUAL.stream(),
                view
                    .daemon("nvidia-cuda-mps")
                    .flatMap(daemon -> daemon.variable("CUDA_MPS_PIPE_DIRECTORY"))
                    .stream())
            .distinct()
            .filter(dir -> view.host().exists(Path.of(dir, "control")))
            .toList());
  }

  /** The pipe directory that a mount of this path of the host's exposes. */
  public Optional<String> exposedBy(String source) {
    String above = source.replaceFirst("/*$", "/");
    return directories.stream()
        .filter(dir -> source.startsWith("/") && (dir + "/control/").startsWith(above))
        .findFirst();
  }
}
