package gpuaudit.scheduler.engine;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.JobId;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.cdi.Cdi;
import gpuaudit.scheduler.cdi.PassedNode;
import gpuaudit.scheduler.container.ContainerSpec;
import gpuaudit.text.Lists;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The GPUs that a container requested of its engine, which are its allocation.
 *
 * @param units what each request stands for; an empty one is a GPU that can't be named
 * @param names those that it gave, of which nvidia-smi may have to resolve some
 * @param guessed an instance was named by a number that only nvidia-smi knows
 * @param unusable the instances of split cards that it requested whole, and so can't use
 */
record Requested(List<List<Gpu>> units, List<String> names, boolean guessed, List<Gpu> unusable) {
  static final Requested NOTHING = new Requested(List.of(), List.of(), false, List.of());

  private static final Pattern INSTANCE = Pattern.compile("(\\d{1,4}):(\\d{1,4})");

  static Requested ofNodes(List<PassedNode> nodes, Inventory inventory) {
    Predicate<Gpu> hasInstance = gpu -> PassedNode.includes(nodes, gpu.nodes().get(1), inventory);
    return PassedNode.gpus(nodes, inventory).stream()
        .map(card -> isSplit(card) && card.stream().anyMatch(hasInstance) ? of(card) : ofCard(card))
        .reduce(NOTHING, Requested::and);
  }

  /** One of the values of --gpus device= or of NVIDIA's variable, or a CDI name by today's spec. */
  static Requested ofName(String device, JobId job, NodeView view, Cdi cdi) {
    Inventory inventory = view.inventory();
    String name = ContainerSpec.plain(device);
    Matcher instance = INSTANCE.matcher(name);
    Optional<List<PassedNode>> spec = Cdi.isName(device) ? cdi.nodes(device) : Optional.empty();
    if (spec.isPresent()) {
      Requested today = ofNodes(spec.get(), inventory);
      return new Requested(today.units, List.of(), instance.matches(), today.unusable);
    }
    if (device.contains("=") && !device.substring(0, device.indexOf('=')).contains("gpu")) {
      return NOTHING;
    }
    if (name.equals("all")) {
      return of(inventory.gpus());
    }
    if (instance.matches()) { // nvidia-smi mostly counts a card's instances in the driver's order.
      List<Gpu> likely =
          inventory.named(instance.group(1)).stream()
              .skip(Long.parseLong(instance.group(2)))
              .limit(1)
              .toList();
      return new Requested(List.of(likely), List.of(), true, List.of());
    }
    List<Gpu> named = GpuNames.named(name, job, view);
    return name.matches("\\d+|GPU-.*")
        ? ofCard(named)
        : new Requested(List.of(named), List.of(name), false, List.of());
  }

  /** `--gpus 2` means the first two cards, and a negative count all there is. */
  static Requested ofCount(int count, Inventory inventory) {
    return count < 0
        ? of(inventory.gpus())
        : inventory.cards().stream()
            .filter(card -> card.get(0).index() < count)
            .map(Requested::ofCard)
            .reduce(NOTHING, Requested::and);
  }

  private static Requested ofCard(List<Gpu> card) {
    return isSplit(card) ? new Requested(List.of(), List.of(), false, card) : of(card);
  }

  private static boolean isSplit(List<Gpu> card) {
    return !card.isEmpty() && card.get(0).mig() != null;
  }

  private static Requested of(List<Gpu> gpus) {
    return new Requested(List.of(gpus), List.of(), false, List.of());
  }

  Requested and(Requested other) {
    List<List<Gpu>> all = Lists.concat(units, other.units);
    Set<String> served =
        all.stream().flatMap(List::stream).map(Gpu::pci).collect(Collectors.toSet());
    return new Requested(
        all,
        Lists.concat(names, other.names),
        guessed || other.guessed,
        Stream.concat(unusable.stream(), other.unusable.stream())
            .filter(gpu -> !served.contains(gpu.pci()))
            .distinct()
            .toList());
  }

  Allocation allocation(Path source, JobId job, NodeView view) {
    Allocation plain = GpuNames.allocation(source.toString(), units);
    return plain
        .inferredIf(plain.inferred() || guessed)
        .doubting(GpuNames.doubt(units, names, job, view));
  }
}
