package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Observation;
import gpuaudit.lab.ReportJson.Place;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A real kubelet and containerd, with static pods and a small device plugin. */
@Tag("slow")
class KubernetesIT {
  private static final String ONE_GPU = "'resources: {limits: {nvidia.com/gpu: 1}}'";
  private static final String UUID_END = "-1111-2222-3333-444455556666";

  private static Lab lab() {
    Lab.require(
        Files.exists(Lab.CACHE.resolve("kubernetes/bin/kubelet")),
        "there is no kubelet in " + Lab.CACHE);
    return Lab.start(Lab.Layout.V2, "containerd", "runc", "jq", "busybox");
  }

  @Test
  void podsAreHeldToTheKubeletsCheckpoint() {
    try (Lab lab = lab()) {
      lab.sh(
          """
          gpus 0 1 2 3
          kubelet_start GPU-abc0000{0,1,2,3}%s
          pod team train %s
          pod team web
          pod gpu-operator driver 'securityContext: {privileged: true}'
          """
              .formatted(UUID_END, ONE_GPU));
      for (String mode : List.of("open", "none")) {
        Report report = lab.scan("--probe", mode);
        Expect.healthy(report, "kubernetes:team/train-gpu01/app", "kubernetes:team/web-gpu01/app");
        Expect.reachIs(report, "kubernetes:team/train-gpu01/app", lab.openedBy("train"));
        assertThat(report.notes())
            .singleElement()
            .asString()
            .contains("Presumed", "gpu-operator/driver-gpu01");
      }

      lab.sh(
          """
          pod team sly 'env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]'
          pod team root 'securityContext: {privileged: true}'
          """);
      assertThat(lab.openedBy("sly")).hasSize(4);
      Report leaking = lab.scan();
      Expect.findings(
          leaking,
          Status.CRITICAL,
          "gpu-leak visible-devices-variable kubernetes:team/sly-gpu01/app",
          "gpu-leak container-privileged kubernetes:team/root-gpu01/app");
      lab.keep("kubernetes-v2-privileged-and-visible-devices");
      assertThat(Expect.about(leaking, "kubernetes:team/sly-gpu01/app").fix())
          .contains("accept-nvidia-visible-devices-envvar-when-unprivileged = false");

      // A DRA state in a layout that is not known.
      lab.sh(
          """
          uid=$(jq -r '.annotations | select(."io.kubernetes.cri.sandbox-name" == "sly-gpu01")."io.kubernetes.cri.sandbox-uid"' /run/containerd/*.task/k8s.io/*/config.json | head -1)
          jq -n --arg uid $uid '{Data: {ClaimInfoStateList: [{PodUIDs: {($uid): {}}}]} | tojson}' >/var/lib/kubelet/dra_manager_state
          """);
      assertThat(Expect.about(lab.scan(), "kubernetes:team/sly-gpu01/app"))
          .extracting(Finding::rule, Finding::cause)
          .containsExactly(Rule.UNVERIFIED, "allocation-unknown");
    }
  }

  @Test
  void aPodIsTheClustersOwnByWhatItMountsAndNotByItsName() {
    try (Lab lab = lab()) {
      lab.sh(
          """
          gpus 0 1 2 3; kubelet_start GPU-abc0000{0,1,2,3}%s
          all='env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]'
          VOLUME='hostPath: {path: /var/lib/kubelet/device-plugins}' pod gpu-resources plugin "$all"
          VOLUME='hostPath: {path: /var/lib/kubelet/pod-resources}' pod acme metrics "$all"
          """
              .formatted(UUID_END));
      assertThat(lab.openedBy("plugin")).hasSize(4);
      Expect.healthy(lab.scan());
      lab.keep("kubernetes-v2-plugins-in-any-namespace");

      lab.sh("pod default dcgm-exporter-x7k2p 'env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]'");
      Expect.only(
          lab.scan(),
          Status.CRITICAL,
          "gpu-leak visible-devices-variable kubernetes:default/dcgm-exporter-x7k2p-gpu01/app");
    }
  }

  @Test
  void replicasShareAGpuAndAReloadLosesIt() {
    try (Lab lab = lab()) {
      lab.sh(
          """
          gpus 0 1 2 3
          kubelet_start GPU-abc00002%s::{0,1}
          pod team one %s
          pod other two %s
          """
              .formatted(UUID_END, ONE_GPU, ONE_GPU));
      assertThat(lab.openedBy("one"))
          .containsExactly("/dev/nvidia2")
          .isEqualTo(lab.openedBy("two"));
      Report report = lab.scan();
      Expect.healthy(report, "kubernetes:team/one-gpu01/app", "kubernetes:other/two-gpu01/app");
      lab.keep("kubernetes-v2-replicas-healthy");

      // This kubelet has no systemd, so the pod is moved to where systemd would have it, with the
      // policy that a reload leaves.
      Place place =
          report.evidence().observations().stream()
              .map(Observation::place)
              .filter(found -> found.job().contains("/one-"))
              .findFirst()
              .orElseThrow();
      lab.sh(
          "scope=/kubepods.slice/cri-containerd-$(basename %s).scope; deny $scope 195:{0..3}; echo %d >$CGROUPS$scope/cgroup.procs"
              .formatted(place.where(), place.pids().get(0)));
      assertThat(
              Expect.only(
                      lab.scan(),
                      Status.WARNING,
                      "locked-out lost-on-daemon-reload kubernetes:team/one-gpu01/app")
                  .nodes())
          .containsExactly("/dev/nvidia2");
    }
  }
}
