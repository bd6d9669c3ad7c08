package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** For each way in, a node that leaks only there, and a sound one. */
class WaysInIT {
  private static final String ACCEPT = "gpu-audit accept --as vision --format json ";

  /** A real sshd on the lab's own loopback. User vision has a key that it admits. */
  private static final String SSHD =
"""
slurm_gpus 0 1; echo PrologFlags=contain >>/etc/slurm/slurm.conf; slurm_start
mkdir -p /run/sshd; ssh-keygen -q -t ed25519 -N '' -f /lab/host
home=$(getent passwd vision | cut -d: -f6); install -d -o vision $home $home/.ssh
run_as vision ssh-keygen -q -t ed25519 -N '' -f $home/.ssh/id_ed25519; cp $home/.ssh/id_ed25519.pub /lab/keys
printf '%s\\n' 'HostKey /lab/host' 'AuthorizedKeysFile /lab/keys' 'StrictModes no' 'UsePAM yes' 'PidFile /run/sshd.pid' >/etc/ssh/sshd_config
printf '%s required pam_permit.so\\n' auth session account >/etc/pam.d/sshd
/usr/sbin/sshd; await test -s /run/sshd.pid
""";

  private static final String ADOPT =
      "echo 'account required pam_slurm_adopt.so' >>/etc/pam.d/sshd";

  private static List<String> notPassed(Lab lab, String arguments) {
    Report report = lab.report(ACCEPT + arguments);
    assertThat(lab.sh("squeue -h; pgrep -au vision || true"))
        .as("what is left of the canaries")
        .isEmpty();
    return report.cases().stream()
        .filter(each -> !each.result().toString().matches("passed|skipped"))
        .map(each -> each.name() + " " + each.result() + " " + each.cause() + ": " + each.message())
        .toList();
  }

