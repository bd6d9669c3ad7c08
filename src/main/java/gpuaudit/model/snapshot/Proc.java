package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.Cgroups;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.text.Words;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A live process.
 *
 * @param tid a live thread to look at it through: the pid, unless the first thread has exited
 * @param session the pid of its session's leader, or 0 if that is out of our sight
 * @param startTicks with the pid, this names one process for as long as the machine is up
 * @param privileged its real or effective uid is root's, as for sshd or a setuid starter
 * @param cgroups its path in each hierarchy, by controller list ("" is v2); empty if unreadable
 */
public record Proc(
    int pid,
    int tid,
    int parent,
    int session,
    String name,
    long startTicks,
    long realUid,
    boolean privileged,
    Credentials credentials,
    Map<String, String> cgroups) {

  /** Its path in the v1 hierarchy that has the devices controller. */
  public @Nullable String devicesCgroup() {
    String alone = cgroups.get("devices");
    if (alone != null) {
      return alone;
    }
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

  /** A scan's probe, which may be passing through a job or holding the GPUs open. */
  public boolean isProbe() {
    return realUid == 0 && name.equals("gpu-audit-probe");
  }

  /** With the ids of the user who ran it, if it is a setuid program. */
  public Proc withoutSetuid() {
    return new Proc(
        pid,
        tid,
        parent,
        session,
        name,
        startTicks,
        realUid,
        privileged,
        new Credentials(realUid, credentials.gid(), credentials.groups()),
        cgroups);
  }

  /** Names this process for as long as the machine is up. */
  public String identity() {
    return pid + "@" + startTicks;
  }
}
