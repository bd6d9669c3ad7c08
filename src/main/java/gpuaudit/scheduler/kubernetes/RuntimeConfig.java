package gpuaudit.scheduler.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.container.Runtimes;
import gpuaudit.scheduler.container.Toml;
import gpuaudit.text.Glob;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the programs that run pods: the default, and those that a runtime class can name. */
public final class RuntimeConfig {
  private static final Set<String> KEYS =
      Set.of("imports", "default_runtime_name", "BinaryName", "default_runtime", "runtime_path");
  private static final Excerpt USED =
      Excerpt.of((text, aliases) -> matters(text) ? Toml.only(text, KEYS) : "");

  private static final Pattern PROGRAM = Pattern.compile("\"binary_name\":\\s*\"([^\"]+)\"");

  private final Host host;
  private final Map<String, String> programs = new HashMap<>();
  private @Nullable String name;

  private RuntimeConfig(Host host) {
    this.host = host;
  }

  /** By the configuration of the running containerd or CRI-O, else by what the pods run under. */
  public static Runtimes of(NodeView view, List<PodContainer> running) throws IOException {
    RuntimeConfig found = new RuntimeConfig(view.host());
    // Docker starts a containerd of its own, so there may be two.
    for (Proc process : view.processes().roots()) {
      Daemon containerd = Daemon.named(view.host(), process, "containerd").orElse(null);
      if (containerd != null) {
        Optional<String> file = containerd.option("--config").or(() -> containerd.option("-c"));
        found.read(Path.of(file.orElse("/etc/containerd/config.toml")), true);
      }
    }
    if (view.daemon("crio").isPresent()) {
      found.read(Path.of("/etc/crio/crio.conf"), false);
      for (Path file : view.host().list(Path.of("/etc/crio/crio.conf.d"))) {
        found.read(file, false);
      }
    }
    return new Runtimes(
        found.name == null
            ? ofSystemPods(view.host(), running)
            : Optional.of(found.programs.getOrDefault(found.name, found.name)),
        Map.copyOf(found.programs),
        program -> running.stream().anyMatch(each -> runsUnder(each, program, view.host())));
  }

  /** Most files have none of this, and then the TOML parser is never loaded. */
  private static boolean matters(String text) {
    return text.contains("nvidia") || text.contains("imports") || text.contains("default_runtime");
  }

  /** A later file overrides an earlier one. */
  private void read(Path file, boolean withImports) throws IOException {
    String text = host.read(file, USED).orElse("");
    if (!matters(text)) {
      return;
    }
    JsonNode config = Toml.parse(text, file);
    List<JsonNode> tables = new ArrayList<>(List.of(config.at("/crio/runtime")));
    config.path("plugins").forEach(plugin -> tables.add(plugin.path("containerd")));
    for (JsonNode table : tables) {
      name = table.path("default_runtime_name").asText(table.path("default_runtime").asText(name));
      table
          .path("runtimes")
          .forEachEntry(
              (runtime, its) ->
                  Stream.of(its.at("/options/BinaryName"), its.path("runtime_path"))
                      .filter(program -> !program.asText().isEmpty())
                      .forEach(program -> programs.put(runtime, program.asText())));
    }
    for (String pattern : withImports ? Json.texts(config.path("imports")) : List.<String>of()) {
      Path glob = file.resolveSibling(pattern);
      for (Path other : host.list(Objects.requireNonNullElse(glob.getParent(), glob))) {
        if (Glob.fnmatch(glob.toString(), other.toString())) {
          read(other, false);
        }
      }
    }
  }

  /** The cluster's DNS and proxy name no runtime class, and containerd records what runs them. */
  private static Optional<String> ofSystemPods(Host host, List<PodContainer> running) {

    return running.stream()
        .filter(each -> each.spec().namespace().equals("kube-system") && !each.spec().sandbox())
        .filter(each -> each.spec().started().visibleDevices().isEmpty())
        .filter(each -> !each.spec().started().privileged())
        .findFirst()
        .flatMap(each -> programOf(each, host));
  }

  private static boolean runsUnder(PodContainer container, String program, Host host) {
    return !container.spec().sandbox()
        && Host.ifKnown(() -> programOf(container, host)).equals(Optional.of(program));
  }

  private static Optional<String> programOf(PodContainer container, Host host) {
    return host.ifReadable(container.bundle().resolve("options.json"), Excerpt.matching(PROGRAM))
        .flatMap(text -> PROGRAM.matcher(text).results().findFirst())
        .map(found -> found.group(1));
  }
}
