package gpuaudit.scheduler.slurm.lint;

import gpuaudit.scheduler.slurm.conf.ConfError;
import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.text.Lists;
import gpuaudit.text.Words;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Finds a key that is one slip away from one that confines GPUs. Slurm refuses it. Other unknown
 * keys pass, since each release of Slurm adds some.
 */
final class Misspellings {
  private Misspellings() {}

  static List<ConfError> in(NodeConfig files) {
    return Lists.concat(
        in(files.slurm(), "TaskPlugin", "GresTypes", "NodeName", "Gres"),
        in(files.cgroup(), "ConstrainDevices", "CgroupPlugin"),
        in(
            files.gres(),
            "NodeName",
            "Name",
            "Type",
            "File",
            "Files",
            "MultipleFiles",
            "AutoDetect"));
  }

  /** A key that is misspelled on many lines is named once. */
  private static List<ConfError> in(ConfFile file, String... known) {
    Map<String, ConfSetting> firstOfKey = new LinkedHashMap<>();
    file.lines().forEach(line -> line.forEach(it -> firstOfKey.putIfAbsent(it.key(), it)));
    Stream.of(known).forEach(key -> firstOfKey.remove(key.toLowerCase(Locale.ROOT)));
    String what = " has the key \"%s\", which Slurm refuses; write %s";
    return firstOfKey.values().stream()
        .flatMap(
            typed ->
                Stream.of(known)
                    .filter(key -> Words.isOneSlipFrom(typed.key(), key.toLowerCase(Locale.ROOT)))
                    .limit(1)
                    .map(key -> ConfError.at(typed, what.formatted(typed.key(), key))))
        .toList();
  }
}
