package gpuaudit.collect.scheduler.slurm;

import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.GpuId;
import gpuaudit.evidence.Inventory;
import gpuaudit.text.Errors;
import gpuaudit.text.HostRange;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * slurmd's merged GPU list, worked out from the same inputs by the same steps. A job's IDX is a
 * position in it, and is neither a minor nor an nvidia-smi number.
 *
 * <p>{@code slurmd -G} would print the list, but it starts the cgroup plugin, wakes every GPU
 * through NVML, and sees only the GPUs that the caller's own cgroup allows.
 *
 * @param managed the list itself
 * @param offered all that gres.conf and AutoDetect offer; slurm.conf's count may cut it short
 * @param inferred the order rests on things that only NVML knows
 * @param fault why there is no list at all
 */
record GresMap(List<Slot> managed, List<Slot> offered, boolean inferred, @Nullable String fault) {

  static GresMap of(NodeConfig config, Inventory inventory, UnaryOperator<String> nodeOf) {
    try {
      if (!config.gres().faults().isEmpty()) {
        throw new IllegalArgumentException(config.gres().faults().get(0));
      }
      List<Slot> listed = listed(config, inventory, nodeOf);
      List<Slot> detected = detected(config.autoDetect(), inventory, listed);
      List<Slot> offered = Stream.concat(listed.stream(), detected.stream()).toList();
      // A node that slurm.conf doesn't describe gives no count to go by.
      List<Slot> managed = config.line().isEmpty() ? offered : counted(configured(config), offered);
      if (config.autoDetect().equals("off")) {
        return new GresMap(managed, offered, config.line().isEmpty(), null);
      }
      // NVML gives whole GPUs a Links= that sorts them by bus. Everything else comes after, by
      // file.
      boolean nvml = config.autoDetect().equals("nvml");
      Function<Slot, Integer> busOrder =
          slot ->
              nvml && slot.gpus().size() == 1 && slot.gpus().get(0).mig() == null
                  ? slot.gpus().get(0).index()
                  : Integer.MAX_VALUE;
      boolean certain =
          nvml
              && inventory.migCount() == 0
              && managed.size() == offered.size()
              && inventory.unavailable().isEmpty();
      return new GresMap(
          managed.stream()
              .sorted(Comparator.comparing(busOrder).thenComparing(Slot::sortKey))
              .toList(),
          offered,
          !certain,
          null);
    } catch (IllegalArgumentException e) {
      return new GresMap(List.of(), List.of(), true, Errors.reason(e));
    }
  }

  /** The node's Gres= entries in slurm.conf. */
  static List<Gres> configured(NodeConfig config) {
    return config.gresSetting().map(setting -> at(setting, Gres::parseList)).orElse(List.of());
  }

  private static <T> T at(Setting setting, Function<String, T> parser) {
    try {
      return parser.apply(setting.value());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(setting.where() + ": " + e.getMessage(), e);
    }
  }

  /** Each name in a File= takes an index, and a whole MultipleFiles= takes one. */
  private static List<Slot> listed(
      NodeConfig config, Inventory inventory, UnaryOperator<String> nodeOf) {
    List<Slot> slots = new ArrayList<>();
    for (List<Setting> line : config.gresLines()) {
      Optional<Setting> files = ConfFile.last(line, "file", "files", "multiplefiles");
      if (files.isEmpty() || !NodeConfig.value(line, "name").equalsIgnoreCase("gpu")) {
        continue;
      }
      List<String> names = at(files.get(), HostRange::expand);
      if (names.size() > 1024) {
        throw new IllegalArgumentException(files.get().where() + ": it names more than 1024 files");
      }
      List<List<String>> groups =
          files.get().key().equals("multiplefiles")
              ? List.of(names)
              : names.stream().map(List::of).toList();
      groups.forEach(
          group ->
              slots.add(
                  Slot.of(NodeConfig.value(line, "type"), group, files.get(), inventory, nodeOf)));
    }
    return slots;
  }

  /** What AutoDetect adds to the listed slots. Its "nvidia" method knows nothing of MIG. */
  private static List<Slot> detected(String method, Inventory inventory, List<Slot> listed) {
    if (method.equals("off")) {
      return List.of();
    }
    return inventory.gpus().stream()
        .filter(
            gpu ->
                gpu.vendor()
                    .equals(
                        method.equals("rsmi")
                            ? "AMD"
                            : method.equals("oneapi") ? "Intel" : "NVIDIA"))
        .filter(gpu -> listed.stream().noneMatch(slot -> slot.gpus().contains(gpu)))
        .map(gpu -> method.equals("nvml") ? gpu.nodes() : List.of(gpu.cardNode()))
        .distinct()
        .map(files -> Slot.of("", files, null, inventory, UnaryOperator.identity()))
        .sorted(Comparator.comparing(Slot::sortKey))
        .toList();
  }

