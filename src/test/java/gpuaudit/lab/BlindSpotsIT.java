package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A scan that can't see the jobs must not pass for one of an idle node. */
class BlindSpotsIT {
  private static final String POD = "/kubepods/burstable/pod1a/$(printf %064d 1)";
  private static final String SCAN = "gpu-audit scan --format json";

  private static String daemon(String name) {
    return "cp /bin/sleep /tmp/%s; /tmp/%<s 600 & await pgrep -x %<s; ".formatted(name);
  }

  @Test
  void aSchedulerThatWeCannotReadIsUnknownUntilItsPrologDeclaresJobs() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1
          %secho 'expect: {scheduler: declared}' >/run/config.yaml
          """
              .formatted(daemon("sbatchd")));
      Expect.findings(
          lab.scan("--config /run/config.yaml"),
          Status.UNKNOWN,
          "unverified no-scheduler",
          "unverified scheduler-missing");

      lab.sh("mkdir -p /run/gpu-audit/allocations");
      Expect.healthy(lab.scan("--config /run/config.yaml"));

      lab.sh("process_in /user.slice/user-4001.slice/session-1.scope vision");
      assertThat(Expect.only(lab.scan(), Status.WARNING, "outside-job ssh-not-adopted").fix())
          .doesNotContainIgnoringCase("slurm");
    }
  }

  @OnV1AndV2
  void jobsPodsAndContainersThatNothingNamesAreUnverifiedIfTheyReachAGpu(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      List<String> cgroups =
          List.of(
              "/oar.slice/oar-4001.slice/oar-4001-j7.slice",
              POD,
              "/user.slice/user-4001.slice/user@4001.service/libpod-$(printf %064d 2).scope");
      lab.sh("gpus 0");
      cgroups.forEach(cgroup -> lab.sh("deny %s 195:0; process_in %<s vision".formatted(cgroup)));
      Expect.healthy(lab.scan());

      lab.sh("strip_policy $CGROUPS/oar.slice");
      Finding job = Expect.only(lab.scan(), Status.UNKNOWN, "unverified unattributed");
      Expect.healthy(PrintedFix.scanAsExempted(lab, job));

      lab.sh(
          daemon("sbatchd") + "strip_policy $CGROUPS/kubepods; strip_policy $CGROUPS/user.slice");
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.UNKNOWN,
          "unverified no-scheduler",
          "unverified unattributed",
          "unverified unattributed",
          "unverified unattributed");
      assertThat(report.findings())
          .anyMatch(
              found -> found.message().contains("rootless container, which has no device policy"));
      lab.keepOn(Lab.Layout.V2, "unknown-v2-unattributed");
    }
  }

  @OnV1AndV2
  void anAuditorInAContainerSaysWhatItCannotSee(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      String ownPids = "unshare -pf --mount-proc sh -c '%s; exec " + SCAN + "'";
      // The driver's files are made up, so a new /proc needs them again.
      String withDriver =
          "mkdir -p /tmp/driver; mount --bind /proc/driver /tmp/driver; "
              + ownPids.formatted("mount --bind /tmp/driver /proc/driver%s");
      lab.sh("gpus 0 1");
      Expect.healthy(lab.report(withDriver.formatted("")));

      lab.sh("mkdir -p /tmp/pods/1a; cp /etc/hosts /tmp/pods/1a/etc-hosts");
      Expect.only(
          lab.report(withDriver.formatted("; mount --bind /tmp/pods/1a/etc-hosts /etc/hosts")),
          Status.UNKNOWN,
          "unverified partial-view");

      lab.sh("deny " + POD + " 195:0 195:1; process_in " + POD + " vision");
      assertThat(
              Expect.only(
                      lab.report(withDriver.formatted("")),
                      Status.UNKNOWN,
                      "unverified partial-view")
                  .message())
          .contains("the host's processes", "/kubepods");

      // With the host's processes, and told to take its own root directory for the node's.
      String ownRoot =
          "mkdir -p /tmp/root; unshare -m sh -c 'mount -t tmpfs image /tmp/root; for dir in /*; do"
              + " case $dir in /tmp) ;; *) if [ -L $dir ]; then cp -a $dir /tmp/root; elif [ -d"
              + " $dir ]; then mkdir /tmp/root$dir; mount --rbind $dir /tmp/root$dir; fi;; esac;"
              + " done; exec chroot /tmp/root "
              + SCAN
              + " --host-root /'";
      assertThat(
              Expect.only(lab.report(ownRoot), Status.UNKNOWN, "unverified partial-view").message())
          .contains("the host's files");
    }
  }

  @Test
  void aCollectorThatFailsTakesNoOthersJobsWithIt() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1
          slurm_start
          submit vision --gres=gpu:1
          strip_policy $(job_cgroup 1)
          mkdir -p /etc/docker
          rm -f /etc/docker/daemon.json
          mkfifo /etc/docker/daemon.json
          process_in /docker/$(printf %064d 1) root
          """);

      Report report = lab.scan();
      assertThat(report.status()).isEqualTo(Status.CRITICAL);
      assertThat(report.findings())
          .map(Finding::cause)
          .containsExactlyInAnyOrder("policy-not-applied", "scheduler-failed", "unattributed");
    }
  }

  /** Under gVisor the runtime's own processes do the pod's work, in the cgroup of its sandbox. */
  @Test
  void aPodThatRunsInItsSandboxIsJudged() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1; bundle=/run/containerd/io.containerd.runtime.v2.task/k8s.io/$(printf %%064d 1); mkdir -p $bundle /var/lib/kubelet/device-plugins
          echo '{"annotations": {"io.kubernetes.cri.container-type": "sandbox", "io.kubernetes.cri.sandbox-uid": "1a", "io.kubernetes.cri.sandbox-namespace": "team", "io.kubernetes.cri.sandbox-name": "train"}}' >$bundle/config.json
          echo '{"Data": {"PodDeviceEntries": [{"PodUID": "1a", "ContainerName": "main", "ResourceName": "nvidia.com/gpu", "DeviceIDs": ["GPU-abc00000"]}]}}' >/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint
          deny %s 195:1; process_in %<s root
          """
              .formatted(POD));
      Expect.healthy(lab.scan(), "kubernetes:team/train/POD");

      String checkpoint = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint";
      lab.sh("mkdir /var/lib/kubelet/pods; mv " + checkpoint + " /tmp/checkpoint");
      Expect.only(
          lab.scan(), Status.UNKNOWN, "unverified allocation-in-doubt kubernetes:team/train/POD");
      // Without nvidia-smi, nothing says whether this is the instance that the pod can open.
      lab.sh("sed s/GPU-abc00000/MIG-aaaa/ /tmp/checkpoint >" + checkpoint);
      Expect.only(
          lab.scan(), Status.UNKNOWN, "unverified allocation-in-doubt kubernetes:team/train/POD");

      lab.sh("cp /tmp/checkpoint " + checkpoint + "; strip_policy $CGROUPS/kubepods");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak no-policy kubernetes:team/train/POD");
      lab.sh("echo 'exempt: {pods: [team/*]}' >/run/config.yaml");
      Expect.healthy(lab.scan("--config /run/config.yaml"));
    }
  }
}
