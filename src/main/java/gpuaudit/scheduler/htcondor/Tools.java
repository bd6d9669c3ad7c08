package gpuaudit.scheduler.htcondor;

import gpuaudit.host.Deadline;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.Subprocess;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** HTCondor's own commands. Its configuration language is too rich to read any other way. */
record Tools(List<Path> directories, Map<String, String> environment) {
  private static final Duration PATIENCE = Duration.ofSeconds(8);
  private static final Pattern KNOB =
      Pattern.compile("(?m)^(?:\\w+\\.)*(\\w+) =(.*)\n # at: (.*)$");

  /** A setting, and the place that {@code condor_config_val} gives for it. */
  record Knob(String value, String source) {
    String where() {
      return source.startsWith("<")
          ? "a file in /etc/condor/config.d"
          : source.replaceFirst(", line (\\d+).*", " (line $1)");
    }
  }

  static Tools of(Optional<Proc> daemon) {
    return new Tools(
        daemon
            .flatMap(Proc::executable)
            .map(Path::getParent)
            .map(dir -> List.of(dir.resolveSibling("bin")))
            .orElse(List.of()),
        daemon
            .flatMap(process -> process.environment("CONDOR_CONFIG"))
            .map(file -> Map.of("CONDOR_CONFIG", file))
            .orElse(Map.of()));
  }

  Path find(String command) throws IOException {
    return Subprocess.require(command, directories);
  }

  Subprocess.Result run(Deadline deadline, String command, String... arguments) throws IOException {
    return Subprocess.run(
        find(command), List.of(arguments), environment, "", deadline.atMost(PATIENCE));
  }

  /** As the starter sees them. One that this release does not have is left out. */
  Map<String, Knob> knobs(Deadline deadline) throws IOException {
    Subprocess.Result result =
        run(
            deadline,
            "condor_config_val",
            "-subsystem",
            "STARTER",
            "-verbose",
            "STARTER_HIDE_GPU_DEVICES",
            "BASE_CGROUP",
            "STARTD_ADDRESS_FILE");
    Map<String, Knob> knobs = new TreeMap<>();
    KNOB.matcher(result.out())
        .results()
        .forEach(
            found ->
                knobs.put(
                    found.group(1).toUpperCase(Locale.ROOT),
                    new Knob(found.group(2).strip(), found.group(3))));
    if (!knobs.containsKey("STARTD_ADDRESS_FILE")) {
      throw new IOException(result.complaint());
    }
    return knobs;
  }

  /**
   * Asks this node's startd, never the collector. The job's own .machine.ad is its owner's to edit.
   */
  List<SlotAd> slots(Map<String, Knob> knobs, Deadline deadline) throws IOException {
    String address =
        HostFiles.text(Path.of(Objects.requireNonNull(knobs.get("STARTD_ADDRESS_FILE")).value()))
            .lines()
            .findFirst()
            .orElse("");
    return SlotAd.parse(run(deadline, "condor_status", "-direct", address, "-json").outOrThrow());
  }
}
