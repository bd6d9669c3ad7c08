package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Who can read the files that we write, and whose they are. */
class PrivateFilesIT {
  private static final String LEAKING_JOB =
      """
      process_in /jobs/secret-job vision; declare_job secret-job /dev/nvidia1 name=secret-name
      """;

  private static final String LEAK = "gpus 0 1; " + LEAKING_JOB;

  /** {@code audit} fails unless it exits with a verdict. */
  private static final String SHELL =
      """
      audit() { gpu-audit "$@" --timeout 60 >/dev/null || [ $? -lt 3 ]; }
      through_sudo() { run_as speech sudo -n gpu-audit "$@" --timeout 60 >/dev/null || [ $? -lt 3 ]; }
      modes() { stat -c '%n %a %U:%G' "$@"; }
      mkdir -p /tmp/out; cd /tmp/out
      """;

  private static final String CHECK = "run_as speech gpu-audit check --from ";

  @Test
  void onlyFilesThatNameNobodyAreForAll() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(LEAK);
      assertThat(
              lab.sh(
                  SHELL
                      + """
                      umask 0; install -m 644 /dev/null r.json
                      audit check --output=r.{json,txt,html,xml,prom}
                      audit history --output=h.{json,txt,html}
                      audit capture --output node.zip
                      gpu-audit report r.json ./r.json --output=f.{json,txt,html,xml,prom} >/dev/null || true
                      find . -type f -perm /077 -printf '%P %m\\n' | sort
                      """))
          .isEqualTo(".r.json.summary 644\nf.prom 644\nr.prom 644");
      assertThat(lab.sh("cd /tmp/out; cat .r.json.summary *.prom"))
          .contains("gpu-leak", "no-policy")
          .doesNotContain("vision", "secret", "/jobs");
      assertThat(lab.run("run_as speech grep -rls vision /run/gpu-audit /var/lib/gpu-audit").out())
          .isEmpty();

