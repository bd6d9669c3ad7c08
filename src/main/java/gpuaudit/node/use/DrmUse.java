package gpuaudit.node.use;

import gpuaudit.host.DriverFiles;
import gpuaudit.host.Excerpt;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Use;
import gpuaudit.model.snapshot.OpenNodes;
import gpuaudit.model.snapshot.Opener;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads the time that a DRM driver has booked to each descriptor, engine by engine, in fdinfo. */
record DrmUse(Drivers drivers) implements UseReader.Source {
  private static final Pattern USED =
      Pattern.compile(
          "(?m)^drm-(?:driver:.*|(?:engine|cycles)-(?!capacity-)([\\w-]+):\\s*(\\d+)\\b.*)$");
  private static final Excerpt EXCERPT = Excerpt.matching(USED);

  /** As i915, xe and amdgpu name their engines. */
  private static final Set<String> COMPUTING = Set.of("compute", "ccs");

  private static final Set<String> DRAWING = Set.of("render", "rcs", "gfx");
  private static final Set<String> COPYING = Set.of("copy", "bcs", "dma");

  @Override
  public boolean knows(Opener opener) {
    return opener.wanted() && !opener.descriptors().isEmpty();
  }

  @Override
  public Map<Integer, Use> ask(List<Opener> openers) {
    // xe wakes a card to answer.
    List<Gpu> awake =
        drivers.inventory().gpus().stream()
            .filter(gpu -> openers.stream().anyMatch(opener -> !files(opener, gpu).isEmpty()))
            .filter(gpu -> drivers.isAwake(gpu.pci()))
            .toList();
    DriverFiles files =
        drivers
            .host()
            .driverFiles(
                openers.stream()
                    .flatMap(opener -> awake.stream().flatMap(gpu -> files(opener, gpu).stream()))
                    .map(Path::toString)
                    .toList(),
                drivers.deadline());
    Map<Integer, Use> uses = new HashMap<>();
    for (Opener opener : openers) {
      uses.put(
          opener.pid(),
          awake.stream().map(gpu -> useOf(opener, gpu, files)).reduce(Use.IDLE, Use::and));
    }
    return uses;
  }

  private static Use useOf(Opener opener, Gpu gpu, DriverFiles files) {
    List<Path> infos = files(opener, gpu);
    Use use =
        infos.size() < OpenNodes.MOST_DESCRIPTORS
            ? Use.IDLE
            : Use.unknown("it has too many descriptors of " + gpu.ownNode());
    for (Path info : infos) {
      try {
        Map<String, Boolean> busy =
            engines(
                files.read(info, EXCERPT).orElseThrow(() -> new IOException(info + " has gone")));
        if (computes(busy, gpu.hasCardAmong(opener.nodes()))) {
          return Use.on(List.of(gpu.id()));
        }
        // amdgpu lists only the engines that were used, and ROCm's work shows in KFD.
        if (busy.isEmpty() && !gpu.vendor().equals("AMD")) {
          use = Use.unknown("the driver of " + gpu.ownNode() + " does not say who uses it");
        }
      } catch (IOException e) {
        use = Use.unknown(Errors.reason(e));
      }
    }
    return use;
  }

  /** Whether each engine has done any work for the descriptor. */
  private static Map<String, Boolean> engines(String fdinfo) {
    return USED.matcher(fdinfo)
        .results()
        .filter(line -> line.group(1) != null)
        .collect(
            Collectors.toMap(
                line -> line.group(1), line -> !line.group(2).matches("0+"), Boolean::logicalOr));
  }

  /**
   * A card without a compute engine computes on its render engine. There a display server is known
   * by having the card node open.
   */
  private static boolean computes(Map<String, Boolean> busy, boolean hasCardNode) {
    boolean onlyDraws = hasCardNode || !Collections.disjoint(busy.keySet(), COMPUTING);
    return busy.entrySet().stream()
        .filter(Map.Entry::getValue)
        .map(Map.Entry::getKey)
        .anyMatch(engine -> !COPYING.contains(engine) && !(onlyDraws && DRAWING.contains(engine)));
  }

  private static List<Path> files(Opener opener, Gpu gpu) {
    return gpu.allNodes().stream()
        .flatMap(node -> opener.descriptors().getOrDefault(node, List.of()).stream())
        .distinct()
        .map(fd -> Path.of("/proc/" + opener.process().tid() + "/fdinfo/" + fd))
        .toList();
  }
}
