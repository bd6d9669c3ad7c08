package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/** People are found wherever they run, and the site's own services stay quiet. */
class PeopleIT {
  /** Job a has GPU 0, which can be held open. */
  private static final String NODE =
      """
      gpus 0 1; holdable /dev/nvidia0 7; deny /jobs/a 195:1; process_in /jobs/a vision; declare_job a /dev/nvidia0
      account() { echo "$1:x:$2:$2::/tmp:$3" >>/etc/passwd; echo "$1:x:$2:" >>/etc/group; }
      hold='exec 3</dev/nvidia0'
      """;

  @OnV1AndV2
  void aPersonIsKnownByTheAccountAndNotByARangeOfUids(Lab.Layout layout) {
    try (Lab lab = Lab.start(layout)) {
      lab.sh(
          NODE
              + """
              account metrics 1500 /usr/sbin/nologin; account allocated 62001 /bin/sh; account far 62000 /bin/sh
              mkdir -p /run/systemd/dynamic-uid; echo allocated >/run/systemd/dynamic-uid/62001
              process_in /system.slice/dcgm.service root "$hold"
              process_in /system.slice/telegraf.service metrics "$hold"
              process_in /system.slice/probe.service allocated "$hold"
              """);
      Report healthy = lab.scan();
      Expect.healthy(healthy, "declared:a");
      assertThat(healthy.evidence().holders()).hasSize(3);
      lab.keepOn(Lab.Layout.V2, "declared-v2-site-services");
      assertThat(Expect.flat(lab.sh("gpu-audit explain $(pgrep -u metrics)")))
          .contains("service account", "telegraf.service");

      String pid =
          lab.sh(
              "process_in /user.slice/user-62000.slice/session-1.scope far 'exec 3</dev/nvidia0'");
      Finding held = Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder ssh-not-adopted");
      assertThat(held.pids()).containsExactly(Integer.valueOf(pid));
      assertThat(held.fix()).doesNotContainIgnoringCase("slurm");
      // The job whose GPU it is gets to know, too.
      Expect.only(lab.scan("--job a"), Status.CRITICAL, "foreign-holder ssh-not-adopted");
      assertThat(lab.run("gpu-audit explain a").out()).contains("foreign-holder (ssh-not-adopted)");
      Expect.healthy(PrintedFix.scanAsExempted(lab, held), "declared:a");
    }
  }

  @Test
  void aNotebookSessionIsJudgedByWhatItHoldsOrAsALogin() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(NODE + "process_in /system.slice/jupyter-speech-singleuser.service speech");
      Expect.healthy(lab.scan(), "declared:a");
      assertThat(Expect.flat(lab.sh("gpu-audit who 0"))).contains("speech");

      lab.sh(
          """
          mkdir -p /run/systemd/transient
          touch /run/systemd/transient/jupyter-speech-singleuser.service
          """);
      Expect.only(lab.scan(), Status.WARNING, "outside-job system-service");

      lab.sh(
          """
          rm -r /run/systemd
          process_in /system.slice/jupyter-speech-singleuser.service speech 'exec 3</dev/nvidia0'
          """);
      Finding held = Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder system-service");
      assertThat(held.exposes()).containsExactly("declared:a");
      lab.keep("declared-v2-notebook-holder");
      Expect.healthy(PrintedFix.scanAsExempted(lab, held), "declared:a");

      // A bundle can't keep a pattern of names that it has replaced.
      lab.sh(
          """
          echo 'exempt: {users: [spee*]}' >/run/exempt.yaml
          gpu-audit capture --config /run/exempt.yaml --redact --output /tmp/node.zip
          """);
      Expect.healthy(lab.scan("--replay /tmp/node.zip"), "declared:a");
    }
  }

  @Test
  void aSlowDirectoryIsWaitedForAndASilentOneAccusesNobody() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          NODE
              + """
              process_in /user.slice/user-4002.slice/session-1.scope speech "$hold"
              printf '#!/bin/sh\\nsleep $(cat /tmp/delay); echo hpc:x:4002:\\n' >/usr/local/bin/getent; chmod +x /usr/local/bin/getent
              echo 1.2 >/tmp/delay
              """);
      Expect.healthy(lab.scan("--exempt-group hpc"), "declared:a");

      lab.sh("echo 600 >/tmp/delay");
      Expect.only(
          lab.scan("--exempt-group hpc --timeout 6"), Status.UNKNOWN, "unverified account-unknown");
    }
  }

  @Test
  void whoListsEveryoneOnAWorkstation() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0
          for user in vision speech; do process_in /user.slice/user-$(id -u $user).slice/session-1.scope $user; done
          """);

      Expect.healthy(lab.scan());
      assertThat(Expect.flat(lab.sh("gpu-audit who 0 --exempt-user speech")))
          .contains("vision", "speech", "root")
          .doesNotContain("no other job or user");
    }
  }

  @Test
  void theClassesAddUpToTheProcessTable() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0
          slurm_start
          submit vision --gres=gpu:1
          process_in /login speech
          process_in /kubepods/pod1/$(printf %064d 1) root
          """);
      String lasting = lab.sh("pgrep -x 'sleep|slurm.*'; echo 1");

      List<ReportJson.ProcessGroup> groups = lab.scan().evidence().processes();
      assertThat(groups)
          .flatMap(ReportJson.ProcessGroup::pids)
          .doesNotHaveDuplicates()
          .containsAll(lasting.lines().map(Integer::valueOf).toList());
      assertThat(groups)
          .map(group -> group.classification().kind())
          .contains("job", "helper", "site", "person", "unattributed");
    }
  }
}
