package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** gpu-audit's own set-up, whole and broken. */
class DoctorIT {
  private static JsonNode doctor(Lab lab) throws IOException {
    return new ObjectMapper().readTree(lab.run("gpu-audit doctor --format json").out());
  }

  private static List<String> failing(Lab lab) throws IOException {
    return doctor(lab)
        .get("checks")
        .valueStream()
        .filter(check -> !check.get("status").asText().equals("OK"))
        .map(check -> check.get("name").asText())
        .toList();
  }

  @Test
  void eachFaultIsNamedAndWhatIsOptionalIsNone() throws IOException {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh("slurm_gpus 0 1; slurm_start; mkdir /etc/gpu-audit");
      assertThat(failing(lab)).containsExactly("auditing");
      assertThat(lab.sh("ls -d /run/gpu-audit /var/lib/gpu-audit 2>/dev/null || true"))
          .as("it changes nothing")
          .isEmpty();
      lab.sh("watch_start --output /run/gpu-audit/last.json");
      Expect.fitsATerminal(lab.sh("gpu-audit doctor"));
      lab.sh("chmod 700 /run/gpu-audit; echo DRAIN_RULES=gpu-leak >/etc/gpu-audit/health.conf");
      assertThat(failing(lab)).containsExactly("result", "hooks");
      lab.sh(
          "chmod 755 /run/gpu-audit; echo"
              + " HealthCheckProgram=/opt/gpu-audit/packaging/gpu-audit-health"
              + " >>/etc/slurm/slurm.conf");
      assertThat(failing(lab)).as("with no interval").containsExactly("hooks");
      lab.sh("echo HealthCheckInterval=300 >>/etc/slurm/slurm.conf; gpu-audit doctor");
      lab.sh(
          "daemon_stop watch; echo DRAIN_AFTER=three >>/etc/gpu-audit/health.conf; echo 'severty:"
              + " {}' >/etc/gpu-audit/config.yaml");
      assertThat(failing(lab)).containsExactly("config", "health", "auditing");
    }
  }

  @Test
  void itsConfigVouchesForThePresumedServices() throws IOException {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          "gpus 0; holdable /dev/nvidia0 7; process_in /system.slice/meter.service root 'exec"
              + " 3</dev/nvidia0'; cron_run; mkdir /etc/gpu-audit");
      assertThat(
              lab.sh(
                  "gpu-audit doctor | tee /tmp/said; grep ^exempt: /tmp/said"
                      + " >/etc/gpu-audit/config.yaml"))
          .contains("exempt: {units: [meter.service]}");
      assertThat(doctor(lab).get("vouching")).isEmpty();
      assertThat(failing(lab)).isEmpty();
    }
  }

  @Test
  void fleetShowsWhoDiffers() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "clush", "sshd", "ssh")) {
      lab.sh(
"""
gpus 0; cron_run; mkdir /etc/gpu-audit; fleet_node 1 :; fleet_node 2 :; fleet_name 4
fleet_node 3 'mount -t tmpfs -o mode=755 own /etc/gpu-audit; echo "exempt: {users: [vision]}" >/etc/gpu-audit/config.yaml'
""");
      String ask = "gpu-audit fleet -o \"$SSH_OPTIONS\" --doctor -w ";
      assertThat(Expect.flat(lab.sh(ask + "'node[1-3]'")))
          .contains("working on 3 nodes", "node3: Its config differs.", "where 2 nodes have none");
      Lab.Run partly = lab.run(ask + "'node[1,4]'");
      assertThat(partly.exitCode()).isEqualTo(3);
      assertThat(partly.out()).contains("node4: It could not be reached");
    }
  }
}
