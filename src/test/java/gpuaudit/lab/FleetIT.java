package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.FleetReport;
import gpuaudit.lab.ReportJson.NodeSummary;
import gpuaudit.model.finding.Status;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Real clush and sshd. Each "node" is a mount namespace with its own allocation records. */
class FleetIT {
  private static final String FLEET = "gpu-audit fleet -o \"$SSH_OPTIONS\" --format json ";

  private static FleetReport fleet(Lab.Run run) throws IOException {
    assertThat(run.out()).as(run.err()).startsWith("{");
    FleetReport fleet = ReportJson.readFleet(run.out());
    assertThat(run.exitCode()).isEqualTo(fleet.status().exitCode());
    return fleet;
  }

  private static List<String> causes(FleetReport fleet) {
    return fleet.causes().stream()
        .map(cause -> cause.hosts() + " " + cause.rule() + " " + cause.cause())
        .toList();
  }

  @Test
  void nodesThatFailNeverHideALeak() throws IOException {
    try (Lab lab = Lab.start(Lab.Layout.V2, "clush", "sshd", "ssh")) {
      lab.sh(
          """
          gpus 0 1; deny /jobs/good 195:1; process_in /jobs/good daemon; process_in /jobs/bad daemon
          own='mkdir -p /run/gpu-audit; mount -t tmpfs -o mode=755 own /run/gpu-audit; declare_job'
          fleet_node 1 "$own good /dev/nvidia0"
          fleet_node 2 "$own bad /dev/nvidia0"
          fleet_node 3 "$own bad /dev/nvidia0; sed s/535.216.03/580.95.05/ $NVIDIA/version >/tmp/version; mount --bind /tmp/version $NVIDIA/version"
          fleet_node 4 : -o 'ForceCommand=sleep 600'
          fleet_name 5
          fleet_node 6 : -o 'ForceCommand=head -c 3000 /dev/urandom; echo; echo gpu-audit-done'
          fleet_node 7 "$own good /dev/nvidia0" -o 'ForceCommand=echo Welcome; eval "$SSH_ORIGINAL_COMMAND"'
          fleet_node 8 'mount --bind /dev/null /opt/gpu-audit/bin/gpu-audit'
          mkdir -p /etc/clustershell/groups.d; echo 'gpu: node[1-9]' >/etc/clustershell/groups.d/local.cfg
          """);
      Lab.Run run =
          lab.run(
              FLEET
                  + "-g gpu -x node9 -f 4 --node-timeout 10 --keep /tmp/kept --output"
                  + " /tmp/fleet.txt --output /tmp/fleet.html --output /tmp/fleet.xml --output"
                  + " /tmp/fleet.prom");
      FleetReport fleet = fleet(run);
      assertThat(fleet.summary())
          .isEqualTo("8 nodes: 2 CRITICAL, 4 UNKNOWN, 2 OK. 4 jobs verified.");
      assertThat(causes(fleet))
          .startsWith("node[2-3] gpu-leak no-policy")
          .containsExactlyInAnyOrder(
              "node[2-3] gpu-leak no-policy",
              "node4 unverified timed-out",
              "node5 unverified unreachable",
              "node[6,8] unverified bad-report");
      assertThat(fleet.nodes().get(4).summary()).contains("Connection refused");
      assertThat(fleet.oddities())
          .containsExactly(
              new FleetReport.Oddity(
                  "driver", "node3", "NVIDIA 580.95.05", "NVIDIA 535.216.03", 3));
      assertThat(run.err()).contains("8/8 ");
      Expect.fitsATerminal(lab.sh("cat /tmp/fleet.txt"));

      assertThat(lab.sh("stat -c %a /tmp/kept/*.json /tmp/fleet.{txt,html,xml} | uniq"))
          .isEqualTo("600");
      lab.sh("chown -R vision /tmp/kept");
      assertThat(fleet(lab.run("run_as vision gpu-audit report /tmp/kept --format json")).summary())
          .isEqualTo(fleet.summary());
      assertThat(fleet(lab.run(FLEET + "-w 'node[1,7]'")).status()).isEqualTo(Status.OK);
      // The hung node outlasts the whole run here, and the others' results still come.
      assertThat(
              causes(
                  fleet(
                      lab.run(
                          "timeout 20 "
                              + FLEET
                              + "-w 'node[2,4]' --timeout 12 -- --command_timeout=600"))))
          .containsExactly("node2 gpu-leak no-policy", "node4 unverified timed-out");
    }
  }

  @Test
  void aRackIsAcceptedOnOnePage() throws IOException {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "clush", "sshd", "ssh")) {
      lab.sh("slurm_gpus 0 1; slurm_start; fleet_node 1 : -o AllowUsers=root; fleet_name 2");
      FleetReport rack =
          fleet(
              lab.run(
                  FLEET
                      + "-w 'node[1-2]' --accept --as vision --partition main --node-arg=--wait=60"
                      + " --output /tmp/rack.html"));
      assertThat(rack.nodes())
          .extracting(NodeSummary::status)
          .containsExactly(Status.OK, Status.UNKNOWN);
      assertThat(
              org.jsoup.Jsoup.parse(lab.sh("cat /tmp/rack.html"))
                  .select("#cases tbody .tag")
                  .eachText())
          .hasSize(20)
          .containsSequence(Collections.nCopies(10, "passed"))
          .endsWith("not run");
    }
  }
}
