package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.time.Instant;
import org.junit.jupiter.api.Test;

/** The morning after. */
class HistoryIT {
  @Test
  void itNamesWhoWasOnTheGpuAfterEverythingHasGone() throws IOException {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      String pid =
          lab.sh(
              """
              slurm_gpus 0 1; holdable /dev/nvidia0 7; slurm_start
              { submit vision --gres=gpu:1; submit speech --gres=gpu:1; gpu-audit check; } >/dev/null
              process_in /user.slice speech 'exec 3</dev/nvidia0'
              """);
      Instant before = Instant.now().minusSeconds(1);
      lab.sh("for _ in 1 2; do gpu-audit check && exit 1; sleep 1; done; kill " + pid);
      Instant after = Instant.now();
      lab.sh("sleep 1; gpu-audit check; cancel_all; rm -r /run/gpu-audit");

      String victim = lab.sh("gpu-audit history --job 1");
      Expect.fitsATerminal(victim);
      assertThat(Expect.flat(victim))
          .contains(
              "pid " + pid + " (sleep) of user speech, outside every job, had GPU 0 open from",
              "isolated in 4 audits");
      JsonNode holder =
          new ObjectMapper()
              .readTree(lab.sh("gpu-audit history --gpu /dev/nvidia0 --since 1h --format json"))
              .at("/hosts/0/holders/0");
      assertThat(Instant.parse(holder.at("/seen/from").asText()))
          .isBetween(before, after)
          .isBefore(Instant.parse(holder.at("/seen/to").asText()));
      assertThat(Instant.parse(holder.at("/seen/to").asText())).isBefore(after);
      assertThat(lab.sh("gpu-audit history --job 2"))
          .contains("1 job and no finding.", "No audit saw an intruder on its GPU.")
          .doesNotContain("pid");

      assertThat(lab.sh("stat -c %a /var/lib/gpu-audit/{,history,history/*}"))
          .isEqualTo("700\n700\n600");
      assertThat(lab.run("run_as vision gpu-audit history").err()).contains("needs root");
    }
  }

  @Test
  void aFullDiskChangesNoStatusAndLosesNothing() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0 1; deny /jobs/a 195:1; declare_job a /dev/nvidia0; process_in /jobs/a vision
          mkdir /var/lib/gpu-audit; mount -t tmpfs -o size=8k,mode=700 small /var/lib/gpu-audit; gpu-audit check
          cat /dev/zero >/var/lib/gpu-audit/filler || true; cp -r /var/lib/gpu-audit/history /tmp
          for job in {1..12}; do deny /jobs/$job 195:{0,1}; declare_job $job '' name=$(printf %0400d 0); process_in /jobs/$job vision; done
          """);
      Lab.Run full = lab.run("gpu-audit check");
      assertThat(full.out()).startsWith("GPU_AUDIT OK: All 13 jobs");
      assertThat(full.err()).contains("the history was not updated", "No space left on device");
      lab.sh("diff -r /tmp/history /var/lib/gpu-audit/history");

      lab.sh(
          """
          umount /var/lib/gpu-audit; rm -r /run/gpu-audit/cache
          mkdir /etc/gpu-audit
          echo 'history: off' >/etc/gpu-audit/config.yaml
          gpu-audit check
          """);
      assertThat(lab.sh("ls -A /var/lib/gpu-audit")).isEmpty();
      assertThat(lab.run("gpu-audit history").exitCode()).isEqualTo(3);
    }
  }

  @Test
  void fleetFindsTheNodeThatHadTheJob() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "clush", "sshd", "ssh")) {
      lab.sh(
          """
          gpus 0 1; mkdir /var/lib/gpu-audit
          own='mount -t tmpfs -o mode=700 own /var/lib/gpu-audit; gpu-audit check || true'
          fleet_node 1 "$own"; declare_job a /dev/nvidia0; process_in /jobs/a vision; fleet_node 2 "$own"; fleet_name 3
          """);
      String ask = "gpu-audit fleet -o \"$SSH_OPTIONS\" --history --job a -w ";

      assertThat(lab.sh(ask + "'node[1-2]' --output /tmp/all.html"))
          .contains("node2: 1 audit", "leaking in 1 audit")
          .doesNotContain("node1");
      assertThat(lab.sh("cat /tmp/all.html")).contains("Job a (vision), leaking");
      Lab.Run partly = lab.run(ask + "'node[1-3]'");
      assertThat(partly.out())
          .contains("node2: 1 audit", "Not read: node3: It could not be reached");
      assertThat(partly.exitCode()).isEqualTo(3);
    }
  }

  @Test
  void anIncidentOnTwoNodesIsOneWithItsVictims() throws IOException {
    try (Lab lab = Lab.start(Lab.Layout.V2, "clush", "sshd", "ssh")) {
      lab.sh(
"""
gpus 0 1 2; mkdir -p /var/lib/gpu-audit /run/gpu-audit
own='for dir in /var/lib /run; do mount -t tmpfs -o mode=755 own $dir/gpu-audit; done'
deny /jobs/a 195:1 195:2; deny /jobs/b 195:0 195:2; deny /jobs/c 195:0 195:1; deny /jobs/x 195:2
for job in a:bin b:sys c:games x:daemon; do process_in /jobs/${job%:*} ${job#*:}; done
fleet_node 1 "$own; declare_job a /dev/nvidia0; declare_job x /dev/nvidia1; declare_job c /dev/nvidia2; gpu-audit check || true"
fleet_node 2 "$own; declare_job b /dev/nvidia1; declare_job x /dev/nvidia0; gpu-audit check || true"
""");
      String ask = "gpu-audit fleet -o \"$SSH_OPTIONS\" -w 'node[1-2]' --history --summary ";
      Lab.Run run = lab.run(ask + "--format json");
      JsonNode summary = new ObjectMapper().readTree(run.out());
      assertThat(run.exitCode()).isEqualTo(2);
      assertThat(summary.get("incidents"))
          .singleElement()
          .satisfies(it -> assertThat(it.get("hosts")).hasSize(2));
      assertThat(summary.get("exposed").findValuesAsText("user"))
          .containsExactlyInAnyOrder("bin", "sys");
      assertThat(lab.run(ask + "--csv exposed").out().lines()).hasSize(3);
    }
  }
}
