package gpuaudit.scheduler.slurm.conf;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.node.process.Daemon;
import gpuaudit.text.HostRange;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What Slurm's files don't say about the slurmd that reads them.
 *
 * @param release such as "24.11.5"; null if unknown, which counts as the newest
 * @param dynamic it was started with -Z, and so describes its own node
 * @param findsNvml whether it is likely to have loaded NVML; only asked where that matters
 */
public record Slurmd(@Nullable String release, boolean dynamic, BooleanSupplier findsNvml) {
  public static final Slurmd UNKNOWN = new Slurmd(null, false, () -> true);

  private static final Pattern MAPPED = Pattern.compile("/\\S*/gres_gpu\\.so|libnvidia-ml\\.so");
  private static final String LIBRARY = "libnvidia-ml.so";

  public static Slurmd of(Install install, Optional<Daemon> daemon, @Nullable String release) {
    return new Slurmd(
        release,
        install.registration() == Install.Registration.DYNAMIC,
        () -> daemon.map(Slurmd::findsNvml).orElse(true));
  }

  boolean isBefore(String other) {
    return isBefore(release, other);
  }

  public static boolean isBefore(@Nullable String release, String other) {
    return release != null && HostRange.sortKey(release).compareTo(HostRange.sortKey(other)) < 0;
  }

  /** From 26.05 slurmd unloads NVML after use, so then only the installed files can tell. */
  private static boolean findsNvml(Daemon daemon) {
    Host host = daemon.host();
    String mapped = daemon.mappings(MAPPED);
    Optional<Path> plugins =
        MAPPED
            .matcher(mapped)
            .results()
            .map(found -> Path.of(found.group()).getParent())
            .filter(Objects::nonNull)
            .findFirst();
    if (mapped.contains(LIBRARY) || plugins.isEmpty()) {
      return true;
    }
    return host.exists(plugins.get().resolve("gpu_nvml.so"))
        && (daemon.hasVariable("LD_LIBRARY_PATH")
            || Stream.of(
                    Path.of("/usr/lib64"),
                    Path.of("/usr/lib"),
                    plugins.get().resolve("..").normalize())
                .anyMatch(dir -> host.exists(dir.resolve(LIBRARY + ".1")))
            || host.ifReadable(
                    Path.of("/etc/ld.so.cache"),
                    Excerpt.matching(Pattern.compile(Pattern.quote(LIBRARY))))
                .orElse("")
                .contains(LIBRARY));
  }
}
