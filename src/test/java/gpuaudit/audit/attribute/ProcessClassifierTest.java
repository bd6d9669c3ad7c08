package gpuaudit.audit.attribute;

import static gpuaudit.audit.attribute.TestSnapshot.ANA;
import static gpuaudit.audit.attribute.TestSnapshot.BO;
import static gpuaudit.audit.attribute.TestSnapshot.JOB;
import static gpuaudit.audit.attribute.TestSnapshot.LOGIN;
import static gpuaudit.audit.attribute.TestSnapshot.MANAGER;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Classification;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.ProcessGroup;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.Workload;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.FieldSource;

/**
 * Each case is about pid 100, and gives its basis, then its origin and its doubt if it has those.
 */
class ProcessClassifierTest {
  private static final String NOTEBOOK = "/system.slice/jupyter-bo.service";
  private static final String HEX = "0f".repeat(32);
  private static final String NOLOGIN = "/usr/sbin/nologin";

  private static Arguments is(String name, TestSnapshot node, String expected) {
    return Arguments.of(name, node, expected);
  }

  private static TestSnapshot node() {
    return new TestSnapshot();
  }

  private static Workload docker(Basis site) {
    return new Workload(false, "train", List.of(), site);
  }

  private static Proc inSession(int pid, int session, String cgroup) {
    return new Proc(
        pid,
        pid,
        1,
        session,
        "sh",
        pid,
        ANA,
        false,
        new Credentials(ANA, ANA, List.of()),
        Map.of("", cgroup));
  }

  static final List<Arguments> JOBS =
      List.of(
          is("a job's process", node().process(ANA, JOB).job(), "in-job"),
          is(
              "an exempt user's job",
              node().process(ANA, JOB).job().exempt("users", "4001"),
              "in-job"),
          is("root's sshd beside the owner", node().process(0, JOB).job(), "job-helper"),
          is(
              "a job that has only root's process",
              node().process(0, JOB).job(Claim.Phase.ACTIVE),
              "in-job"),
          is(
              "a job that is ending",
              node().process(ANA, JOB).job(Claim.Phase.PASSING),
              "passing-job"),
          is(
              "a job that has ended",
              node().process(ANA, JOB).job(Claim.Phase.ENDED),
              "outside-job left-over"),
          is(
              "a child under the user's systemd",
              node().job().child(50, 100, "podman", ANA, MANAGER + "/app.scope"),
              "left-job-cgroup"),
          is(
              "a child in the manager's own cgroup",
              node().job().child(50, 100, "systemd", ANA, MANAGER + "/init.scope"),
              "left-job-cgroup"),
          is(
              "what sudo starts from a job",
              node().job().child(50, 100, "dockerd", 0, "/system.slice/x.service"),
              "root"),
          is(
              "an orphan in the job's session",
              node()
                  .add(inSession(50, 49, JOB))
                  .job(Claim.Phase.ACTIVE)
                  .add(inSession(100, 49, MANAGER + "/a.scope")),
              "left-job-cgroup"),
          is(
              "the login that a job was started from",
              node()
                  .add(inSession(50, 100, JOB))
                  .job(Claim.Phase.ACTIVE)
                  .add(inSession(100, 100, LOGIN)),
              "outside-job ssh-not-adopted"),
          is(
              "a container that names its job",
              node()
                  .job()
                  .container(
                      0,
                      new Workload(
                          false,
                          "own",
                          List.of(JobId.parse("slurm:7")),
                          Basis.RESTARTING_CONTAINER)),
              "job-container"));

