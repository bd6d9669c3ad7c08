package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Docker with the stand-in for NVIDIA's runtime. Each printed fix is applied. */
class ToolkitIT {
  private static final String DOCKER =
      """
      gpus 2 3 0 1; container_runtimes; mkdir -p /etc/docker
      echo '{"runtimes": {"nvidia": {"path": "/usr/bin/nvidia-container-runtime"}}%s}' >/etc/docker/daemon.json
      docker_start
      docker import -c 'ENV NVIDIA_VISIBLE_DEVICES=all' /lab/rootfs.tar lab
      """;

  @Test
  void whatDiffersFromTheImagesVariableIsARequest() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "busybox", "jq")) {
      lab.sh(
          DOCKER.formatted("")
              + """
              docker_job one --runtime nvidia -e NVIDIA_VISIBLE_DEVICES=0
              docker_job two --runtime nvidia -e NVIDIA_VISIBLE_DEVICES=1
              """);
      assertThat(lab.openedBy("one")).containsExactly("/dev/nvidia2");
      Expect.healthy(lab.scan(), "docker:one", "docker:two");

      lab.sh("docker_job cuda --runtime nvidia");
      assertThat(lab.openedBy("cuda")).hasSize(4);
      Finding leak =
          Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak visible-devices-variable docker:cuda");
      assertThat(leak.fix()).doesNotContain("default-runtime");
      lab.keep("docker-v2-image-names-gpus");

      lab.sh("docker rm -f cuda; docker_job cuda --runtime nvidia " + leak.fix().split("`")[1]);
      Expect.healthy(lab.scan(), "docker:one", "docker:two", "docker:cuda");
    }
  }

  @Test
  void nvidiasRuntimeAsTheDefaultIsAnOpenDoor() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "busybox", "jq")) {
      lab.sh(
          DOCKER.formatted(", \"default-runtime\": \"nvidia\"")
              + "docker_job one -e NVIDIA_VISIBLE_DEVICES=0");
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "misconfigured visible-devices-variable")
                  .fix())
          .contains("default-runtime");

      lab.sh(
          """
          sed -i 's/"nvidia"}$/"runc"}/' /etc/docker/daemon.json
          kill -HUP $(</run/docker.pid)
          await sh -c 'docker info | grep "Default Runtime: runc"'
          docker_job cuda
          """);
      assertThat(lab.openedBy("cuda")).isEmpty();
      Expect.healthy(lab.scan(), "docker:one", "docker:cuda");
    }
  }

  @Test
  void aVariableThatTheToolkitIgnoresIsNoRequest() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "busybox", "jq")) {
      lab.sh(
          DOCKER.formatted(", \"default-runtime\": \"nvidia\"")
              + "docker_job old -e NVIDIA_VISIBLE_DEVICES=0; toolkit false false; docker_job new -e"
              + " NVIDIA_VISIBLE_DEVICES=1");
      assertThat(lab.openedBy("new")).isEmpty();
      Expect.healthy(lab.scan(), "docker:old", "docker:new");
      lab.sh("strip_policy $CGROUPS/docker/$(docker inspect -f '{{.Id}}' new)");
      assertThat(lab.scan().status()).isEqualTo(Status.CRITICAL);
    }
  }

  @Test
  void aSplitCardThatIsRequestedWholeGivesNoInstance() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "busybox", "jq")) {
      lab.sh(
          DOCKER.formatted("")
              + """
              mig 2 1 2
              instance() { echo --device=/dev/{nvidia2,nvidia-caps/nvidia-cap{$1,$(($1 + 1))}}; }
              docker_job neighbour $(instance 282)
              docker_job whole --runtime nvidia -e NVIDIA_VISIBLE_DEVICES=0
              """);
      Expect.only(lab.scan(), Status.WARNING, "locked-out no-mig-instance docker:whole");

      lab.sh(
          "docker rm -f whole; docker_job whole"
              + " --device=/dev/{nvidia2,nvidia-caps/nvidia-cap{291,292}}");
      Expect.healthy(lab.scan(), "docker:neighbour", "docker:whole");
    }
  }

  @Tag("slow")
  @Test
  void aContainerIsJudgedByTheSpecThatItWasStartedWith() {
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      String generate =
          """
          generate() { jq -n '{cdiVersion: "0.6.0", kind: "nvidia.com/gpu", devices: [$ARGS.positional | to_entries[]
            | {name: (.key | tostring), containerEdits: {deviceNodes: [.value | split(",")[] | {path: "/dev/\\(.)"}]}}]}' --args "$@" >/etc/cdi/nvidia.json; }
          """;
      lab.sh(
          generate
              + """
              gpus 0 1; mkdir -p /etc/cdi /dev/dri; generate nvidia0 nvidia1
              docker_start; docker_job one --device nvidia.com/gpu=0
              generate nvidia1,dri/card7 nvidia0
              """);
      Expect.only(lab.scan(), Status.WARNING, "misconfigured cdi-spec-stale");

      lab.sh(generate + "generate nvidia1 nvidia0");
      Expect.healthy(lab.scan(), "docker:one");
    }
  }
}
