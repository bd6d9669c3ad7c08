package gpuaudit.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/**
 * The settings of NVIDIA's container toolkit.
 *
 * @param obeysVariable it gives any container the GPUs that its environment names
 * @param noCgroups its hook adds the nodes to a container, but not to its policy
 */
record Toolkit(Path file, boolean obeysVariable, boolean noCgroups) {
  private static final String ACCEPT = "accept-nvidia-visible-devices-envvar-when-unprivileged";
  private static final String NO_CGROUPS = "no-cgroups";
  private static final Path PACKAGED = Path.of("/etc/nvidia-container-runtime/config.toml");
  private static final String BESIDE_PROGRAM = ".config/nvidia-container-runtime/config.toml";
  private static final Path OPERATORS = Path.of("/usr/local/nvidia/toolkit", BESIDE_PROGRAM);

  /** The GPU Operator installs a toolkit of its own, with the settings beside the programs. */
  static Toolkit read(Host host, Optional<String> runtime) throws IOException {
    Path file =
        runtime
            .filter(program -> isNvidias(program) && program.startsWith("/"))
            .map(program -> Path.of(program).resolveSibling(BESIDE_PROGRAM))
            .or(() -> Optional.of(OPERATORS))
            .filter(host::exists)
            .orElse(PACKAGED);
    String text =
        host.read(file, Excerpt.of((all, aliases) -> Toml.only(all, Set.of(ACCEPT, NO_CGROUPS))))
            .orElse("");
    JsonNode config = text.isBlank() ? MissingNode.getInstance() : Toml.parse(text, file);
    return new Toolkit(
        file,
        config.path(ACCEPT).asBoolean(true),
        config.path("nvidia-container-cli").path(NO_CGROUPS).asBoolean(false));
  }

  /** For where its file can't be read. */
  static Toolkit asShipped() {
    return new Toolkit(PACKAGED, true, false);
  }

  static boolean isNvidias(String runtime) {
    return runtime.replaceFirst(".*/", "").startsWith("nvidia");
  }

  /** The operator writes the file anew whenever its pod starts, so an edit would not last. */
  private boolean isTheOperators() {
    return !file.equals(PACKAGED);
  }

  String ignoreTheVariable(Platform platform) {
    if (platform != Platform.KUBERNETES) {
      // Docker's --gpus works through the variable, so the setting must stay.
      return "Don't make NVIDIA's runtime the default (\"default-runtime\" in Docker's"
          + " daemon.json), and request GPUs with --gpus or --device.";
    }
    return isTheOperators()
        ? "In the GPU Operator's Helm values, add to toolkit.env"
            + " ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED=false and"
            + " ACCEPT_NVIDIA_VISIBLE_DEVICES_AS_VOLUME_MOUNTS=true, and to devicePlugin.env"
            + " DEVICE_LIST_STRATEGY=volume-mounts."
        : String.format(
            "Set %s = false and accept-nvidia-visible-devices-as-volume-mounts = true in %s, and"
                + " give the device plugin the Helm value deviceListStrategy=volume-mounts, or move"
                + " it to CDI.",
            ACCEPT, file);
  }

  String useCgroups() {
    return isTheOperators()
        ? "Set the GPU Operator's Helm value cdi.enabled=true, so that the runtime writes the"
            + " policy, and delete the pod."
        : "Run `nvidia-ctk config --in-place --set nvidia-container-cli.no-cgroups=false`, which"
            + " edits "
            + file
            + ", and restart the container. Rootless containers need the setting, so give them a"
            + " config.toml of their own.";
  }
}