  static final List<Arguments> PEOPLE =
      List.of(
          is("a login", node().process(ANA, LOGIN), "outside-job ssh-not-adopted"),
          is(
              "a uid in systemd's range that it has not allocated",
              node().account(62000, "ldap", "/bin/sh").process(62000, "/x"),
              "outside-job unknown-origin"),
          is(
              "one that it has",
              node().process(62000, "/x").with(it -> it.dynamic.add(62000L)),
              "dynamic-user"),
          is(
              "a login below UID_MIN",
              node()
                  .account(600, "old", "/bin/sh")
                  .process(600, "/user.slice/user-600.slice/session-4.scope"),
              "outside-job ssh-not-adopted"),
          is(
              "the same without systemd",
              node()
                  .account(600, "old", "/bin/sh")
                  .child(1, 90, "sshd", 0, "/")
                  .child(90, 100, "sh", 600, "/"),
              "outside-job ssh-not-adopted"),
          is(
              "sshd's own account",
              node()
                  .account(105, "sshd", NOLOGIN)
                  .child(1, 90, "sshd", 0, "/")
                  .child(90, 100, "sshd", 105, "/"),
              "service-account"),
          is(
              "a display manager's greeter",
              node()
                  .account(120, "gdm", "/bin/sh")
                  .process(120, "/user.slice/user-120.slice/session-c1.scope"),
              "service-account"),
          is(
              "sudo to a system account",
              node().account(110, "postgres", "/bin/sh").process(110, LOGIN),
              "service-account"),
          is(
              "a service account from UID_MIN up",
              node().account(1500, "metrics", NOLOGIN).process(1500, "/system.slice/m.service"),
              "service-account"),
          is(
              "a service's uid without an account",
              node().process(1500, "/system.slice/m.service"),
              "service-account"),
          is("such a uid anywhere else", node().process(1500, "/x"), "outside-job unknown-origin"),
          is("a person's service", node().process(BO, NOTEBOOK), "in-service system-service"),
          is(
              "a transient one",
              node().process(BO, NOTEBOOK).with(it -> it.transientUnits.add("jupyter-bo.service")),
              "outside-job system-service"),
          is(
              "the service of one who has a job",
              node().job().process(ANA, NOTEBOOK),
              "outside-job system-service"),
          is(
              "a person's service under an exporter's name",
              node().process(BO, "/system.slice/dcgm-exporter.service"),
              "in-service system-service"),
          is(
              "a session in a service that runs as root",
              node().child(1, 90, "rserver", 0, NOTEBOOK).child(90, 100, "rsession", BO, NOTEBOOK),
              "outside-job system-service"),
          is(
              "a person's service that has used sudo",
              node().process(BO, NOTEBOOK).child(100, 101, "sudo", 0, NOTEBOOK),
              "in-service system-service"),
          is(
              "a user's own unit of that name",
              node().process(ANA, MANAGER + "/dcgm-exporter.service"),
              "outside-job user-systemd"),
          is(
              "systemd --user",
              node().process(ANA, MANAGER + "/init.scope"),
              "user-manager user-systemd"),
          is(
              "a later process beside it",
              node()
                  .child(1, 60, "systemd", ANA, MANAGER + "/init.scope")
                  .child(1, 100, "systemd", ANA, MANAGER + "/init.scope"),
              "outside-job user-systemd"),
          is("cron", node().process(ANA, "/system.slice/cron.service"), "outside-job cron"),
          is(
              "under the scheduler's unit",
              node().process(ANA, "/system.slice/slurmd.service"),
              "outside-job left-over"),
          is(
              "a console",
              node().process(ANA, "/system.slice/getty@tty1.service"),
              "outside-job unknown-origin"),
          is(
              "the admin",
              node().process(ANA, LOGIN).with(it -> it.admins.add(ANA)),
              "admin ssh-not-adopted"),
          is(
              "an admin who is exempt",
              node().process(ANA, LOGIN).with(it -> it.admins.add(ANA)).exempt("users", "4001"),
              "exempt-user"),
          is("root, if exempt", node().process(0, NOTEBOOK).exempt("users", "0"), "exempt-user"),
          is("another scan's probe", node().child(1, 100, "gpu-audit-probe", 0, "/"), "auditor"),
          is(
              "root's MPS server",
              node()
                  .child(1, 90, "nvidia-cuda-mps", 0, "/")
                  .child(90, 100, "nvidia-cuda-mps", ANA, "/"),
              "mps-server"),
          is(
              "a user's process of that name",
              node().child(1, 100, "nvidia-cuda-mps", ANA, "/"),
              "outside-job unknown-origin"),
          is(
              "a login where nothing schedules",
              node().unscheduled().process(ANA, LOGIN),
              "no-scheduler"));

