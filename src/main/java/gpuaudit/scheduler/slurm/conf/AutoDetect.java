package gpuaudit.scheduler.slurm.conf;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** What gres.conf's AutoDetect finds on this hardware, and the order that it leaves the GPUs in. */
public final class AutoDetect {
  private static final Pattern MIG_PROFILE = Pattern.compile("\\dg\\.\\d+gb");

  private final NodeConfig config;
  private final Inventory inventory;
  private final Slurmd slurmd;
  private final List<GresSlot> listed;
  private final boolean fillsInGres;
  private final String asked;
  private final String method;

  /** {@code listed} are the GPUs whose files gres.conf names. */
  AutoDetect(NodeConfig config, Inventory inventory, Slurmd slurmd, List<GresSlot> listed) {
    this.config = config;
    this.inventory = inventory;
    this.slurmd = slurmd;
    this.listed = listed;
    fillsInGres =
        slurmd.dynamic()
            && !slurmd.isBefore("26.05")
            && config.gpuEntries().isEmpty()
            && config.gresLines().stream()
                .noneMatch(line -> NodeConfig.value(line, "name").equalsIgnoreCase("gpu"))
            && !config.autoDetectSetting().equals("off");
    asked = fillsInGres && config.autoDetect().equals("off") ? "full" : config.autoDetect();
    method =
        switch (asked) {
          case "full" -> slurmd.isBefore("26.05") ? "off" : firstThatFinds();
          case "nvidia" -> slurmd.isBefore("24.11") ? "off" : asked;
          default -> asked;
        };
  }

  /** "nvml", "nvidia", "rsmi", "oneapi", "nrt" or "off". */
  String method() {
    return method;
  }

  /** From 26.05, a dynamic node that names no GPU counts all that it detects. */
  boolean fillsInGres() {
    return fillsInGres;
  }

  /** "full" tries the methods in this order. */
  private String firstThatFinds() {
    List<String> vendors = inventory.gpus().stream().map(Gpu::vendor).toList();
    if (!vendors.contains("NVIDIA")) {
      return vendors.contains("AMD") ? "rsmi" : vendors.contains("Intel") ? "oneapi" : "off";
    }
    // Only NVML sees MIG instances, so a node that counts them has it.
    boolean countsInstances =
        inventory.migCount() > 0
            && listed.isEmpty()
            && (config.gpuCount() > inventory.cardCount()
                || config.gpuEntries().stream()
                    .anyMatch(entry -> MIG_PROFILE.matcher(entry.type()).find()));
    return countsInstances || slurmd.findsNvml().getAsBoolean() ? "nvml" : "nvidia";
  }

  /** What it adds to the listed slots. The "nvidia" method knows nothing of MIG. */
  List<GresSlot> detected() {
    if (method.equals("off")) {
      return List.of();
    }
    String vendor =
        switch (method) {
          case "rsmi" -> "AMD";
          case "oneapi" -> "Intel";
          case "nrt" -> "Neuron";
          default -> "NVIDIA";
        };
    return inventory.gpus().stream()
        .filter(gpu -> gpu.vendor().equals(vendor))
        .filter(gpu -> listed.stream().noneMatch(slot -> slot.gpus().contains(gpu)))
        .map(gpu -> method.equals("nvml") ? gpu.nodes() : List.of(gpu.cardNode()))
        .distinct()
        .map(files -> GresSlot.of("", files, null, inventory, UnaryOperator.identity()))
        .sorted(Comparator.comparing(GresSlot::sortKey))
        .toList();
  }

  /** The likeliest order: what NVML has matched first, by its Links=, then the rest by file. */
  List<GresSlot> ordered(List<GresSlot> counted) {
    boolean notLoaded =
        asked.equals("nvml") && !listed.isEmpty() && !slurmd.findsNvml().getAsBoolean();
    return method.equals("off") || notLoaded
        ? counted
        : counted.stream()
            .sorted(Comparator.comparing(this::linksOrder).thenComparing(GresSlot::sortKey))
            .toList();
  }

  private int linksOrder(GresSlot slot) {
    if (!method.equals("nvml") || slot.gpus().size() != 1) {
      return Integer.MAX_VALUE;
    }
    Gpu gpu = slot.gpus().get(0);
    boolean typed = config.gpuEntries().stream().anyMatch(entry -> !entry.type().isEmpty());
    if (slot.source() != null
        && (!slot.files().equals(gpu.nodes()) || (typed && !fits(gpu, slot.type())))) {
      return Integer.MAX_VALUE;
    }
    if (gpu.mig() == null) {
      return gpu.index();
    }
    // Older releases gave an instance Links= too, by its place on its card.
    return slurmd.isBefore("23.02.7")
        ? inventory.gpusWhere(other -> other.pci().equals(gpu.pci())).indexOf(gpu)
        : Integer.MAX_VALUE;
  }

  /** A Type= must be part of NVML's name for the GPU. We can't see that, but its model is close. */
  public static boolean fits(Gpu gpu, String type) {
    String wanted = type.toLowerCase(Locale.ROOT);
    return wanted.isEmpty()
        || (gpu.mig() != null
            ? MIG_PROFILE.matcher(wanted).find()
            : gpu.model().toLowerCase(Locale.ROOT).replace(' ', '_').contains(wanted));
  }

  /**
   * slurmd shows nobody whether its library loaded, or which lines it matched. So the order is
   * certain only if the node could have no GPU without NVML, or if every way gives the same.
   */
  boolean isCertain(List<GresSlot> counted, List<GresSlot> offered) {
    if (method.equals("off")) {
      return true;
    }
    if (!method.startsWith("nv")
        || inventory.migCount() > 0
        || counted.size() != offered.size()
        || !inventory.unavailable().isEmpty()
        || counted.stream().anyMatch(slot -> slot.gpus().size() != 1)) {
      return false;
    }
    if (asked.equals("nvml") && listed.isEmpty()) {
      return true;
    }
    List<GresSlot> byBus =
        counted.stream().sorted(Comparator.comparing(slot -> slot.gpus().get(0).index())).toList();
    return byBus.equals(counted.stream().sorted(Comparator.comparing(GresSlot::sortKey)).toList())
        && (listed.isEmpty() || (byBus.equals(counted) && matchAlike(counted)));
  }

  /** Whether detection matches either all of these or none. */
  private boolean matchAlike(List<GresSlot> slots) {
    return config.gresLines().stream().allMatch(line -> NodeConfig.value(line, "links").isEmpty())
        && slots.stream()
                .map(
                    slot ->
                        List.of(
                            slot.type(),
                            slot.gpus().get(0).model(),
                            slot.files().equals(slot.gpus().get(0).nodes())))
                .distinct()
                .count()
            == 1;
  }
}
