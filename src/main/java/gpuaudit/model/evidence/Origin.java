package gpuaudit.model.evidence;

import gpuaudit.text.Words;

/** How an ordinary user's process came to be outside every job. It is the cause of the finding. */
public enum Origin {
  SSH_NOT_ADOPTED(
      "came in by an ssh login that no job adopted",
      "Keep users from logging in to compute nodes, or have the scheduler put each login into one"
          + " of the user's jobs."),
  USER_SYSTEMD(
      "was started by the user's own systemd",
      "Stop it with `loginctl terminate-user`, turn lingering off with `loginctl disable-linger`,"
          + " and mask user@.service on compute nodes."),
  LEFT_OVER(
      "was left over from a job that has ended",
      "End the processes, and have the scheduler track jobs by cgroup."),
  CRON(
      "was started by cron or at",
      "End the processes, and keep users out of cron and at on compute nodes (/etc/cron.allow,"
          + " /etc/at.allow)."),
  CONTAINER(
      "runs in a container that no job's cgroup holds",
      "Stop the container. Have jobs run containers inside their own cgroup (rootless Podman,"
          + " Apptainer, or --cgroup-parent), and keep users from the engine's socket."
          + " If it is the site's, have it start with the host: by a unit, a restart policy or"
          + " LXC's lxc.start.auto."),
  SYSTEM_SERVICE(
      "runs in a system service",
      "End the processes, and have the service start its users' work as jobs. Or deny it the GPUs,"
          + " with PrivateDevices=yes in its unit."),
  UNKNOWN_ORIGIN("belongs to no job", "Find what started the processes, and end them.");

  private final String story;
  private final String fix;

  Origin(String story, String fix) {
    this.story = story;
    this.fix = fix;
  }

  public Cause cause() {
    return new Cause(toString());
  }

  /** Completes "It ...". */
  public String story() {
    return story;
  }

  public String fix() {
    return fix;
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