  /**
   * Each Gres= entry in turn takes as many slots of its type as it counts. The rest are left open.
   */
  private static List<Slot> counted(List<Gres> entries, List<Slot> offered) {
    Map<String, Long> counts = new LinkedHashMap<>();
    entries.stream()
        .filter(Gres::isGpu)
        .forEach(
            entry ->
                counts.merge(
                    entry.type().toLowerCase(Locale.ROOT),
                    entry.count() < 0 ? 1 : entry.count(),
                    Long::sum));
    List<Slot> left = new ArrayList<>(offered);
    List<Slot> taken = new ArrayList<>();
    counts.forEach(
        (type, count) -> {
          // A detected slot's type is a name from NVML that we can't see. Its model is a good
          // guide.
          List<Slot> fitting =
              left.stream()
                  .filter(
                      slot ->
                          type.isEmpty()
                              || slot.source() == null
                              || slot.type().equalsIgnoreCase(type))
                  .sorted(
                      Comparator.comparing(slot -> slot.source() == null && !resembles(slot, type)))
                  .limit(count)
                  .toList();
          taken.addAll(fitting);
          Set<Slot> gone = Collections.newSetFromMap(new IdentityHashMap<>());
          gone.addAll(fitting);
          left.removeIf(gone::contains);
        });
    return taken;
  }

  private static boolean resembles(Slot slot, String type) {
    boolean migProfile = type.matches(".*\\dg\\.\\d+gb.*");
    return type.isEmpty()
        || slot.gpus().stream()
            .anyMatch(
                gpu ->
                    gpu.mig() != null
                        ? migProfile
                        : gpu.model().toLowerCase(Locale.ROOT).replace(' ', '_').contains(type));
  }

  /** Slurm's index for each GPU id that it manages. */
  Map<GpuId, String> indices() {
    Map<GpuId, String> indices = new LinkedHashMap<>();
    for (int i = 0; i < managed.size(); i++) {
      for (Gpu gpu : managed.get(i).gpus()) {
        indices.putIfAbsent(gpu.id(), String.valueOf(i));
      }
    }
    return indices;
  }

  /**
   * Turns a job's GRES= into GPUs. Throws IllegalArgumentException if the text is not understood.
   *
   * @param stale the files have changed since the job or slurmd started
   */
  Allocation allocation(String gres, boolean exclusive, boolean stale) {
    Set<GpuId> gpus = new LinkedHashSet<>();
    Set<GpuId> shared = new LinkedHashSet<>();
    boolean uncertain = inferred || stale;
    int unnamed = 0;
    for (Gres entry : Gres.parseList(gres)) {
      if (!entry.isGpu() && !entry.isShare()) {
        continue;
      }
      List<Integer> indices = entry.indices();
      // scontrol cuts a long list of indices short, and has none for a GRES without files.
      long count =
          entry.isGpu() && entry.count() >= 0 ? entry.count() : Math.max(1, indices.size());
      List<Slot> slots =
          indices.stream().filter(index -> index < managed.size()).map(managed::get).toList();
      unnamed +=
          (int)
              Math.max(
                  0,
                  count
                      - slots.stream()
                          .filter(slot -> !uncertain || !slot.gpus().isEmpty())
                          .count());
      for (Slot slot : slots) {
        slot.gpus().forEach(gpu -> gpus.add(gpu.id()));
        slot.gpus().stream().filter(gpu -> entry.isShare()).forEach(gpu -> shared.add(gpu.id()));
      }
    }
    int count = gpus.size() + unnamed;
    Allocation allocation =
        new Allocation(
            "scontrol: GRES=" + gres,
            List.copyOf(gpus),
            count,
            List.copyOf(shared),
            count > 0 && (uncertain || unnamed > 0),
            exclusive,
            true);
    // Under AutoDetect the order is a guess whatever the files say.
    return stale && !inferred && count > 0
        ? allocation.inDoubt(
            "slurm.conf or gres.conf has changed since slurmd or the job started, so Slurm's index"
                + " may stand for another GPU than the files say",
            "Restart slurmd. If the job's GPU still differs in jobs that start after that, it is"
                + " confined to the wrong one.")
        : allocation;
  }
}
