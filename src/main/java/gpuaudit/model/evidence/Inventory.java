package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonInclude;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The GPUs that the hardware and the driver show, whatever any scheduler knows of them. */
public record Inventory(
    @Nullable String driver,
    List<Gpu> gpus,
    List<DeviceNode> nodes,
    List<Unavailable> unavailable,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<Unaudited> unaudited) {
  public static final Inventory EMPTY = new Inventory(null, List.of(), List.of(), List.of());

  /** A saved report has {@code unaudited} only if there are any. */
  public Inventory {
    unaudited = Objects.requireNonNullElse(unaudited, List.of());
  }

  public Inventory(
      @Nullable String driver,
      List<Gpu> gpus,
      List<DeviceNode> nodes,
      List<Unavailable> unavailable) {
    this(driver, gpus, nodes, unavailable, List.of());
  }

  /**
   * An accelerator of no known family.
   *
   * @param kind such as "TPU 1ae0:0063"
   */
  public record Unaudited(String pci, String kind) {}

  /**
   * A GPU on the bus that no job can be audited against.
   *
   * @param deliberate it is withheld or has nothing to use, so nothing is wrong
   */
  public record Unavailable(String pci, String reason, boolean deliberate) {}

  /** The GPUs with these ids, in inventory order. */
  public List<Gpu> withIds(Collection<GpuId> ids) {
    return gpus.stream().filter(gpu -> ids.contains(gpu.id())).toList();
  }

  public List<Gpu> gpusWhere(Predicate<Gpu> test) {
    return gpus.stream().filter(test).toList();
  }

  public Optional<DeviceNode> node(String path) {
    for (DeviceNode node : nodes) {
      if (node.path().equals(path)) {
        return Optional.of(node);
      }
    }
    return Optional.empty();
  }

  /**
   * What a set of nodes gives the use of. The narrowest that is named says what is meant: a compute
   * instance, a GPU instance, or else a whole card. A card's node beside stale capabilities means
   * none of them.
   */
  public List<Gpu> grantedBy(Collection<String> paths) {
    boolean namesCapability = paths.stream().anyMatch(path -> path.contains("nvidia-cap"));
    for (int level = 2; level >= (namesCapability ? 1 : 0); level--) {
      int at = level;
      List<Gpu> named =
          gpus.stream()
              .filter(
                  gpu ->
                      (at < gpu.nodes().size() && paths.contains(gpu.nodes().get(at)))
                          || (at == 0 && gpu.hasCardAmong(paths)))
              .toList();
      if (!named.isEmpty()) {
        return named;
      }
    }
    return List.of();
  }

  /** Whether the node has GPUs, and every one of them is rightly out of the audit. */
  public boolean allWithheld() {
    return gpus.isEmpty()
        && unaudited.isEmpty()
        && !unavailable.isEmpty()
        && unavailable.stream().allMatch(Unavailable::deliberate);
  }

  /** The same, with this card out of the audit, whether or not it works. Its nodes stay. */
  public Inventory withholding(String pci, String reason) {
    if (gpus.stream().noneMatch(gpu -> gpu.pci().equals(pci))
        && unavailable.stream().noneMatch(card -> card.pci().equals(pci))
        && unaudited.stream().noneMatch(card -> card.pci().equals(pci))) {
      return this;
    }
    return new Inventory(
        driver,
        gpus.stream().filter(gpu -> !gpu.pci().equals(pci)).toList(),
        nodes,
        Stream.concat(
                unavailable.stream().filter(card -> !card.pci().equals(pci)),
                Stream.of(new Unavailable(pci, reason, true)))
            .toList(),
        unaudited.stream().filter(card -> !card.pci().equals(pci)).toList());
  }

  /** The same, and its nodes go too, so that nobody is asked about them. */
  public Inventory ignoring(String pci, String reason) {
    List<String> own =
        gpus.stream()
            .filter(gpu -> gpu.pci().equals(pci))
            .flatMap(gpu -> Stream.concat(gpu.allNodes().stream(), gpu.sideDoors().stream()))
            .toList();
    return new Inventory(
            driver,
            gpus,
            nodes.stream().filter(node -> !own.contains(node.path())).toList(),
            unavailable,
            unaudited)
        .withholding(pci, reason);
  }

  /** The units of each card: the GPU itself, or its instances or partitions. */
  public List<List<Gpu>> cards() {
    return List.copyOf(Lists.grouped(gpus, Gpu::pci).values());
  }

  public int cardCount() {
    return cards().size();
  }

  public int migCount() {
    return (int) gpus.stream().filter(gpu -> gpu.mig() != null).count();
  }

  /** "8 GPUs with 32 MIG instances". */
  public String size() {
    String instances = migCount() == 0 ? "" : " with " + Words.count(migCount(), "MIG instance");
    return Words.count(cardCount(), "GPU") + instances;
  }

  /**
   * What an admin means by a name: an id, a label, a PCI address in any style, a UUID or the start
   * of one, or a device node. Naming a card names all its instances. Empty if nothing fits.
   */
  public List<Gpu> named(String name) {
    String wanted = DeviceFamily.nodeOf(name.strip().toLowerCase(Locale.ROOT));
    String address =
        wanted
            .replaceFirst("^0000(\\p{XDigit}{4}:)", "$1")
            .replaceFirst("^\\p{XDigit}{2}:\\p{XDigit}{2}\\.", "0000:$0");
    List<Gpu> found = gpus.stream().filter(gpu -> answersTo(gpu, wanted, address)).toList();
    return found.stream().map(Gpu::pci).distinct().count() == 1 ? found : List.of();
  }

  private static boolean answersTo(Gpu gpu, String name, String address) {
    Gpu.Mig mig = gpu.mig();
    String cardUuid = gpu.uuid() == null ? "" : gpu.uuid().toLowerCase(Locale.ROOT);
    return address.equals(gpu.id().toString())
        || address.equals(gpu.pci())
        || name.equals(gpu.label())
        || name.equals(String.valueOf(gpu.index()))
        || gpu.allNodes().stream().anyMatch(name::equalsIgnoreCase)
        || startsUuid(name, cardUuid)
        || (mig != null
            && mig.uuid() != null
            && (name.equalsIgnoreCase(mig.uuid()) || startsUuid(name, mig.uuid())))
        || (mig != null && name.equals("mig-" + cardUuid + "/" + mig.gi() + "/" + mig.ci()));
  }

  /** Eight digits or more, with or without the "GPU-" or "MIG-" before them. */
  private static boolean startsUuid(String name, String uuid) {
    String whole = uuid.toLowerCase(Locale.ROOT);
    String digits = whole.replaceFirst("^(gpu|mig)-", "");
    // An instance's UUID of the older kind starts with its card's, and so names no one instance.
    return !digits.startsWith("gpu-")
        && ((name.length() >= 8 && digits.startsWith(name))
            || (name.length() >= 8 + whole.length() - digits.length() && whole.startsWith(name)));
  }
}
