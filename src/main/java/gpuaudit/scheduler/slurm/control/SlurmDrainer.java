package gpuaudit.scheduler.slurm.control;

import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.Drainer;
import gpuaudit.scheduler.slurm.conf.Install;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.scheduler.slurm.conf.NodeName;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Drains and resumes this node, with the commands that are installed beside slurmd. */
public record SlurmDrainer(Install install, NodeConfig config) implements Drainer {
  private static final Duration PATIENCE = Duration.ofSeconds(10);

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

    return Optional.of(new SlurmDrainer(install, NodeName.find(install, Set.of(), deadline)));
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
  public String reserve(String user, Deadline deadline) throws IOException {
    run(
        deadline,
        "scontrol",
        "create",
        "reservation",
        "ReservationName=" + reservation(),
        "Nodes=" + node(),
        "Users=" + user,
        "StartTime=now",
        "Duration=UNLIMITED",
        "Flags=MAINT,IGNORE_JOBS");
    return reservation();
  }

  @Override
  public void unreserve(Deadline deadline) throws IOException {
    String name = "ReservationName=" + reservation();
    // Slurm keeps a reservation while a canary in it is pending or ending.
    while (run(deadline, "scontrol", "--oneliner", "show", "reservation").contains(name + " ")) {
      try {
        run(deadline, "scancel", "--quiet", "--reservation=" + reservation());
        run(deadline, "scontrol", "delete", name);
      } catch (IOException inUse) {
        if (!deadline.pause(250)) {
          throw inUse;
        }
      }
    }
  }

  private String reservation() {
    return "gpu-audit-" + node();
  }

  @Override
  public Hooks hooks() {
    return new SlurmHooks(install.host(), config.slurm()).read();
  }

  private String run(Deadline deadline, String command, String... arguments) throws IOException {
    return install.output(install.command(command, arguments), deadline.atMost(PATIENCE));
  }
}
