package gpuaudit.scheduler.slurm.control;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.scheduler.Drainer;
import gpuaudit.scheduler.slurm.conf.ConfFile;
import gpuaudit.text.Glob;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds gpu-audit among the programs that slurm.conf has slurmd run. */
record SlurmHooks(Host host, ConfFile conf) {
  private static final Path NHC = Path.of("/etc/nhc/nhc.conf");
  private static final Pattern CALL = Pattern.compile("(?m)^[^#\\n]*gpu[-_]audit");

  Drainer.Hooks read() {
    List<Path> health = ours("healthcheckprogram");
    List<Path> epilogs = ours("epilog");
    List<String> faults = new ArrayList<>();
    Stream.concat(health.stream(), epilogs.stream())
        .filter(
            program ->
                host.stat(program).filter(stat -> (stat.mode().bits() & 0100) != 0).isEmpty())
        .forEach(program -> faults.add("Install " + program + ", and make it executable."));
    if (!health.isEmpty()
        && conf.global("healthcheckinterval")
            .filter(seconds -> !seconds.value().equals("0"))
            .isEmpty()) {
      faults.add("Set HealthCheckInterval=300 in slurm.conf.");
    }
    return new Drainer.Hooks(
        !health.isEmpty(),
        !epilogs.isEmpty(),
        faults,
        "Set HealthCheckProgram=/usr/lib/gpu-audit/packaging/gpu-audit-health and"
            + " HealthCheckInterval=300 in slurm.conf.");
  }

  private List<Path> ours(String key) {
    return conf.lines().stream()
        .flatMap(List::stream)
        .filter(setting -> setting.key().equals(key) && setting.value().startsWith("/"))
        .flatMap(setting -> expanded(Path.of(setting.value())))
        .filter(this::runsUs)
        .toList();
  }

  /** An epilog may be a pattern, as in /etc/slurm/epilog.d/*. */
  private Stream<Path> expanded(Path program) {
    String name = String.valueOf(program.getFileName());
    if (!name.contains("*")) {
      return Stream.of(program);
    }
    try {
      return host.list(Objects.requireNonNull(program.getParent())).stream()
          .filter(file -> Glob.fnmatch(name, String.valueOf(file.getFileName())));
    } catch (IOException unreadable) {
      return Stream.empty();
    }
  }

  private boolean runsUs(Path program) {
    String name = String.valueOf(program.getFileName());
    return name.contains("gpu-audit") || calls(program) || (name.contains("nhc") && calls(NHC));
  }

  private boolean calls(Path file) {
    return CALL.matcher(host.ifReadable(file, Excerpt.WHOLE).orElse("")).find();
  }
}
