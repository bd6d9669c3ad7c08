package gpuaudit.scheduler.slurm.lint;

import gpuaudit.model.evidence.DeviceFamily;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.scheduler.slurm.advice.ConfFault;
import gpuaudit.scheduler.slurm.advice.GresCoverage;
import gpuaudit.scheduler.slurm.conf.ConfError;
import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.Gres;
import gpuaudit.scheduler.slurm.conf.GresMap;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.Slurmd;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a node's GRES lines show with no hardware to go by. Large sites give each node lines of its
 * own that all say the same, so each wording is worked out once. Pure.
 */
final class FileCheck {
  private static final Pattern GPU_FILE = Pattern.compile(DeviceFamily.anyPrefix());

  private final ReviewFindings findings;
  private final Map<List<String>, Boolean> declares = new HashMap<>();
  private final Set<List<String>> sound = new HashSet<>();

  /** {@code findings} hears of each line that can't be understood. */
  FileCheck(ReviewFindings findings) {
    this.findings = findings;
  }

  boolean declaresGpus(NodeConfig config) {
    List<String> wording = wording(config);
    Boolean known = declares.get(wording);
    if (known != null) {
      return known;
    }
    ConfError fault = mapOf(config).fault();
    if (fault != null) {
      findings.notUnderstood(fault);
      return NodeConfig.value(config.line(), "gres").toLowerCase(Locale.ROOT).contains("gpu");
    }
    boolean declared = namesGpus(config);
    declares.put(wording, declared);
    return declared;
  }

  @Nullable ConfFault fault(NodeConfig config) {
    List<String> wording = wording(config);
    if (sound.contains(wording)) {
      return null;
    }
    GresMap map = mapOf(config);
    ConfFault fault =
        map.fault() != null ? null : new GresCoverage(config, map).inFiles().orElse(null);
    if (fault == null) {
      sound.add(wording);
    }
    return fault;
  }

  private static GresMap mapOf(NodeConfig config) {
    return GresMap.of(config, Inventory.EMPTY, UnaryOperator.identity(), Slurmd.UNKNOWN);
  }

  /** The node's Gres= and its lines of gres.conf, without their host names and places. */
  private static List<String> wording(NodeConfig config) {
    List<String> words = new ArrayList<>();
    words.add(NodeConfig.value(config.line(), "gres"));
    for (List<ConfSetting> line : config.gres().lines()) {
      for (ConfSetting setting : line) {
        words.add(setting.key());
        words.add(setting.key().equals("nodename") ? "" : setting.value());
      }
      words.add("\n");
    }
    return words;
  }

  /** A line of gres.conf without NodeName= says nothing of a node that counts no such GRES. */
  private static boolean namesGpus(NodeConfig config) {
    List<String> counted =
        config.gresEntries().stream().filter(entry -> entry.count() != 0).map(Gres::name).toList();
    return counted.contains("gpu")
        || detectsByName(config)
        || config.gres().lines().stream()
            .anyMatch(
                line ->
                    (line.get(0).key().equals("nodename")
                            || counted.contains(
                                NodeConfig.value(line, "name").toLowerCase(Locale.ROOT)))
                        && GPU_FILE
                            .matcher(NodeConfig.value(line, "file", "files", "multiplefiles"))
                            .lookingAt());
  }

  private static boolean detectsByName(NodeConfig config) {
    return !config.autoDetect().equals("off")
        && config.gres().about("nodename").stream()
            .anyMatch(line -> ConfFile.last(line, "autodetect").isPresent());
  }
}