  static final List<Arguments> CONTAINERS =
      List.of(
          is(
              "root's container beside a scheduler",
              node().container(0, docker(null)),
              "outside-job container"),
          is(
              "the same where nothing schedules",
              node().unscheduled().container(0, docker(null)),
              "in-job"),
          is(
              "a restart policy",
              node().container(0, docker(Basis.RESTARTING_CONTAINER)),
              "restarting-container"),
          is(
              "a restart policy, under a person's uid",
              node().container(BO, docker(Basis.RESTARTING_CONTAINER)),
              "outside-job container"),
          is(
              "a restart policy, under a uid of the image's",
              node().container(4711, docker(Basis.RESTARTING_CONTAINER)),
              "restarting-container"),
          is(
              "root in a container, under the probe's name",
              node().unscheduled().container("gpu-audit-probe", 1, docker(null)),
              "in-job"),
          is(
              "a probe that visits a container",
              node()
                  .unscheduled()
                  .child(1, 90, "gpu-audit-probe", 0, "/")
                  .container("gpu-audit-probe", 90, docker(null)),
              "auditor"),
          is(
              "a restart policy where containers are the jobs",
              node().unscheduled().container(0, docker(Basis.RESTARTING_CONTAINER)),
              "in-job"),
          is(
              "an exporter there",
              node().unscheduled().container(0, docker(Basis.EXPORTER)),
              "exporter"),
          is(
              "a pod that nothing names",
              node().process(0, "/kubepods/burstable/pod1a/" + HEX),
              "unknown-pod"),
          is(
              "CRI-O's watcher of a pod",
              node()
                  .process(0, "/kubepods.slice/kubepods-pod1a.slice/crio-conmon-" + HEX + ".scope"),
              "root"),
          is(
              "another engine's container",
              node().process(0, "/default/" + HEX),
              "unknown-container"),
          is(
              "the container that we run in",
              node().child(1, 2, "java", 0, "/docker/" + HEX).process(0, "/docker/" + HEX + "/x"),
              "root"),
          is(
              "a job of OAR's",
              node()
                  .unscheduled()
                  .process(ANA, "/oar.slice/oar-4001.slice/oar-4001-j12.slice/a.scope"),
              "unknown-job"),
          is(
              "a user's cgroup named like a job",
              node().process(ANA, MANAGER + "/job_9"),
              "outside-job user-systemd"),
          is(
              "a rootless container",
              node().unscheduled().process(100999, MANAGER + "/libpod-" + HEX + ".scope"),
              "rootless-container"),
          is(
              "the same beside a scheduler",
              node().process(100999, MANAGER + "/libpod-" + HEX + ".scope"),
              "outside-job user-systemd"));

  static final List<Arguments> EXEMPTIONS =
      List.of(
          is("a user", node().process(ANA, LOGIN).exempt("users", "4001"), "exempt-user"),
          is(
              "that user's rootless container",
              node().process(100999, MANAGER + "/libpod-" + HEX + ".scope").exempt("users", "4001"),
              "exempt-user"),
          is("a group", node().process(ANA, LOGIN).exempt("groups", "4001"), "exempt-group"),
          is(
              "a cgroup, by pattern",
              node().process(BO, NOTEBOOK + "/a").exempt("cgroups", "/system.slice/jup*"),
              "exempt-cgroup"),
          is(
              "a name that a user chose to fit it",
              node().process(ANA, MANAGER + "/metrics").exempt("cgroups", "/*/metrics"),
              "outside-job user-systemd"),
          is(
              "a unit, by pattern",
              node().process(BO, NOTEBOOK).exempt("units", "jupyter-*"),
              "exempt-unit"),
          is(
              "a user's own unit of that name",
              node().process(ANA, MANAGER + "/jupyter-a.service").exempt("units", "jupyter-*"),
              "outside-job user-systemd"),
          is(
              "a container",
              node().container(0, docker(null)).exempt("containers", "tr*"),
              "exempt-container"),
          is(
              "a pod",
              node()
                  .container(0, new Workload(true, "net/agent-x/cni", List.of(), null))
                  .exempt("pods", "net/*"),
              "exempt-pod"),
          is(
              "a pod of another namespace",
              node()
                  .container(0, new Workload(true, "team/net/app", List.of(), null))
                  .exempt("pods", "net/*"),
              "in-job"));

  static final List<Arguments> FAILURES =
      List.of(
          is(
              "a service whose account is unknown",
              node().process(1500, NOTEBOOK).with(it -> it.lookupFailure = "timed out"),
              "in-service system-service account-unknown"),
          is(
              "a login whose account is unknown",
              node().process(1500, LOGIN).with(it -> it.lookupFailure = "timed out"),
              "outside-job ssh-not-adopted"),
          is(
              "a scheduler that failed",
              node()
                  .process(ANA, "/x")
                  .with(it -> it.missed = Problem.onNode(Cause.SCHEDULER_FAILED, "", "")),
              "outside-job unknown-origin scheduler-failed"));

  @ParameterizedTest(name = "{0}")
  @FieldSource({"JOBS", "PEOPLE", "CONTAINERS", "EXEMPTIONS", "FAILURES"})
  void eachProcessIsInOneClass(String name, TestSnapshot node, String expected) {
    List<ProcessGroup> groups = node.evidence().processes();

    assertThat(groups).flatMap(ProcessGroup::pids).containsExactlyInAnyOrderElementsOf(node.pids());
    Classification its =
        groups.stream()
            .filter(group -> group.pids().contains(100))
            .findFirst()
            .orElseThrow()
            .classification();
    assertThat(
            Stream.of(its.basis(), its.origin(), its.doubt() == null ? null : its.doubt().cause())
                .filter(Objects::nonNull)
                .map(String::valueOf)
                .collect(Collectors.joining(" ")))
        .isEqualTo(expected);
  }
}
