package gpuaudit.audit.config;

import gpuaudit.model.settings.Settings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Adds up the config's exemptions, since each finding prints a line of its own to paste there. */
final class ExemptSection {
  /** A line may also be pasted inside the block, at the depth of its keys. */
  private static final List<String> KEYS =
      List.of("users", "groups", "cgroups", "units", "containers", "pods", "exempt");

  private final List<Yaml> blocks = new ArrayList<>();

  private ExemptSection(List<Yaml> outermost) throws IOException {
    for (Yaml block : outermost) {
      blocks.add(block);
      for (Yaml inner : block.every("exempt", KEYS)) {
        if (!inner.every("exempt", KEYS).isEmpty()) {
          throw inner.error("exempt is nested too deeply");
        }
        blocks.add(inner);
      }
    }
  }

  static Settings.Exempt of(List<Yaml> blocks) throws IOException {
    ExemptSection all = new ExemptSection(blocks);
    return new Settings.Exempt(
        all.entries("users"),
        all.entries("groups"),
        all.entries("cgroups"),
        all.entries("units"),
        all.entries("containers"),
        all.entries("pods"));
  }

  private List<String> entries(String key) throws IOException {
    Set<String> entries = new LinkedHashSet<>();
    for (Yaml block : blocks) {
      for (Yaml list : block.every(key, KEYS)) {
        for (String entry : list.words()) {
          check(list, entry);
          entries.add(entry);
        }
      }
    }
    return List.copyOf(entries);
  }

  private static void check(Yaml list, String entry) throws IOException {
    if (list.name().equals("cgroups") && !entry.matches("/+[^/].*")) {
      throw list.error(
          "the cgroup \""
              + entry
              + "\" must be a path below the root, such as /system.slice/jupyter.service");
    }
    if (list.name().equals("pods") && !entry.matches("[^/]+/[^/]+(/[^/]+)?")) {
      throw list.error("the pod \"" + entry + "\" must be NAMESPACE/POD, such as calico-system/*");
    }
  }
}