  @Test
  void aLoginDecidesWhetherSshIsAdopted() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "sshd", "ssh")) {
      lab.sh(SSHD);
      String files = "find ~vision -printf '%p %T@\\n'";
      String before = lab.sh(files);
      assertThat(notPassed(lab, ""))
          .singleElement()
          .asString()
          .startsWith("ssh failed ssh-not-adopted: A login of vision can open GPUs 0 and 1")
          .contains("pam_slurm_adopt");
      lab.sh(ADOPT);
      Report mended = lab.report(ACCEPT);
      assertThat(mended.status()).as(mended.cases().toString()).isEqualTo(Status.OK);
      assertThat(mended.cases())
          .anyMatch(each -> each.message().startsWith("A login of vision can open GPU 0,"));
      assertThat(lab.sh(files)).isEqualTo(before);
    }
  }

  @Test
  void withoutAKeyThePamStackDecides() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "sshd", "ssh")) {
      lab.sh(SSHD + ": >/lab/keys");
      assertThat(notPassed(lab, ""))
          .singleElement()
          .asString()
          .startsWith("ssh failed ssh-not-adopted")
          .contains("PAM stack");
      lab.sh(
          "echo 'account required pam_access.so' >>/etc/pam.d/sshd; echo '-:ALL EXCEPT root:ALL'"
              + " >/etc/security/access.conf");
      assertThat(notPassed(lab, "")).as("nobody gets in").isEmpty();
      lab.sh("sed -i /pam_access/d /etc/pam.d/sshd; " + ADOPT);
      assertThat(notPassed(lab, "")).isEmpty();
    }
  }

  /** The site's task prolog asks a root helper to strip the policy of jobs that fit a test. */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = ';',
      value = {
        "srun; grep -q Command=/bin/sh",
        "salloc; tr -d '\\n' | grep -q 'BatchFlag=0.*Command=[^/]'",
        "gpus-per-task; grep -q TresPerTask",
        "shard; grep -q 'TresPerNode=.*shard'",
        "mps; grep -q 'TresPerNode=.*mps'"
      })
  void aLeakOnOneWayAloneFails(String way, String test) {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      String share = way.equals("mps") ? "mps" : "shard";
      lab.sh(
"""
gpus 0 1; printf '%%s\\n' 'Name=gpu File=/dev/nvidia[0-1]' 'Name=%1$s Count=200' | slurm_conf gpu:2,%1$s:200
sed -i s/gpu,shard/gpu,%1$s/ /etc/slurm/slurm.conf; echo TaskProlog=/tmp/prolog >>/etc/slurm/slurm.conf
mkfifo -m 666 /tmp/ask
cat >/tmp/prolog <<'SH'
#!/bin/sh
/usr/bin/scontrol show job $SLURM_JOB_ID | %2$s || exit 0
echo $SLURM_JOB_ID $$ >/tmp/ask; until [ -e /tmp/stripped.$$ ]; do sleep 0.05; done
SH
chmod +x /tmp/prolog; slurm_start
while read -r job pid; do strip_policy $(job_cgroup $job); touch /tmp/stripped.$pid; done <>/tmp/ask >/dev/null 2>&1 &
"""
              .formatted(share, test));
      assertThat(notPassed(lab, "")).singleElement().asString().startsWith(way + " failed");
    }
  }

  @Test
  void aSoundNodePassesEveryWayAndNamesThoseNotTried() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          "gpus 0 1; printf '%s\\n"
              + "' 'Name=gpu File=/dev/nvidia[0-1]' 'Name=shard Count=8' | slurm_conf"
              + " gpu:2,shard:8; slurm_start");
      assertThat(Expect.cases(lab.report(ACCEPT + "--launcher env --output /tmp/a.html")))
          .contains(
              "srun passed",
              "salloc passed",
              "gpus-per-task passed",
              "shard passed",
              "launcher passed",
              "ssh passed");
      assertThat(lab.sh("cat /tmp/a.html"))
          .contains("The way in by mps, since the node offers none.");
      assertThat(notPassed(lab, "--launcher /no/such"))
          .singleElement()
          .asString()
          .startsWith("launcher unknown way-not-taken")
          .contains("/no/such: not found");
    }
  }

  @Test
  void aWrapperThatLeavesTheJobFails() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "sudo")) {
      lab.sh(
"""
slurm_gpus 0 1; slurm_start; mkdir $CGROUPS/engine
printf '#!/bin/sh\\necho $$ >%s/engine/cgroup.procs; exec "$@"\\n' $CGROUPS >/usr/bin/engine; chmod +x /usr/bin/engine
echo 'vision ALL=NOPASSWD: /usr/bin/engine' >/etc/sudoers.d/lab
""");
      assertThat(notPassed(lab, "--launcher 'sudo engine'"))
          .singleElement()
          .asString()
          .startsWith("launcher failed way-leaks");
    }
  }

  @Test
  void shardsThatCannotOpenTheirInstanceFail() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          "gpus 0; { mig 0 3 4; echo Name=shard Count=8; } | slurm_conf gpu:2,shard:8;"
              + " slurm_start");
      assertThat(notPassed(lab, "")).singleElement().asString().startsWith("shard failed");
    }
  }

  @Test
  void underAWaiverTheSignOffSaysWhatWasSeen() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
"""
slurm_gpus 0 1; slurmctld_start; NO_BPF=yes slurmd_start; mkdir /etc/gpu-audit
echo 'waivers: {rule: gpu-leak, user: vision, reason: r, expires: 2999-01-01}' >/etc/gpu-audit/config.yaml
""");
      Report report = lab.report(ACCEPT + "--quick");
      assertThat(report.cases().get(0).message()).endsWith("can open GPUs 0 and 1.");
      assertThat(report.status()).isEqualTo(Status.UNKNOWN);
    }
  }

  @Tag("slow")
  @Test
  void apptainerPassesUnlessItHidesTheGpu() {
    Path apptainer = Lab.CACHE.resolve("apptainer/bin/apptainer");
    Lab.require(Files.exists(apptainer), "there is no Apptainer in " + Lab.CACHE);
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh(
"""
slurm_gpus 0 1; slurm_start; [ -e /dev/stderr ] || ln -s /proc/self/fd/2 /dev/stderr
install -d -o vision ~vision; mkdir -p /tmp/image/{bin,dev,proc,sys,tmp,etc,var/tmp}; cp $(command -v busybox) /tmp/image/bin/sh
""");
      assertThat(notPassed(lab, "--launcher '%s exec --no-home /tmp/image'".formatted(apptainer)))
          .isEmpty();
      assertThat(
              notPassed(
                  lab, "--launcher '%s exec --no-home --contain /tmp/image'".formatted(apptainer)))
          .singleElement()
          .asString()
          .startsWith("launcher failed way-locked-out");
    }
  }
}
