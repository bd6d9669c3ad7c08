package gpuaudit.lab;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A node and a Slurm configuration, drawn from a seed. Some are sound and some are not.
 *
 * @param script stages the node and starts Slurm
 * @param requests the --gres of jobs that together take all that Slurm hands out
 * @param byCard Slurm hands out a MIG card whole, so a job rightly has all its instances
 */
record MadeUpSlurm(String script, List<String> requests, boolean byCard) {
  /** What Slurm could hand out: a card, or an instance on it. */
  private record Unit(String type, String files) {}

  static MadeUpSlurm of(SlurmRelease release, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    String method = method(release, random);
    boolean listed = method.equals("off") || random.nextInt(3) == 0;
    boolean library =
        (method.equals("nvml") && (!listed || release == SlurmRelease.V22_05))
            || random.nextInt(3) > 0;
    boolean byCard = !listed && (method.equals("nvidia") || (method.equals("full") && !library));
    List<Integer> minors =
        new ArrayList<>(
            IntStream.range(0, 2 + random.nextInt(3)).map(i -> i == 3 ? 10 : i).boxed().toList());
    Collections.shuffle(minors, new Random(random.nextLong()));

    StringBuilder script = new StringBuilder("gpus " + join(minors, " ") + "\n");
    boolean withMig = random.nextInt(5) < 2;
    // A type that NVML's name does not hold can only be given to a listed file.
    List<String> cardTypes =
        listed && random.nextBoolean() ? List.of("a100-sxm4", "big") : List.of("a100-sxm4");
    List<Unit> units = new ArrayList<>();
    for (int minor : minors) {
      List<Integer> instances =
          withMig && minor < 2
              ? List.of(1, 7, 8).subList(random.nextInt(2), 2 + random.nextInt(2))
              : List.of();
      if (!instances.isEmpty()) {
        script.append("mig %d %s\n".formatted(minor, join(instances, " ")));
      }
      if (instances.isEmpty() || byCard) {
        units.add(
            new Unit(cardTypes.get(random.nextInt(cardTypes.size())), "File=/dev/nvidia" + minor));
      } else {
        instances.forEach(gi -> units.add(instance(release, minor, gi)));
      }
    }
    Collections.shuffle(units, new Random(random.nextLong()));
    if (listed && random.nextInt(6) == 0) {
      units.remove(0);
    }

    boolean typed = random.nextBoolean();
    Map<String, Integer> counts = new LinkedHashMap<>();
    units.forEach(unit -> counts.merge(typed ? "gpu:" + unit.type() : "gpu", 1, Integer::sum));
    if (random.nextInt(5) == 0) {
      counts.computeIfPresent(
          counts.keySet().iterator().next(), (type, count) -> Math.max(1, count - 1));
    }
    boolean shards = !withMig && random.nextInt(5) == 0;
    List<String> gres = new ArrayList<>();
    List<String> requests = new ArrayList<>();
    counts.forEach(
        (type, count) -> {
          gres.add(type + ":" + count);
          requests.addAll(Collections.nCopies(count, type + ":1"));
        });
    if (shards) {
      gres.add("shard:" + 2 * requests.size());
      requests.set(requests.size() - 1, "shard:1");
      requests.add("shard:1");
    }

    script
        .append(library ? "nvml\n" : "")
        .append("slurm_conf %s <<CONF\nAutoDetect=%s\n".formatted(join(gres, ","), method));
    units.stream()
        .filter(unit -> listed)
        .forEach(
            unit ->
                script.append(
                    "%sName=gpu %s %s\n"
                        .formatted(
                            seed % 3 == 0 && random.nextBoolean() ? "NodeName=gpu01 " : "",
                            typed ? "Type=" + unit.type() : "",
                            unit.files())));
    script.append("CONF\nslurm_detects\n").append(fault(random));
    return new MadeUpSlurm(script + "STATES='idle|inval|drain.*' slurm_start\n", requests, byCard);
  }

  private static String method(SlurmRelease release, SplittableRandom random) {
    int known =
        switch (release) {
          case V22_05 -> 5;
          case V24_11 -> 6;
          case V26_05 -> 8;
        };
    return List.of("off", "off", "nvml", "nvml", "nvml", "nvidia", "full", "full")
        .get(random.nextInt(known));
  }

  private static String fault(SplittableRandom random) {
    return switch (random.nextInt(14)) {
      case 0 -> "sed -i /ConstrainDevices/d /etc/slurm/cgroup.conf\n";
      case 1 -> "sed -i s,task/cgroup,task/none, /etc/slurm/slurm.conf\n";
      default -> "";
    };
  }

  private static Unit instance(SlurmRelease release, int minor, int gi) {
    // 22.05 rounds the memory down.
    String large = release == SlurmRelease.V22_05 ? "3g.39gb" : "3g.40gb";
    int capability = 3 + 135 * minor + 9 * gi;
    return new Unit(
        gi < 3 ? large : "1g.10gb",
        "MultipleFiles=/dev/nvidia%d,/dev/nvidia-caps/nvidia-cap%d,/dev/nvidia-caps/nvidia-cap%d"
            .formatted(minor, capability, capability + 1));
  }

  private static String join(List<?> items, String separator) {
    return items.stream().map(String::valueOf).collect(Collectors.joining(separator));
  }
}
