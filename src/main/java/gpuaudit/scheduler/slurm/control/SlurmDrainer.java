package gpuaudit.scheduler.slurm.control;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.Drainer;
import gpuaudit.scheduler.slurm.conf.ConfSetting;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.NodeName;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Drains and resumes this node, with the commands that are installed beside slurmd. */
public record SlurmDrainer(Install install, NodeConfig config, @Nullable Instant daemonStart)
    implements Drainer {
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** The keys of slurm.conf that can mend a leak. A new partition or node mends none. */
  private static final Pattern BEARING =
      Pattern.compile(
          "(proctrack|task|prolog|epilog|gres|select|launch|namespace|jobcontainer|slurmdparam).*");

  private static final Pattern STATE = Pattern.compile("(?m)^ +State=(\\S+)");

  /** A reason's further lines are indented to its first. */
  private static final Pattern REASON = Pattern.compile("(?m)^ +Reason=(.*(?:\\n {10}.*)*)");

  /** Who gave the reason and when, and how far a reboot has come. */
  private static final Pattern SLURMS_ADDITIONS =
      Pattern.compile(
          "(?i) \\[[^\\[\\]]*@[^\\[\\]]*]| : (reboot issued|reboot ASAP|not responding)");

  /** The parts of a state that ask nothing of the node. Any other is somebody's unfinished work. */
  private static final Pattern ORDINARY =
      Pattern.compile(
          "DRAIN|IDLE|MIXED|ALLOCATED|COMPLETING|RESERVED|PLANNED|BLOCKED|CLOUD|DYNAMIC\\w*");

  /** A node whose slurmd is down can be drained too, if the commands are in a usual place. */
  public static Optional<Drainer> of(Host host, ProcessTable processes, Deadline deadline) {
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
    // sinfo shows a node that is both down and drained as only drained.
    return parse(node(), run(deadline, "scontrol", "--all", "show", "node", node()));
  }

  /** Reads what {@code scontrol show node} prints. */
  public static State parse(String node, String shown) throws IOException {
    Matcher state = STATE.matcher(shown);
    if (!state.find()) {
      throw new IOException("scontrol shows no state of a node named " + node);
    }
    List<String> flags = Words.split(state.group(1), '+');
    boolean out = flags.stream().anyMatch(flag -> flag.matches("(DRAIN|DOWN|FAIL).*"));
    // Slurm 24.11 can go on showing the reason of a drain that has ended.
    boolean hasReason = out || flags.stream().anyMatch(flag -> flag.matches("REBOOT.*|.*[@^]"));
    Matcher given = REASON.matcher(shown);
    String reason =
        hasReason && given.find()
            ? SLURMS_ADDITIONS.matcher(given.group(1).strip()).replaceAll("")
            : "";
    return new State(
        !out && reason.isEmpty(),
        flags.contains("DRAIN") && flags.stream().allMatch(ORDINARY.asMatchPredicate()),
        reason);
  }

  @Override
  public void drain(String reason, Deadline deadline) throws IOException {
    run(deadline, "scontrol", "update", "NodeName=" + node(), "State=DRAIN", "Reason=" + reason);
  }

  @Override
  public void resume(Deadline deadline) throws IOException {
    // RESUME would also cancel a reboot, or end a DOWN, that came after we looked.
    run(deadline, "scontrol", "update", "NodeName=" + node(), "State=UNDRAIN");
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
    Stream<ConfSetting> general =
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
