package gpuaudit.host.live;

import gpuaudit.host.DriverFiles;
import gpuaudit.host.Stat;
import gpuaudit.host.Trust;
import java.io.IOException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the driver said of each GPU that can be suspended, when a run last found it awake. That has
 * its UUID, by which a job may have been given it, and which nothing tells while it sleeps.
 */
record LastAwake(Root root) {
  private static final Path DIRECTORY = Path.of("/run/gpu-audit/gpus");
  private static final Pattern OF_A_GPU =
      Pattern.compile("/proc/driver/[^/]+/gpus/(?<address>[\\p{XDigit}:.]+)/(?<name>\\w+)");

  /** The text of a driver's file, with what is remembered of it if its GPU is suspended. */
  String complete(String file, String text) {
    Matcher gpu = OF_A_GPU.matcher(file);
    if (!gpu.matches() || text.isEmpty()) {
      return text;
    }
    Path device = Path.of("/sys/bus/pci/devices", gpu.group("address"));
    Path power = root.resolve(device.resolve("power"));
    if (LocalFiles.stat(power).isEmpty()
        || LocalFiles.value(power.resolve("control")).equals(Optional.of("on"))) {
      return text;
    }
    // The link is made anew when the driver binds the GPU again, which may change its minor.
    String binding =
        LocalFiles.stat(root.resolveLink(device.resolve("driver")), LinkOption.NOFOLLOW_LINKS)
                .map(Stat::inode)
                .orElse(0L)
            + "\n";
    Path kept = DIRECTORY.resolve(gpu.group("address") + "-" + gpu.group("name"));
    String before = LocalFiles.value(kept).orElse("");
    try {
      if (text.equals(DriverFiles.SUSPENDED) && before.startsWith(binding)) {
        Trust.requireRootOnly(LiveHost.local(), kept);
        return text + before.substring(binding.length());
      }
      if (!text.equals(DriverFiles.SUSPENDED)
          && Self.isRoot()
          && !before.equals((binding + text).strip())) {
        RunDirectory.write(kept, binding + text);
      }
      return text;
    } catch (IOException unusable) {
      return text; // the GPU is audited all the same, without its names
    }
  }
}
