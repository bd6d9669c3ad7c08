package gpuaudit.node.use;

import gpuaudit.host.DriverFiles;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Use;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Opener;
import gpuaudit.node.gpu.Sysfs;
import gpuaudit.text.Errors;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads what AMD's compute driver shows of each process: its queues, and its memory on each GPU.
 * These files only print the driver's own counters, so they wake no GPU.
 */
record KfdUse(Drivers drivers) implements UseReader.Source {
  private static final Path PROCESSES = Path.of("/sys/class/kfd/kfd/proc");
  private static final Path TOPOLOGY = Path.of("/sys/class/kfd/kfd/topology/nodes");
  private static final Pattern RENDER_MINOR = Pattern.compile("(?m)^drm_render_minor (\\d{1,9})$");
  private static final String MEMORY = "vram_";

  /** The runtime takes a little memory on every GPU that it sees. */
  private static final long BYTES_IN_USE = 64 << 20;

  @Override
  public boolean knows(Opener opener) {
    return opener.wanted() && opener.nodes().contains(OpenNodes.KFD);
  }

  @Override
  public Map<Integer, Use> ask(List<Opener> openers) throws IOException {
    Host host = drivers.host();
    if (!host.exists(PROCESSES)) {
      throw new IOException("this kernel has no " + PROCESSES);
    }
    List<Integer> listed = Sysfs.numbered(host, PROCESSES, "");
    drivers.requireOurPids(listed);

    List<String> patterns =
        new ArrayList<>(List.of(TOPOLOGY + "/*/gpu_id", TOPOLOGY + "/*/properties"));
    for (Opener opener : openers) {
      patterns.add(directoryOf(opener) + "/queues/*/gpuid");
      patterns.add(directoryOf(opener) + "/" + MEMORY + "*");
    }
    DriverFiles files = host.driverFiles(patterns, drivers.deadline());
    Map<String, String> nodes = renderNodes(files);
    Map<Integer, Use> uses = new HashMap<>();
    for (Opener opener : openers) {
      try {
        // A process that only inherited the descriptor is not listed, and can't use it.
        uses.put(
            opener.pid(), listed.contains(opener.pid()) ? useOf(opener, files, nodes) : Use.IDLE);
      } catch (IOException e) {
        uses.put(opener.pid(), Use.unknown(Errors.reason(e)));
      }
    }
    return uses;
  }

  private Use useOf(Opener opener, DriverFiles files, Map<String, String> nodes)
      throws IOException {
    Path dir = directoryOf(opener);
    List<String> entries = Sysfs.names(drivers.host(), dir);
    if (entries.stream().noneMatch(name -> name.equals("queues") || name.startsWith(MEMORY))) {
      throw new IOException(dir + " shows no queues");
    }
    Set<String> used = new TreeSet<>();
    for (Path queue : drivers.host().list(dir.resolve("queues"))) {
      used.add(files.text(queue.resolve("gpuid")).strip());
    }
    for (String name : entries) {
      if (name.startsWith(MEMORY) && bytes(files, dir.resolve(name)) >= BYTES_IN_USE) {
        used.add(name.substring(MEMORY.length()));
      }
    }
    if (!nodes.keySet().containsAll(used)) {
      throw new IOException(dir + " names a GPU that " + TOPOLOGY + " does not have");
    }
    List<String> paths = used.stream().map(nodes::get).toList();
    return Use.on(Gpu.ids(drivers.inventory().gpusWhere(gpu -> paths.contains(gpu.ownNode()))));
  }

  private static long bytes(DriverFiles files, Path file) throws IOException {
    String text = files.text(file).strip();
    if (!text.matches("\\d{1,18}")) {
      throw new IOException(file + ": it holds no number");
    }
    return Long.parseLong(text);
  }

  /** By the driver's own id of each GPU or partition. */
  private Map<String, String> renderNodes(DriverFiles files) throws IOException {
    Map<String, String> nodes = new HashMap<>();
    for (Path node : drivers.host().list(TOPOLOGY)) {
      Matcher minor = RENDER_MINOR.matcher(files.value(node.resolve("properties")).orElse(""));
      Optional<String> id = files.value(node.resolve("gpu_id")).filter(Words::isNumber);
      if (minor.find() && id.isPresent()) {
        nodes.put(id.get(), "/dev/dri/renderD" + minor.group(1));
      }
    }
    return nodes;
  }

  private static Path directoryOf(Opener opener) {
    return PROCESSES.resolve(String.valueOf(opener.pid()));
  }
}
