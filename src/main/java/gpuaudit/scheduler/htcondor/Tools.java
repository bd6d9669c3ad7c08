package gpuaudit.scheduler.htcondor;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.node.process.Daemon;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** HTCondor's own commands. Its configuration language is too rich to read any other way. */
record Tools(Host host, List<Path> directories, Map<String, String> environment) {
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

  static Tools of(Host host, Optional<Daemon> daemon) {
    return new Tools(
        host,
        daemon
            .flatMap(Daemon::executable)
            .map(Path::getParent)
            .map(dir -> List.of(dir.resolveSibling("bin")))
            .orElse(List.of()),
        daemon
            .flatMap(startd -> startd.variable("CONDOR_CONFIG"))
            .map(file -> Map.of("CONDOR_CONFIG", file))
            .orElse(Map.of()));
  }

  Path find(String command) throws IOException {
    return host.require(command, directories);
  }

  Command.Result run(Deadline deadline, String command, String... arguments) throws IOException {
    return run(command(command, arguments), deadline);
  }

  private Command.Result run(Command command, Deadline deadline) throws IOException {
    return host.run(command, deadline.atMost(PATIENCE));
  }

  private Command command(String name, String... arguments) throws IOException {
    return Command.of(find(name), List.of(arguments), environment);
  }

  /** As the starter sees them. One that this release does not have is left out. */
  Map<String, Knob> knobs(Deadline deadline) throws IOException {
    Command query =
        command(
            "condor_config_val",
            "-subsystem",
            "STARTER",
            "-verbose",
            "STARTER_HIDE_GPU_DEVICES",
            "BASE_CGROUP",
            "STARTD_ADDRESS_FILE");
    Command.Result result = run(query.keeping(Excerpt.matching(KNOB)), deadline);
    Map<String, Knob> knobs = new TreeMap<>();
    for (MatchResult knob : KNOB.matcher(result.out()).results().toList()) {
      knobs.put(
          knob.group(1).toUpperCase(Locale.ROOT), new Knob(knob.group(2).strip(), knob.group(3)));
    }
    if (!knobs.containsKey("STARTD_ADDRESS_FILE")) {
      throw new IOException(result.complaint());
    }
    return knobs;
  }

  /**
   * Evaluates a boolean setting as a daemon does. An empty one has its default, which is true.
   *
   * @return nothing if it is neither true nor false
   */
  Optional<Boolean> truthOf(String value, Deadline deadline) throws IOException {
    if (value.matches("(?i)true|false|[01]?")) {
      return Optional.of(!value.matches("(?i)false|0"));
    }
    Command evaluate =
        command("classad_eval", "-quiet", "[]", "ifThenElse(" + value + ", true, false)")
            .keeping(Excerpt.WHOLE);
    String answer = run(evaluate, deadline).outOrThrow().strip();
    return Optional.of(answer).filter(it -> it.matches("true|false")).map(Boolean::valueOf);
  }

  /**
   * Asks this node's startd, never the collector. The job's own .machine.ad is its owner's to edit.
   */
  List<SlotAd> slots(Map<String, Knob> knobs, Deadline deadline) throws IOException {
    Path file = Path.of(Objects.requireNonNull(knobs.get("STARTD_ADDRESS_FILE")).value());
    String address =
        host.text(file, Excerpt.of((text, aliases) -> "<address>")).lines().findFirst().orElse("");
    Command status =
        command("condor_status", "-direct", address, "-json")
            .filedAs("condor_status -direct")
            .keeping(SlotAd.EXCERPT);
    return SlotAd.parse(run(status, deadline).outOrThrow());
  }
}
