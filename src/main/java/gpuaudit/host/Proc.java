package gpuaudit.host;

import gpuaudit.model.Cgroups;
import gpuaudit.model.Credentials;
import gpuaudit.model.Words;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A live process.
 *
 * @param tid a live thread to look at it through: the pid, unless the first thread has exited
 * @param startTicks with the pid, this names one process for as long as the machine is up
 * @param privileged its real or effective uid is root's, as for sshd or a setuid starter
 * @param cgroups its path in each hierarchy, by controller list ("" is v2); empty if unreadable
 */
public record Proc(
    int pid,
    int tid,
    int parent,
    String name,
    long startTicks,
    long realUid,
    boolean privileged,
    Credentials credentials,
    Map<String, String> cgroups) {

  /** Its path in the v1 hierarchy that has the devices controller. */
  public @Nullable String devicesCgroup() {
    for (Map.Entry<String, String> entry : cgroups.entrySet()) {
      if (entry.getKey().contains("devices")
          && Words.split(entry.getKey(), ',').contains("devices")) {
        return entry.getValue();
      }
    }
    return null;
  }

  /** Whether it is in this cgroup, or below it, in any hierarchy. */
  public boolean isWithin(String cgroup) {
    return cgroups.values().stream().anyMatch(path -> Cgroups.within(path, cgroup));
  }

  /**
   * Whether it is this daemon, run by root on this system. We take paths from its command line, so
   * the name is not enough: a user can run a setuid program, or a container, under any name.
   */
  public boolean isRootDaemon(String daemon) {
    try {
      return realUid == 0
          && name.equals(daemon)
          && executable().filter(file -> HostFiles.name(file).startsWith(daemon)).isPresent()
          && Files.isSameFile(file("root"), Path.of("/"));
    } catch (IOException gone) {
      return false;
    }
  }

  /** Names this process for as long as the machine is up. */
  public String identity() {
    return pid + "@" + startTicks;
  }

  /** The value of a long option, given as "--name value" or "--name=value". */
  public static Optional<String> option(List<String> arguments, String name) {
    int at = arguments.indexOf(name);
    return at >= 0
        ? arguments.stream().skip(at + 1L).findFirst()
        : arguments.stream()
            .filter(argument -> argument.startsWith(name + "="))
            .map(argument -> argument.substring(name.length() + 1))
            .findFirst();
  }

  public boolean stillRuns() {
    return ProcessTable.read(pid).filter(now -> now.startTicks == startTicks).isPresent();
  }

  /** Only for root's daemons: reading this takes the process's memory lock. */
  public List<String> commandLine() {
    return strings("cmdline");
  }

  /** Only for root's daemons, like {@link #commandLine}. */
  public Optional<String> environment(String variable) {
    return strings("environ").stream()
        .filter(entry -> entry.startsWith(variable + "="))
        .map(entry -> entry.substring(variable.length() + 1))
        .findFirst();
  }

  public Optional<Path> executable() {
    return HostFiles.linkTarget(file("exe"))
        .map(path -> Path.of(path.toString().replace(" (deleted)", "")));
  }

  public Path file(String entry) {
    return Path.of("/proc/" + tid, entry);
  }

  private List<String> strings(String entry) {
    return Words.split(HostFiles.value(file(entry)).orElse(""), '\0');
  }
}
