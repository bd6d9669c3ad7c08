package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonInclude;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a job can be given: a whole GPU, one MIG instance, or one partition of an AMD GPU.
 *
 * @param index the card's place in PCI order, which is how nvidia-smi numbers it
 * @param uuid the card's UUID, if the driver shows it
 * @param nodes the nodes that together give the use of it, the card's own first
 * @param sharedNodes the nodes that every user of such a GPU needs as well
 * @param sideDoors the card's nodes that give no compute
 * @param drmCard a node that gives the use of it alone, without {@code nodes}
 * @param spareCards more such nodes: those that the driver keeps ready for partitions
 */
public record Gpu(
    GpuId id,
    String pci,
    int index,
    String vendor,
    String model,
    @Nullable String uuid,
    int minor,
    @Nullable Mig mig,
    @Nullable Integer partition,
    List<String> nodes,
    List<String> sharedNodes,
    List<String> sideDoors,
    @Nullable String drmCard,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> spareCards) {
  /** A saved report has {@code spareCards} only if there are any. */
  public Gpu {
    spareCards = Objects.requireNonNullElse(spareCards, List.of());
  }

  public Gpu(
      GpuId id,
      String pci,
      int index,
      String vendor,
      String model,
      @Nullable String uuid,
      int minor,
      @Nullable Mig mig,
      @Nullable Integer partition,
      List<String> nodes,
      List<String> sharedNodes,
      List<String> sideDoors) {
    this(
        id,
        pci,
        index,
        vendor,
        model,
        uuid,
        minor,
        mig,
        partition,
        nodes,
        sharedNodes,
        sideDoors,
        null,
        List.of());
  }

  /** A compute instance within a GPU instance. Only nvidia-smi knows its UUID and profile. */
  public record Mig(int gi, int ci, @Nullable String uuid, @Nullable String profile) {
    public Mig(int gi, int ci, @Nullable String uuid) {
      this(gi, ci, uuid, null);
    }
  }

  /** A MIG instance's profile, such as "1g.10gb". Null unless nvidia-smi was asked, and said. */
  public @Nullable String profile() {
    return mig == null ? null : mig.profile();
  }

  /** An inventory has one GPU for each id. Rules compare them often, and this is quick. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Gpu gpu && id.equals(gpu.id);
  }

  @Override
  public int hashCode() {
    return id.hashCode();
  }

  /** The short name in reports: "2" for a GPU, "2/3/0" for an instance on it. */
  public String label() {
    return index + id.part();
  }

  public String kind() {
    return mig == null ? "GPU" : "MIG instance";
  }

  /** Its number within its card, if the card is split: the GPU instance, or the partition. */
  public @Nullable Integer part() {
    return mig == null ? partition : Integer.valueOf(mig.gi());
  }

  public boolean isNvidia() {
    return vendor.equals("NVIDIA");
  }

  /** The card's own node, which its MIG instances share. */
  public String cardNode() {
    return nodes.get(0);
  }

  /** Every node that has a part in reaching it. */
  public List<String> allNodes() {
    return drmCards().isEmpty() ? nodes : Lists.concat(nodes, drmCards());
  }

  /** The same instance, with other names. */
  public Gpu with(Mig names) {
    return new Gpu(
        id,
        pci,
        index,
        vendor,
        model,
        uuid,
        minor,
        names,
        partition,
        nodes,
        sharedNodes,
        sideDoors,
        drmCard,
        spareCards);
  }

  /** The same, with more card nodes that lead to it and more that may. */
  public Gpu withSpares(List<String> cards, List<String> spareNodes) {
    return new Gpu(
        id,
        pci,
        index,
        vendor,
        model,
        uuid,
        minor,
        mig,
        partition,
        nodes,
        sharedNodes,
        spareNodes,
        drmCard,
        cards);
  }

  /** The nodes that each give the use of it alone. */
  public List<String> drmCards() {
    return drmCard == null ? spareCards : Lists.concat(List.of(drmCard), spareCards);
  }

  /** Whether any of these nodes is one of its {@link #drmCards}. */
  public boolean hasCardAmong(Collection<String> paths) {
    return !Collections.disjoint(drmCards(), paths);
  }

  /** The node that no other GPU or instance needs. */
  public String ownNode() {
    return nodes.get(nodes.size() - 1);
  }

  public static List<GpuId> ids(Collection<Gpu> gpus) {
    return gpus.stream().map(Gpu::id).toList();
  }

  /** "GPU 0", "GPUs 1 and 2", "24 MIG instances on GPUs 2, 3 and 4", "no GPU". */
  public static String describe(Collection<Gpu> gpus) {
    List<String> whole = gpus.stream().filter(gpu -> gpu.mig == null).map(Gpu::label).toList();
    List<Gpu> split = gpus.stream().filter(gpu -> gpu.mig != null).toList();
    List<String> parts = new ArrayList<>();
    if (!whole.isEmpty()) {
      parts.add(named("GPU", whole));
    }
    if (split.size() > 4) {
      List<Integer> cards = split.stream().map(Gpu::index).distinct().toList();
      parts.add(split.size() + " MIG instances on " + named("GPU", cards));
    } else if (!split.isEmpty()) {
      parts.add(named("MIG instance", split.stream().map(Gpu::label).toList()));
    }
    return parts.isEmpty() ? "no GPU" : String.join(", and ", parts);
  }

  private static String named(String noun, List<?> names) {
    return Words.plural(names.size(), noun) + " " + Words.list(names);
  }
}