      assertThat(
              lab.sh(
                  SHELL
                      + """
                      umask 077; install -m 640 -g speech /dev/null kept.json
                      install -m 640 -o vision -g vision /dev/null planted.json
                      audit check --output={new.json,new.prom,r.prom,kept.json,planted.json,/run/gpu-audit/last.json}
                      modes new.* .new.* r.prom kept.json planted.json /run/gpu-audit/{,.}last.*
                      """))
          .isEqualTo(
              """
              new.json 600 root:root
              new.prom 600 root:root
              .new.json.summary 600 root:root
              r.prom 644 root:root
              kept.json 640 root:speech
              planted.json 600 root:root
              /run/gpu-audit/last.json 600 root:root
              /run/gpu-audit/.last.json.summary 644 root:root\
              """);
    }
  }

  @Test
  void underSudoAFileIsTheCallersUnlessItIsTheNodes() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "sudo")) {
      lab.sh(LEAK);
      assertThat(
              lab.sh(
                  SHELL
                      + """
                      echo 'speech ALL=(root) NOPASSWD: ALL' | install -m 440 /dev/stdin /etc/sudoers.d/lab
                      install -d -o speech home; touch home/old.html target
                      ln -s ../target home/link.txt; ln -s /run/gpu-audit home/run
                      audit check --output cron.json
                      umask 077
                      through_sudo check --output={new.json,cron.json,home/old.html,home/link.txt,home/run/last.json}
                      through_sudo history --output history.html
                      through_sudo capture --output node.zip
                      modes {,.}new.* {,.}cron.* home/{old.html,link.txt} target /run/gpu-audit/{,.}last.* history.html node.zip
                      test ! -s target; find /run/gpu-audit /var/lib/gpu-audit ! -user root
                      """))
          .isEqualTo(
              """
              new.json 600 speech:speech
              .new.json.summary 600 speech:speech
              cron.json 600 root:root
              .cron.json.summary 644 root:root
              home/old.html 600 speech:speech
              home/link.txt 600 speech:speech
              target 644 root:root
              /run/gpu-audit/last.json 600 root:root
              /run/gpu-audit/.last.json.summary 644 root:root
              history.html 600 speech:speech
              node.zip 600 speech:speech\
              """);
    }
  }

  @Test
  void theSummaryStandsInForItsOwnReportAlone() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          SHELL
              + """
              gpus 0 1; deny /jobs/a 195:1; process_in /jobs/a speech; declare_job a /dev/nvidia0
              audit check --output r.json; cp -p .r.json.summary ok
              """);
      assertThat(lab.sh(CHECK + "/tmp/out/r.json"))
          .startsWith("GPU_AUDIT OK")
          .isEqualTo(lab.sh("gpu-audit check --from /tmp/out/r.json"));

      lab.sh(SHELL + LEAKING_JOB + "audit check --output r.json --output r.prom");
      assertThat(lab.run(CHECK + "/tmp/out/r.json -vvv").out())
          .startsWith("GPU_AUDIT CRITICAL: ")
          .contains("CRITICAL gpu-leak (no-policy): 1 finding")
          .doesNotContain("vision", "secret");
      assertThat(lab.run(CHECK + "/tmp/out/r.json --format prometheus").out().strip())
          .isEqualTo(lab.sh("cat /tmp/out/r.prom"));
      assertThat(lab.run(CHECK + "/tmp/out/r.json --format json").out())
          .contains("\"status\": \"UNKNOWN\"", "report-group");

      isUnknown(lab, "cp -p ok .r.json.summary", "its summary is stale");
      isUnknown(lab, "chown vision .r.json.summary", "not trusted");
      isUnknown(lab, "rm .r.json.summary", "r.json: Permission denied");
      isUnknown(lab, "audit scan --job a --output r.json", "covers only one job");
      isUnknown(lab, "truncate -s 99 .r.json.summary", "cut short");
    }
  }

  private static void isUnknown(Lab lab, String damage, String says) {
    Lab.Run run = lab.run(SHELL + damage + "; " + CHECK + "r.json");
    assertThat(run.out()).as(damage).startsWith("GPU_AUDIT UNKNOWN: ").contains(says);
    assertThat(run.exitCode()).isEqualTo(3);
  }

  @Test
  void theConfigGivesANodesReportsToAGroup() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      assertThat(
              lab.sh(
                  SHELL
                      + """
                      gpus 0; mkdir /etc/gpu-audit; echo 'report-group: speech' >/etc/gpu-audit/config.yaml
                      audit check --output=r.{json,html}; audit capture --output node.zip
                      echo 'report-group: 4242' >/etc/gpu-audit/config.yaml; audit scan --output n.txt
                      modes r.* node.zip; stat -c '%a %g' n.txt
                      """))
          .isEqualTo(
              "r.html 640 root:speech\nr.json 640 root:speech\nnode.zip 600 root:root\n640 4242");

      Lab.Run typo =
          lab.run(
              SHELL
                  + """
                  echo 'report-group: speach' >/etc/gpu-audit/config.yaml
                  gpu-audit check --output typo.json
                  """);
      assertThat(typo.out()).startsWith("GPU_AUDIT UNKNOWN").contains("there is no group speach");
      assertThat(lab.sh("stat -c %a /tmp/out/typo.json")).isEqualTo("600");
    }
  }

  @Test
  void anUpgradeMakesTheReleasedReportPrivateAndKeepsItMonitored() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          LEAK
              + """
              gpu-audit scan --format json >/run/gpu-audit/last.json || true
              chmod 644 /run/gpu-audit/last.json; /opt/gpu-audit/libexec/after-upgrade.sh
              """);
      assertThat(lab.sh("stat -c %a /run/gpu-audit/last.json")).isEqualTo("600");
      assertThat(lab.run(CHECK + "/run/gpu-audit/last.json").out())
          .startsWith("GPU_AUDIT CRITICAL: gpu-leak");
    }
  }
}
