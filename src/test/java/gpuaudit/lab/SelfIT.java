package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** {@code self} as an ordinary user, inside real jobs and containers. */
class SelfIT {
  /** The lab's root may itself be a container's. */
  private static final String NODE = "rm -f /.dockerenv; slurm_gpus 0 1 2; cd /tmp; ";

  private static final String SRUN = "cd /tmp; run_as vision srun ";

  @Test
  void aUserLearnsWhatTheJobHasAndWhyItsMaskFails() throws IOException {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          NODE
              + """
              slurm_start; submit speech --gres=gpu:1
              FIRST='gpu-audit self --format json >/tmp/self.json
                CUDA_VISIBLE_DEVICES=1 gpu-audit self >/tmp/mask; echo "exit $?" >>/tmp/mask' \\
                submit vision --gres=gpu:1
              """);
      JsonNode self = new ObjectMapper().readTree(lab.sh("cat /tmp/self.json"));
      assertThat(lab.openedBy("2")).containsExactly("/dev/nvidia1");
      assertThat(self.get("status").asText()).isEqualTo("OK");
      assertThat(self.get("job").asText()).isEqualTo("slurm:2");
      assertThat(self.get("gpus").findValuesAsText("opens"))
          .containsExactly("false", "true", "false");
      assertThat(self.get("gpus").findValuesAsText("given"))
          .containsExactly("false", "true", "false");
      assertThat(self.at("/masks/0/selects/0").asText()).isEqualTo("0000:11:00.0");

      String mask = lab.sh("cat /tmp/mask");
      Expect.fitsATerminal(mask);
      assertThat(Expect.flat(mask))
          .startsWith("WARNING: CUDA_VISIBLE_DEVICES=1 selects no GPU")
          .contains("so GPU 1 is 0", "`export CUDA_VISIBLE_DEVICES=0`", "exit 1");
      assertThat(lab.sh(SRUN + "gpu-audit self"))
          .startsWith("OK: Job 3 was given no GPU, and this process can open no GPU.")
          .contains("--gres=gpu:1");
    }
  }

  @OnV1AndV2
  void aLeakIsCriticalAndARefusalIsAWarning(Lab.Layout layout) {
    try (Lab lab = Lab.withSlurm(layout)) {
      lab.sh(NODE + "slurm_start");
      assertThat(lab.sh(SRUN + "--gres=gpu:2 srun --overlap --gres=gpu:1 gpu-audit self"))
          .startsWith("OK: Job 1 was given GPUs 0 and 1, and this process can open GPU 0.");

      Lab.Run refused =
          lab.run("chmod 600 /dev/nvidia[0-2]; " + SRUN + "--gres=gpu:1 gpu-audit self");
      assertThat(refused.exitCode()).isEqualTo(1);
      assertThat(Expect.flat(refused.out())).contains("is denied by its file mode");

      // With no job cgroup at all, only the job's variables are left.
      lab.sh(
          """
          chmod 666 /dev/nvidia[0-2]; cancel_all
          sed -i 's,proctrack/cgroup,proctrack/linuxproc,; s,task/cgroup,task/none,' /etc/slurm/slurm.conf
          slurm_restart
          """);
      Lab.Run leak = lab.run(SRUN + "--gres=gpu:1 gpu-audit self");
      assertThat(leak.exitCode()).isEqualTo(2);
      assertThat(Expect.flat(leak.out())).contains("given 1 GPU", "can open GPUs 0, 1 and 2");

      Lab.Run outside = lab.run("cd /tmp; run_as vision gpu-audit self");
      assertThat(outside.exitCode()).isEqualTo(3);
      assertThat(Expect.flat(outside.out())).contains("It is in no job or container");
    }
  }

  @Test
  void aDeclaredJobAndAContainerAreToldWhatTheyLack() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "docker")) {
      lab.sh(
          """
          rm -f /.dockerenv; gpus 0 1 2; deny /jobs/a 195:1; declare_job a /dev/nvidia0
          process_in /jobs/a vision 'cd /tmp; gpu-audit self >/tmp/declared || true'; docker_start
          """);
      assertThat(lab.sh("cat /tmp/declared"))
          .startsWith("CRITICAL: Job a was given GPU 0, but this process can also open GPU 2.");

      // The node's programs and its made-up driver files, and a /dev that is Docker's own.
      String run =
          "docker run --rm --network none -u 4001 $(for dir in /usr /bin /lib /lib64"
              + " /etc/alternatives /etc/java* /opt /sys/bus; do [ ! -e $dir ] || echo -v"
              + " $dir:$dir:ro; done) -v /proc/driver:/driver:ro %s lab"
              + " /opt/gpu-audit/bin/gpu-audit self";
      lab.sh(
          """
          mv /usr/sbin/runc /usr/sbin/runc.real
          cat >/usr/sbin/runc <<'SCRIPT'
          #!/bin/bash
          # Like NVIDIA's hook, this mounts the driver's files once the container has its /proc.
          for argument; do
            if [ "${previous-}" = --bundle ]; then
              spec=$(jq '.hooks.createContainer = [{path: "/bin/mount", args: ["mount", "--bind",
                .root.path + "/driver", .root.path + "/proc/driver"]}]' "$argument/config.json")
              echo "$spec" >"$argument/config.json"
            fi
            previous=$argument
          done
          exec /usr/sbin/runc.real "$@"
          SCRIPT
          chmod +x /usr/sbin/runc
          """);
      assertThat(lab.sh(run.formatted("--device /dev/nvidia1 --device /dev/nvidiactl")))
          .startsWith("OK: This container was given GPU 1, and this process can open GPU 1.");
      Lab.Run lacking = lab.run(run.formatted("--device /dev/nvidia1"));
      assertThat(lacking.exitCode()).isEqualTo(1);
      assertThat(Expect.flat(lacking.out()))
          .contains("/dev/nvidiactl is missing from the container");
    }
  }
}
