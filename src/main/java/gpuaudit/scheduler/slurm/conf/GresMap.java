package gpuaudit.scheduler.slurm.conf;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.text.Errors;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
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
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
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
 * @param method the AutoDetect method that applies on this hardware, or "off"
 * @param renamed the lists of other GRES that hold GPUs, by name. Each has indices of its own
 * @param confinedOtherwise the GPUs in those lists that this release denies to other jobs
 */
public record GresMap(
    List<GresSlot> managed,
    List<GresSlot> offered,
    boolean inferred,
    @Nullable ConfError fault,
    String method,
    Map<String, List<GresSlot>> renamed,
    Set<Gpu> confinedOtherwise) {

  public GresMap(
      List<GresSlot> managed, List<GresSlot> offered, boolean inferred, @Nullable ConfError fault) {
    this(managed, offered, inferred, fault, "off", Map.of(), Set.of());
  }

  public static GresMap of(
      NodeConfig config, Inventory inventory, UnaryOperator<String> nodeOf, Slurmd slurmd) {
    try {
      if (!config.gres().faults().isEmpty()) {
        throw new ConfError.Thrown(config.gres().faults().get(0));
      }
      List<GresSlot> listed = listed("gpu", config, inventory, nodeOf);
      AutoDetect detect = new AutoDetect(config, inventory, slurmd, listed);
      List<GresSlot> offered = Lists.concat(listed, detect.detected());
      // A node that slurm.conf doesn't describe gives no count to go by.
      boolean described = !config.line().isEmpty();
      List<GresSlot> counted =
          described && !detect.fillsInGres() ? counted("gpu", config, offered) : offered;
      Map<String, List<GresSlot>> renamed = renamed(config, inventory, nodeOf);
      // Before 23.02, Slurm denied only the files of a GRES that has a plugin.
      Set<Gpu> confined =
          slurmd.isBefore("23.02")
              ? Set.of()
              : renamed.values().stream()
                  .flatMap(List::stream)
                  .flatMap(slot -> slot.gpus().stream())
                  .collect(Collectors.toSet());
      return new GresMap(
          detect.ordered(counted),
          offered,
          !described || !detect.isCertain(counted, offered),
          null,
          detect.method(),
          renamed,
          confined);
    } catch (IllegalArgumentException e) {
      return new GresMap(
          List.of(),
          List.of(),
          true,
          e instanceof ConfError.Thrown known
              ? known.error
              : ConfError.in(config.slurm().path(), Errors.reason(e)));
    }
  }

  private static Map<String, List<GresSlot>> renamed(
      NodeConfig config, Inventory inventory, UnaryOperator<String> nodeOf) {
    List<String> known =
        config.gresTypes().stream().map(type -> type.toLowerCase(Locale.ROOT)).toList();
    Map<String, List<GresSlot>> lists = new LinkedHashMap<>();
    for (Gres entry : config.gresEntries()) {
      if (!entry.isGpu() && !entry.isShare() && known.contains(entry.name())) {
        List<GresSlot> slots =
            counted(entry.name(), config, listed(entry.name(), config, inventory, nodeOf));
        if (slots.stream().anyMatch(slot -> !slot.gpus().isEmpty())) {
          lists.put(entry.name(), slots);
        }
      }
    }
    return lists;
  }

  /** Each name in a File= takes an index, and a whole MultipleFiles= takes one. */
  private static List<GresSlot> listed(
      String gres, NodeConfig config, Inventory inventory, UnaryOperator<String> nodeOf) {
    List<GresSlot> slots = new ArrayList<>();
    for (List<ConfSetting> line : config.gresLines()) {
      Optional<ConfSetting> files = ConfFile.last(line, "file", "files", "multiplefiles");
      if (files.isEmpty() || !NodeConfig.value(line, "name").equalsIgnoreCase(gres)) {
        continue;
      }
      List<String> names = files.get().parsed(HostRange::expand);
      if (names.size() > 1024) {
        throw new ConfError.Thrown(ConfError.at(files.get(), ": it names more than 1024 files"));
      }
      List<List<String>> groups =
          files.get().key().equals("multiplefiles")
              ? List.of(names)
              : names.stream().map(List::of).toList();
      for (List<String> group : groups) {
        slots.add(
            GresSlot.of(NodeConfig.value(line, "type"), group, files.get(), inventory, nodeOf));
      }
    }
    return slots;
  }

  /**
   * Each Gres= entry in turn takes as many slots of its type as it counts. The rest are left open.
   */
  private static List<GresSlot> counted(String gres, NodeConfig config, List<GresSlot> offered) {
    Map<String, Long> counts = new LinkedHashMap<>();
    for (Gres entry : config.gresEntries()) {
      if (entry.name().equals(gres)) {
        counts.merge(entry.type().toLowerCase(Locale.ROOT), entry.amount(), Long::sum);
      }
    }
    List<GresSlot> left = new ArrayList<>(offered);
    List<GresSlot> taken = new ArrayList<>();
    counts.forEach(
        (type, count) -> {
          List<GresSlot> fitting =
              left.stream()
                  .filter(slot -> slot.mayHaveType(type))
                  .sorted(Comparator.comparing(slot -> slot.isDetectedAsOtherThan(type)))
                  .limit(count)
                  .toList();
          taken.addAll(fitting);
          Set<GresSlot> gone = Collections.newSetFromMap(new IdentityHashMap<>());
          gone.addAll(fitting);
          left.removeIf(gone::contains);
        });
    return taken;
  }

  /** Slurm's index for each GPU id that it manages. */
  public Map<GpuId, String> indices() {
    Map<GpuId, String> indices = new LinkedHashMap<>();
    addIndices("", managed, indices);
    renamed.forEach((name, slots) -> addIndices(name + ":", slots, indices));
    return indices;
  }

  private static void addIndices(String prefix, List<GresSlot> slots, Map<GpuId, String> indices) {
    for (int i = 0; i < slots.size(); i++) {
      for (Gpu gpu : slots.get(i).gpus()) {
        indices.putIfAbsent(gpu.id(), prefix + i);
      }
    }
  }

  /**
   * Turns a job's GRES= into GPUs. Throws IllegalArgumentException if the text is not understood.
   *
   * @param stale the files have changed since the job or slurmd started
   */
  public Allocation allocation(String gres, boolean exclusive, boolean stale) {
    Set<GpuId> gpus = new LinkedHashSet<>();
    Set<GpuId> shared = new LinkedHashSet<>();
    boolean uncertain = inferred || stale;
    int unnamed = 0;
    for (Gres entry : Gres.parseList(gres)) {
      List<GresSlot> list = entry.isGpu() || entry.isShare() ? managed : renamed.get(entry.name());
      if (list == null) {
        continue;
      }
      List<Integer> indices = entry.indices();
      // scontrol cuts a long list of indices short, and has none for a GRES without files.
      long count =
          !entry.isShare() && entry.count() >= 0 ? entry.count() : Math.max(1, indices.size());
      List<GresSlot> slots =
          indices.stream().filter(index -> index < list.size()).map(list::get).toList();
      long named = slots.stream().filter(slot -> !uncertain || !slot.gpus().isEmpty()).count();
      unnamed += (int) Math.max(0, count - named);
      for (GresSlot slot : slots) {
        slot.gpus().forEach(gpu -> gpus.add(gpu.id()));
        slot.gpus().stream().filter(gpu -> entry.isShare()).forEach(gpu -> shared.add(gpu.id()));
      }
    }
    int count = gpus.size() + unnamed;
    Allocation allocation =
        Allocation.of("scontrol: GRES=" + gres, List.copyOf(gpus))
            .counting(count)
            .sharing(List.copyOf(shared))
            .inferredIf(count > 0 && (uncertain || unnamed > 0))
            .exclusiveIf(exclusive);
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
