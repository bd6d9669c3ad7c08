package gpuaudit.model.evidence;

import gpuaudit.text.Words;

/** Why a process is in its class. */
public enum Basis {
  IN_JOB(ProcessClass.JOB, "is one of the job's processes"),
  LEFT_JOB_CGROUP(ProcessClass.JOB, "comes from the job, and has left its cgroup"),
  JOB_CONTAINER(ProcessClass.JOB, "runs in a container that the job started"),
  PASSING_JOB(ProcessClass.JOB, "belongs to a job that is starting or ending"),
  JOB_HELPER(ProcessClass.HELPER, "is the scheduler's or root's, in a job"),
  PROLOG_CONTAINER(
      ProcessClass.HELPER, "runs in a container that was started for a job with the whole node"),
  AUDITOR(ProcessClass.HELPER, "is gpu-audit's own"),
  CANARY_CLIENT(ProcessClass.HELPER, "was started by the acceptance test, to submit a canary"),
  ROOT(ProcessClass.SITE, "runs as root"),
  SERVICE_ACCOUNT(ProcessClass.SITE, "runs under a service account"),
  DYNAMIC_USER(ProcessClass.SITE, "runs under a user that systemd has allocated"),
  EXPORTER(ProcessClass.SITE, "runs in a container of a well-known exporter's image"),
  RESTARTING_CONTAINER(ProcessClass.SITE, "runs in a container that restarts with the host"),
  UNIT_CONTAINER(ProcessClass.SITE, "runs in a container that belongs to a systemd unit"),
  WHOLE_NODE_CONTAINER(
      ProcessClass.SITE, "runs in a container that started while one job had the whole node"),
  SYSTEM_POD(ProcessClass.SITE, "runs in a pod of a namespace that only admins use"),
  KUBELET_PLUGIN(ProcessClass.SITE, "runs in a pod that has mounted the kubelet's plugin sockets"),
  POD_SANDBOX(ProcessClass.SITE, "only keeps a pod's namespaces open"),
  MPS_SERVER(ProcessClass.SITE, "is an MPS server that root's control daemon started"),
  ADMIN(ProcessClass.SITE, "belongs to the admin who runs the scan"),
  EXEMPT_USER(ProcessClass.SITE, "belongs to an exempt user"),
  EXEMPT_GROUP(ProcessClass.SITE, "is in an exempt group"),
  EXEMPT_CGROUP(ProcessClass.SITE, "is in an exempt cgroup"),
  EXEMPT_UNIT(ProcessClass.SITE, "runs in an exempt unit"),
  EXEMPT_CONTAINER(ProcessClass.SITE, "runs in an exempt container"),
  EXEMPT_POD(ProcessClass.SITE, "runs in an exempt pod"),
  OUTSIDE_JOB(ProcessClass.PERSON, "is outside every job"),
  IN_SERVICE(
      ProcessClass.PERSON,
      "is a person's, in a system service, and is judged only by what it has open"),
  USER_MANAGER(
      ProcessClass.PERSON, "is a person's systemd --user, and is judged only by what it has open"),
  NO_SCHEDULER(ProcessClass.PERSON, "is a person's, on a node where nothing hands out GPUs"),
  UNKNOWN_POD(ProcessClass.UNATTRIBUTED, "runs in a pod that can't be traced to a kubelet"),
  UNKNOWN_CONTAINER(
      ProcessClass.UNATTRIBUTED, "runs in a container that can't be traced to an engine"),
  ROOTLESS_CONTAINER(
      ProcessClass.UNATTRIBUTED, "runs in a rootless container, which has no device policy"),
  UNKNOWN_JOB(ProcessClass.UNATTRIBUTED, "is in a job's cgroup, of a scheduler that can't be read");

  private final ProcessClass kind;
  private final String story;

  Basis(ProcessClass kind, String story) {
    this.kind = kind;
    this.story = story;
  }

  public ProcessClass kind() {
    return kind;
  }

  /** Whether the config excuses it. Nothing else excuses a process whatever it does. */
  public boolean vouched() {
    return switch (this) {
      case EXEMPT_USER, EXEMPT_GROUP, EXEMPT_CGROUP, EXEMPT_UNIT, EXEMPT_CONTAINER, EXEMPT_POD ->
          true;
      default -> false;
    };
  }

  /**
   * Whether it is taken to be the site's only until it computes on a job's GPU. An MPS server
   * computes there by design.
   */
  public boolean presumed() {
    return (kind == ProcessClass.SITE || kind == ProcessClass.HELPER)
        && !vouched()
        && this != MPS_SERVER
        && this != AUDITOR;
  }

  /** Whether the subject of a process with this basis is a Docker or Podman container. */
  public boolean inContainer() {
    return switch (this) {
      case EXPORTER, RESTARTING_CONTAINER, UNIT_CONTAINER, WHOLE_NODE_CONTAINER, EXEMPT_CONTAINER ->
          true;
      default -> false;
    };
  }

  /** Whether the subject is a pod's container. */
  public boolean inPod() {
    return this == SYSTEM_POD
        || this == KUBELET_PLUGIN
        || this == POD_SANDBOX
        || this == EXEMPT_POD;
  }

  /** Completes "It ...". */
  public String story() {
    return story;
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
