package gpuaudit.model.evidence;

import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A manager of work that is known by its shape alone, with no reader of its own.
 *
 * @param id starts the ids of its tasks
 * @param daemons its processes and units
 * @param hint text that each of its cgroups has, which saves trying the pattern
 * @param cgroup a task's cgroup; the group "id" names the task
 * @param launcher the command line of a daemon whose descendants are one task, with a space between
 *     the arguments; the groups make up the task's id
 * @param setup set if its tasks are system containers
 */
public record Manager(
    String id,
    String title,
    Pattern daemons,
    Sight sight,
    String hint,
    Pattern cgroup,
    @Nullable Pattern launcher,
    @Nullable Setup setup) {
  /** Whether a node on which no task is seen has none. */
  public enum Sight {
    EVERY_TASK,
    /** It can run tasks with no cgroup, so its daemon alone leaves the node in doubt. */
    SOME_TASKS
  }

  /**
   * How a system container's devices are set. In each text, %s stands for what is told below.
   *
   * @param files where its config may be; its name
   * @param allow the setting that allows a device; a rule such as "c 195:0 rwm"
   * @param confine how to deny it every other device; "cgroup" on v1, and "cgroup2" on v2
   */
  public record Setup(List<String> files, @Nullable String allow, String confine) {}

  /** {@code cgroup} is the task's own, if it has one. */
  public record Task(Manager manager, String id, @Nullable String cgroup) {
    /** A pattern for its cgroup that also fits when it is run again, as far as its name lasts. */
    public @Nullable String lastingCgroup() {
      return cgroup == null ? null : cgroup.replaceFirst(UUID + "(?=[.-](?!scope$))", "*");
    }
  }

  private static final String UUID = "\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}";
  private static final Pattern LXC = Pattern.compile(".*/(?:lxc\\.payload[./]|lxc/)(?<id>[^/]+)");
  private static final String LXC_ALLOW = "lxc.cgroup2.devices.allow = %s";

  /** Of rows that share a cgroup's shape, the first stands in until a daemon tells them apart. */
  public static final List<Manager> ALL =
      List.of(
          new Manager(
              "nomad",
              "Nomad",
              Pattern.compile("nomad"),
              Sight.EVERY_TASK,
              "/nomad",
              Pattern.compile(
                  ".*/nomad(?:\\.slice)?(?:/(?:share|reserve)d?(?:\\.slice)?)?/(?<id>"
                      + UUID
                      + "[^/]*?)(?:\\.scope)?"),
              Pattern.compile("executor .*?/(" + UUID + ")/([^/\"]+)/executor\\.out"),
              null),
          batch(
              "yarn",
              "YARN",
              "hadoop-yarn-nodemanager",
              "/container_",
              ".*yarn[^/]*/(?<id>container_(?:e\\d+_)?\\d+_\\d+_\\d+_\\d+)"),
          batch(
              "lsf",
              "LSF",
              "sbatchd|lsf|lsfd",
              "/job.",
              ".*/job\\.(?<id>\\d+(?:\\[\\d+])?)\\.\\d+\\.\\d+"),
          batch(
              "flux",
              "Flux",
              "flux|flux-broker.*",
              "shell-",
              ".*/(?:imp-|flux-)?shell-\\d+-(?<id>f\\w+)\\.service"),
          // Its pbs_mom has the name of PBS's, which is known as that.
          batch("torque", "Torque", "torque-mom", "/torque/", ".*/torque/(?<id>\\d[^/]*)"),
          liblxc(
              "lxc",
              "LXC",
              "lxc-start",
              new Setup(
                  List.of("/etc/pve/lxc/%s.conf", "/var/lib/lxc/%s/config"),
                  LXC_ALLOW,
                  "In its config, put `lxc.%s.devices.deny = a` before the lines that allow"
                      + " devices, and allow each of its GPUs by its own minor, never by `*`.")),
          liblxc("incus", "Incus", "incusd", byDevices("incus")),
          liblxc("lxd", "LXD", "lxd", byDevices("lxc")),
          new Manager(
              "nspawn",
              "systemd-nspawn",
              Pattern.compile("systemd-nspawn"),
              Sight.EVERY_TASK,
              "/payload",
              Pattern.compile(
                  ".*/(?:systemd-nspawn@|machine\\.slice/(?:machine-)?)(?<id>[^/]+)"
                      + "\\.(?:scope|service)/payload"),
              // With no machine name, it goes by that of its directory or its image.
              Pattern.compile(
                  " (?:-M ?|--machine[= ])(\\S+)|^(?!.* (?:-M|--machine)).*?"
                      + " (?:-\\w*[Di] ?|--directory[= ]|--image[= ])\\S*?([^/ ]+)/?(?= |$)"),
              new Setup(
                  List.of(),
                  null,
                  "Give its unit `DevicePolicy=closed`, and a DeviceAllow= line for each of its own"
                      + " nodes.")));

  private static Manager batch(String id, String title, String daemons, String hint, String path) {
    return new Manager(
        id,
        title,
        Pattern.compile(daemons),
        Sight.SOME_TASKS,
        hint,
        Pattern.compile(path),
        null,
        null);
  }

  private static Manager liblxc(String id, String title, String daemons, Setup setup) {
    return new Manager(
        id, title, Pattern.compile(daemons), Sight.EVERY_TASK, "/lxc", LXC, null, setup);
  }

  private static Setup byDevices(String client) {
    return new Setup(
        List.of(),
        LXC_ALLOW,
        "Give it its GPUs with `"
            + client
            + " config device add`, and take the device rules out of its raw.lxc.");
  }

  /** How to make its tasks' allocations known. */
  public String advice() {
    return "Have root declare the GPUs of each "
        + title
        + (setup == null ? " task" : " container")
        + " in /run/gpu-audit/allocations, as docs/schedulers.md describes.";
  }

  /** The task whose own cgroup this is, going by the name alone. */
  public static Optional<Task> taskAt(String level) {
    for (Manager manager : ALL) {
      Matcher match = level.contains(manager.hint) ? manager.cgroup.matcher(level) : null;
      if (match != null && match.matches()) {
        return Optional.of(new Task(manager, match.group("id").replace("\\x2d", "-"), level));
      }
    }
    return Optional.empty();
  }

  /** The manager that has a process or a unit of this name. */
  public static Optional<Manager> ofDaemon(String name) {
    return ALL.stream().filter(manager -> manager.daemons.matcher(name).matches()).findFirst();
  }

  public static boolean runsContainers(String id) {
    return ALL.stream().anyMatch(manager -> manager.id.equals(id) && manager.setup != null);
  }
}
