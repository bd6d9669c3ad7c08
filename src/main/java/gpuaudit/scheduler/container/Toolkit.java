package gpuaudit.scheduler.container;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * The settings of NVIDIA's container toolkit.
 *
 * @param obeysVariable it gives any container the GPUs that its environment names
 * @param obeysMounts and those that it names by mounts of /dev/null
 * @param noCgroups its hook adds the nodes to a container, but not to its policy
 */
record Toolkit(Path file, boolean obeysVariable, boolean obeysMounts, boolean noCgroups) {
  private static final String AS_MOUNTS = "accept-nvidia-visible-devices-as-volume-mounts";
  private static final String ACCEPT = "accept-nvidia-visible-devices-envvar-when-unprivileged";
  private static final String NO_CGROUPS = "no-cgroups";
  private static final Path PACKAGED = Path.of("/etc/nvidia-container-runtime/config.toml");
  private static final String BESIDE_PROGRAM = ".config/nvidia-container-runtime/config.toml";
  private static final Path OPERATORS = Path.of("/usr/local/nvidia/toolkit", BESIDE_PROGRAM);

  private static final Switch NO_VARIABLE = new Switch(ACCEPT, false);
  private static final Switch BY_MOUNTS = new Switch(AS_MOUNTS, true);

  /** A setting, as a line of the file or as the variable from which the operator writes that. */
  private record Switch(String key, boolean on) {
    String asLine() {
      return key + " = " + on;
    }

    String asVariable() {
      return key.toUpperCase(Locale.ROOT).replace('-', '_') + "=" + on;
    }
  }

  /** The GPU Operator installs a toolkit of its own, with the settings beside the programs. */
  static Toolkit read(Host host, Optional<String> runtime) throws IOException {
    Path file =
        runtime
            .filter(program -> program.startsWith("/"))
            .map(program -> Path.of(program).resolveSibling(BESIDE_PROGRAM))
            .or(() -> Optional.of(OPERATORS))
            .flatMap(own -> Host.ifKnown(() -> Optional.of(own).filter(host::exists)))
            .orElse(PACKAGED);
    String text =
        host.read(
                file,
                Excerpt.of((all, aliases) -> Toml.only(all, Set.of(ACCEPT, AS_MOUNTS, NO_CGROUPS))))
            .orElse("");
    JsonNode config = text.isBlank() ? MissingNode.getInstance() : Toml.parse(text, file);
    return new Toolkit(
        file,
        config.path(ACCEPT).asBoolean(true),
        config.path(AS_MOUNTS).asBoolean(false),
        config.path("nvidia-container-cli").path(NO_CGROUPS).asBoolean(false));
  }

  /** For where its file can't be read. */
  static Toolkit asShipped() {
    return new Toolkit(PACKAGED, true, false, false);
  }

  /** The operator writes the file anew whenever its pod starts, so an edit would not last. */
  private boolean isTheOperators() {
    return !file.equals(PACKAGED);
  }

  /** The settings that are still needed. {@code byCdi} pods get their GPUs without the variable. */
  String ignoreTheVariable(boolean byCdi) {
    return advice(
        byCdi || obeysMounts ? List.of(NO_VARIABLE) : List.of(NO_VARIABLE, BY_MOUNTS), !byCdi);
  }

  /** {@code plugin} if the device plugin does not ask by mounts yet. */
  String goByMounts(boolean plugin) {
    return advice(obeysMounts ? List.of() : List.of(BY_MOUNTS), plugin);
  }

  private String advice(List<Switch> switches, boolean plugin) {
    List<String> steps = new ArrayList<>();
    if (isTheOperators()) {
      if (!switches.isEmpty()) {
        steps.add(
            "to toolkit.env " + Words.list(switches.stream().map(Switch::asVariable).toList()));
      }
      if (plugin) {
        steps.add("to devicePlugin.env DEVICE_LIST_STRATEGY=volume-mounts");
      }
      return "In the GPU Operator's Helm values, add " + String.join(", and ", steps) + ".";
    }
    if (!switches.isEmpty()) {
      steps.add(
          "set " + Words.list(switches.stream().map(Switch::asLine).toList()) + " in " + file);
    }
    if (plugin) {
      steps.add("give the device plugin the Helm value deviceListStrategy=volume-mounts");
    }
    return Words.capital(String.join(", and ", steps)) + ".";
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
