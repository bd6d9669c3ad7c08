package gpuaudit.evidence;

import gpuaudit.text.Words;

/** Why a process is in its class. */
public enum Basis {
  IN_JOB(ProcessClass.JOB, "is one of the job's processes"),
  LEFT_JOB_CGROUP(ProcessClass.JOB, "comes from the job, and has left its cgroup"),
  JOB_CONTAINER(ProcessClass.JOB, "runs in a container that the job started"),
  PASSING_JOB(ProcessClass.JOB, "belongs to a job that is starting or ending"),
  JOB_HELPER(ProcessClass.HELPER, "is the scheduler's or root's, in a job"),
  AUDITOR(ProcessClass.HELPER, "is gpu-audit's own"),
  ROOT(ProcessClass.SITE, "runs as root"),
  SERVICE_ACCOUNT(ProcessClass.SITE, "runs under a service account"),
  DYNAMIC_USER(ProcessClass.SITE, "runs under a user that systemd has allocated"),
  EXPORTER(ProcessClass.SITE, "is a well-known exporter"),
  RESTARTING_CONTAINER(ProcessClass.SITE, "runs in a container that restarts with the host"),
  UNIT_CONTAINER(ProcessClass.SITE, "runs in a container that belongs to a systemd unit"),
  SYSTEM_POD(ProcessClass.SITE, "runs in a well-known system pod"),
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

  /** Completes "It ...". */
  public String story() {
    return story;
  }

  @Override
  public String toString() {
    return Words.kebab(this);
  }
}
