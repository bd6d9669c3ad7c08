package gpuaudit.command.self;

import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.finding.Severity;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What CUDA_VISIBLE_DEVICES and its kin select. A runtime numbers only the GPUs that it can open,
 * from 0, so the numbers that the node or the scheduler has for them do not apply.
 */
final class Masks {
  private static final String CUDA = "CUDA_VISIBLE_DEVICES";
  private static final String HIP = "HIP_VISIBLE_DEVICES";
  private static final String LEVEL_ZERO = "ZE_AFFINITY_MASK";

  private final Function<String, Optional<String>> environment;
  private final List<SelfReport.Mask> masks = new ArrayList<>();
  private final List<SelfReport.Trouble> troubles = new ArrayList<>();

  /** {@code open} are the GPUs that this process can open, in bus order. */
  Masks(Function<String, Optional<String>> environment, List<Gpu> open) {
    this.environment = environment;
    apply(CUDA, of("NVIDIA", open));
    // HIP and OpenCL choose among what the ROCm runtime has left them.
    List<Gpu> rocm = apply("ROCR_VISIBLE_DEVICES", of("AMD", open));
    apply(environment.apply(HIP).isPresent() ? HIP : CUDA, rocm);
    apply("GPU_DEVICE_ORDINAL", rocm);
    apply(LEVEL_ZERO, of("Intel", open));
    if (open.isEmpty()) {
      for (String name : List.of(CUDA, "ROCR_VISIBLE_DEVICES", HIP, LEVEL_ZERO)) {
        environment
            .apply(name)
            .map(value -> new SelfReport.Mask(name, value, List.of(), "no GPU, as none opens"))
            .ifPresent(masks::add);
      }
    }
  }

  List<SelfReport.Mask> masks() {
    return masks;
  }

  List<SelfReport.Trouble> troubles() {
    return troubles;
  }

  private static List<Gpu> of(String vendor, List<Gpu> gpus) {
    return gpus.stream().filter(gpu -> gpu.vendor().equals(vendor)).toList();
  }

  /** Schedulers set every vendor's variable, so one with nothing to choose from is left out. */
  private List<Gpu> apply(String name, List<Gpu> choice) {
    String value = environment.apply(name).orElse(null);
    if (value == null || choice.isEmpty() || (value.isEmpty() && name.equals(LEVEL_ZERO))) {
      return choice;
    }
    List<Gpu> selected = new ArrayList<>();
    String invalid = null;
    boolean repeats = false;
    for (String entry : value.isBlank() ? new String[0] : value.split(",", -1)) {
      // Level Zero's "0.1" is a tile of device 0.
      String word = name.equals(LEVEL_ZERO) ? entry.replaceFirst("\\..*", "") : entry;
      List<Gpu> named = named(word.strip(), choice);
      if (named.size() > 1 && word.strip().startsWith("MIG-")) {
        masks.add(
            new SelfReport.Mask(
                name, value, List.of(), "a MIG instance by its UUID, which was not checked"));
        return choice;
      }
      if (named.size() == 1) {
        repeats |= selected.contains(named.get(0)) && name.equals(CUDA) && choice.get(0).isNvidia();
        named.stream().filter(gpu -> !selected.contains(gpu)).forEach(selected::add);
      } else {
        invalid = word.strip();
        if (!name.equals(LEVEL_ZERO)) {
          break; // the others read no further
        }
      }
    }
    List<Gpu> result = repeats ? List.of() : selected;
    masks.add(new SelfReport.Mask(name, value, Gpu.ids(result), Gpu.describe(result)));
    String setting = name + "=" + value;
    if (repeats) {
      complain(
          "mask-repeats", setting + " names a GPU twice, so CUDA refuses to start.", name, choice);
    } else if (invalid != null && !invalid.matches("|-1|NoDevFiles")) {
      complain("mask-out-of-range", outOfRange(setting, invalid, choice, result), name, choice);
    } else if (result.isEmpty()) {
      complain("mask-empty", setting + " hides every GPU from programs.", name, choice);
    }
    return result;
  }

  private static List<Gpu> named(String word, List<Gpu> choice) {
    if (word.matches("\\d{1,6}")) {
      return choice.stream().skip(Integer.parseInt(word)).limit(1).toList();
    }
    String start = word.toLowerCase(Locale.ROOT);
    if (start.startsWith("mig-gpu-")) {
      return choice.stream()
          .filter(gpu -> start.equalsIgnoreCase("MIG-" + gpu.uuid() + gpu.id().part()))
          .toList();
    }
    if (start.startsWith("mig-")) {
      // Only nvidia-smi knows these, and asking it would wake the GPUs.
      return choice.stream().filter(gpu -> gpu.mig() != null).toList();
    }
    List<Gpu> found =
        choice.stream()
            .filter(gpu -> start.startsWith("gpu-"))
            .filter(gpu -> String.valueOf(gpu.uuid()).toLowerCase(Locale.ROOT).startsWith(start))
            .toList();
    // A split card's UUID stands for its first instance.
    return found.stream().map(Gpu::pci).distinct().count() == 1 ? found.subList(0, 1) : List.of();
  }

  private static String outOfRange(String setting, String word, List<Gpu> choice, List<Gpu> left) {
    return "%s selects %s, since \"%s\" names none of the GPUs that open here. Programs number those from 0, so %s %s."
        .formatted(
            setting,
            left.isEmpty() ? "no GPU" : "only " + Gpu.describe(left),
            word,
            Gpu.describe(choice),
            choice.size() == 1 ? "is 0" : "are 0 to " + (choice.size() - 1));
  }

  private void complain(String cause, String message, String name, List<Gpu> choice) {
    String all =
        String.join(
            ",", Stream.iterate(0, i -> i + 1).limit(choice.size()).map(String::valueOf).toList());
    troubles.add(
        new SelfReport.Trouble(
            "bad-mask",
            Severity.WARNING,
            cause,
            Gpu.ids(choice),
            message,
            Words.sentences(
                "Run `export " + name + "=" + all + "`.",
                "Look for a line in your script or shell profile that sets it.")));
  }
}
