package gpuaudit.collect.scheduler.slurm;

import gpuaudit.collect.scheduler.Daemon;
import gpuaudit.collect.scheduler.Drainer;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.snapshot.ProcessTable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Drains and resumes this node, with the commands that are installed beside slurmd. */
record SlurmDrainer(Install install, NodeConfig config, @Nullable Instant daemonStart)
    implements Drainer {
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** The keys of slurm.conf that can mend a leak. A new partition or node mends none. */
  private static final Pattern BEARING =
      Pattern.compile(
          "(proctrack|task|prolog|epilog|gres|select|launch|namespace|jobcontainer|slurmdparam).*");

  /** A node whose slurmd is down can be drained too, if the commands are in a usual place. */
  static Optional<Drainer> of(Host host, ProcessTable processes, Deadline deadline) {
    Optional<Daemon> slurmd = Daemon.oldest(host, processes, "slurmd");
    if (slurmd.isEmpty() && host.find("scontrol", List.of()).isEmpty()) {
      return Optional.empty();
    }
    Install install = Install.of(host, slurmd);
    // The kernel rounds a start time down to a hundredth of a second.
    Instant start = slurmd.map(it -> processes.started(it.process()).plusMillis(30)).orElse(null);
    return Optional.of(
        new SlurmDrainer(install, NodeName.find(install, Set.of(), deadline), start));
  }

  @Override
  public String node() {
    return install.host().variable("SLURMD_NODENAME").orElse(config.name());
  }

  @Override
  public State state(Deadline deadline) throws IOException {
    String row =
        run(
                deadline,
                "sinfo",
                "--all",
                "--noheader",
                "--Node",
                "--nodes=" + node(),
                "--format=%T|%E")
            .lines()
            .filter(line -> line.contains("|"))
            .findFirst()
            .orElseThrow(() -> new IOException("sinfo shows no node named " + node()));
    String state = row.substring(0, row.indexOf('|'));
    String reason = row.substring(state.length() + 1).strip().replaceFirst("^none$", "");
    return new State(
        reason.isEmpty() && !state.matches("(drain|down|fail).*"),
        state.startsWith("drain"),
        reason);
  }

  @Override
  public void drain(String reason, Deadline deadline) throws IOException {
    run(deadline, "scontrol", "update", "NodeName=" + node(), "State=DRAIN", "Reason=" + reason);
  }

  @Override
  public void resume(Deadline deadline) throws IOException {
    run(deadline, "scontrol", "update", "NodeName=" + node(), "State=RESUME");
  }

  @Override
  public Optional<String> loadedSettings() {
    // A configless slurmd writes the files itself, as it loads them.
    if (daemonStart == null
        || Stream.of(config.slurm(), config.cgroup(), config.gres())
            .anyMatch(
                file -> !Install.isFetched(file.path()) && file.changed().isAfter(daemonStart))) {
      return Optional.empty();
    }
    Stream<Setting> general =
        config.slurm().lines().stream()
            .map(line -> line.get(0))
            .filter(setting -> BEARING.matcher(setting.key()).matches());
    return Optional.of(
        Stream.of(
                general,
                config.gresSetting().stream(),
                config.cgroup().lines().stream().flatMap(List::stream),
                config.gresLines().stream().flatMap(List::stream))
            .flatMap(settings -> settings)
            .filter(setting -> !setting.key().equals("nodename"))
            .map(setting -> setting.key() + "=" + setting.value())
            .collect(Collectors.joining(" ")));
  }

  private String run(Deadline deadline, String command, String... arguments) throws IOException {
    return install
        .host()
        .run(install.command(command, List.of(arguments), Map.of()), deadline.atMost(PATIENCE))
        .outOrThrow();
  }
}
