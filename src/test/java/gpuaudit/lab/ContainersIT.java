package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Real dockerd, podman and runc. With no probe, the reach comes from runc's programs alone. */
class ContainersIT {
  private static void policyAndProbeAgreeWithTheContainer(Lab lab, String... jobs) {
    for (Report report : List.of(lab.scan(), lab.scan("--probe none"))) {
      Stream.of(jobs)
          .forEach(
              job ->
                  Expect.reachIs(report, job, lab.openedBy(job.substring(job.indexOf(':') + 1))));
    }
  }

  @OnV1AndV2
  void whatADockerContainerRequestedIsItsAllocation(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout, "dockerd", "busybox")) {
      lab.sh(
          """
          gpus 0 1 2 3
          docker_start
          process_in /user.slice/user-4001.slice/session-1.scope vision
          """);
      Expect.healthy(lab.scan());
      lab.sh("docker_job train --device /dev/nvidia1 --user 4001; docker_job web");
      Expect.healthy(lab.scan(), "docker:train", "docker:web");

      lab.sh("docker_job wild --device /dev/nvidia0 --device-cgroup-rule 'c 195:* rwm'");
      Finding finding =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak container-device-rule docker:wild");
      lab.keepOn(Lab.Layout.V1, "docker-v1-device-rule");
      assertThat(finding.nodes()).containsExactly("/dev/nvidia1", "/dev/nvidia2", "/dev/nvidia3");
      assertThat(finding.exposes()).containsExactly("docker:train");
      assertThat(finding.fix()).contains("--device-cgroup-rule 'c 195:* rwm'");
      policyAndProbeAgreeWithTheContainer(lab, "docker:train", "docker:web", "docker:wild");
    }
  }

  @Test
  void aPrivilegedPodmanContainerOpensEveryGpu() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "podman", "runc", "busybox")) {
      lab.sh("gpus 0 1 2 3; podman_start; podman_job train --device /dev/nvidia2");
      Expect.healthy(lab.scan(), "podman:train");
      lab.sh("podman_job all --privileged");
      assertThat(
              Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak container-privileged podman:all")
                  .gpus())
          .hasSize(4);
      lab.keep("podman-v2-privileged");
      policyAndProbeAgreeWithTheContainer(lab, "podman:train", "podman:all");
    }
  }

  /** A job that runs a container, with the engine's socket open to it for just that long. */
  private static String jobWithContainer(String user, String options, String gres) {
    return "chmod 666 /var/run/docker.sock; FIRST='/usr/bin/docker run -d --network none %s lab sleep 600' submit %s %s; chmod 660 /var/run/docker.sock"
        .formatted(options, user, gres);
  }

  @Test
  void besideSlurmAContainerIsTheSitesOrAJobsOrAStray() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "dockerd", "busybox")) {
      lab.sh(
          """
          slurm_gpus 0 1 2 3; docker_start; slurm_start
          docker tag lab nvidia/dcgm-exporter; docker run -d --network none --device-cgroup-rule 'c 195:* rwm' nvidia/dcgm-exporter sleep 600
          docker_job dashboard --restart unless-stopped --user 1999 --device /dev/nvidia3
          mkdir -p $CGROUPS/system.slice/proxy.service
          (echo $BASHPID >$CGROUPS/system.slice/proxy.service/cgroup.procs; exec /usr/bin/docker run --network none --name proxy --device /dev/nvidia3 lab sleep 600) &
          await docker exec proxy sleep 0
          """
              + jobWithContainer(
                  "vision", "--name own --device /dev/nvidia0 -e SLURM_JOB_ID", "--gres=gpu:1"));
      Report healthy = lab.scan();
      Expect.healthy(healthy, "slurm:1");
      assertThat(healthy.evidence().observations())
          .extracting(seen -> seen.place().step())
          .containsExactlyInAnyOrder("batch", "docker:own");

      lab.sh(
          jobWithContainer(
              "speech", "--name other --device /dev/nvidia0 -e SLURM_JOB_ID", "--gres=gpu:1"));
      assertThat(
              Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak container-outside-cgroup slurm:2")
                  .nodes())
          .containsExactly("/dev/nvidia0");
      lab.keep("slurm-v2-container-outside-cgroup");

      // As root, and with no trace of the job that started it.
      lab.sh(
          """
          cancel_all
          docker rm -f own other
          %s
          """
              .formatted(jobWithContainer("speech", "--name stray --device /dev/nvidia2", "")));
      Finding stray = Expect.only(lab.scan(), Status.WARNING, "outside-job container");
      assertThat(stray.nodes()).containsExactly("/dev/nvidia2");
      Expect.healthy(PrintedFix.scanAsExempted(lab, stray), "slurm:3");

      lab.sh("docker rm -f stray; chmod 666 /var/run/docker.sock");
      Finding socket = Expect.only(lab.scan(), Status.WARNING, "misconfigured engine-socket-open");
      lab.sh(socket.fix().split("`")[1]);
      Expect.healthy(lab.scan(), "slurm:3");
    }
  }

  /** The hook gives the nodes that NVIDIA_VISIBLE_DEVICES names, as NVIDIA's does. */
  @Test
  void anExporterIsTheSitesAndTwoContainersOnTheFirstGpuAreToldInDockersWords() {
    try (Lab lab = Lab.start(Lab.Layout.V1, "dockerd", "busybox", "jq")) {
      lab.sh(
          """
          gpus 0 1 2 3
          cat >/usr/bin/nvidia-container-runtime-hook <<'SCRIPT'
          #!/bin/bash
          export PATH=/usr/bin
          read -r pid bundle < <(jq -r '"\\(.pid) \\(.bundle)"')
          for minor in $(jq -r '.process.env[]' $bundle/config.json | sed -n 's/all$/0 1 2 3/; s/^NVIDIA_VISIBLE_DEVICES=//p'); do
            echo "c 195:$minor rw" >/sys/fs/cgroup/devices$(sed -n 's/.*:devices://p' /proc/$pid/cgroup)/devices.allow
          done
          SCRIPT
          chmod +x /usr/bin/nvidia-container-runtime-hook; docker_start; docker tag lab nvidia/dcgm-exporter:3
          docker run -d --network none --gpus all nvidia/dcgm-exporter:3 sleep 600; docker_job one --gpus 1
          """);
      assertThat(lab.openedBy("one")).containsExactly("/dev/nvidia0");
      Expect.healthy(lab.scan(), "docker:one");

      lab.sh("docker_job two --gpus 1");
      Report shared = lab.scan();
      Expect.findings(
          shared,
          Status.CRITICAL,
          "shared-gpu double-allocation docker:one",
          "shared-gpu double-allocation docker:two");
      assertThat(shared.findings().get(0).fix())
          .contains("`--gpus device=N`")
          .doesNotContain("shards");

      lab.sh("docker rm -f two; docker_job two --gpus device=1");
      Expect.healthy(lab.scan(), "docker:one", "docker:two");
    }
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(strings = {"docker", "podman"})
  void aPrivilegedContainerHasWhatItRequestedThroughCdi(String engine) {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1 2 3; mkdir -p /etc/cdi
          jq -n '[range(4) | {path: "/dev/nvidia\\(.)"}] | {cdiVersion: "0.6.0", kind: "nvidia.com/gpu", devices:
            ([to_entries[] | {name: (.key | tostring), containerEdits: {deviceNodes: [.value]}}] + [{name: "all", containerEdits: {deviceNodes: .}}])}' >/etc/cdi/nvidia.json
          %1$s_start; PIDS=0 %1$s_job all --privileged --device nvidia.com/gpu=all
          """
              .formatted(engine));
      assertThat(lab.openedBy("all")).hasSize(4);
      Expect.healthy(lab.scan(), engine + ":all");

      lab.sh(
          "%1$s kill all; PIDS=0 %1$s_job one --privileged --device nvidia.com/gpu=1"
              .formatted(engine));
      assertThat(
              Expect.only(
                      lab.scan(),
                      Status.CRITICAL,
                      "gpu-leak container-privileged " + engine + ":one")
                  .gpus())
          .hasSize(3);
    }
  }
}
