package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** The example scripts for LSF and Flux, over stand-in commands and real cgroups. */
class PrologsIT {
  private static final String LSF =
      """
      lsf() { LSB_JOBID=$2 LSB_JOBINDEX=$3 PATH=/nowhere BASH_ENV=/tmp/rc LSF_ENVDIR=/tmp /opt/gpu-audit/packaging/gpu-audit-lsf-$1; }
      lsf_job() { # ID USER DENIED_MINOR
        deny "/lsf/lab/job.$1.77.1775289779" 195:$3
        process_in "/lsf/lab/job.$1.77.1775289779/leaf" $2
      }
      """;

  private static final String FLUX =
      """
      hook() { FLUX_JOB_ID=ƒ$2 FLUX_JOB_USERID=4001 /opt/gpu-audit/packaging/gpu-audit-flux-$1; }
      units=/user.slice/user-900.slice/user@900.service/app.slice
      """;

  @Test
  void lsf() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          LSF
              + """
              gpus 0 1; mkdir -p /usr/share/lsf/conf; echo 'touch /tmp/rc.ran' >/tmp/rc
              echo 'PATH=/usr/share/lsf:$PATH' >/usr/share/lsf/conf/profile.lsf
              cat >/usr/share/lsf/bjobs <<'SCRIPT'
              #!/bin/sh
              [ -z "$LSF_ENVDIR" ] && [ "$1 $2 $3" = "-noheader -o j_exclusive gpu_alloc delimiter='|'" ] || exit 2
              case $4 in
                1) echo 'Y|gpu011:1;gpu01.example.org:0,0' ;;
                '12[1]' | '12[2]') echo 'N|gpu01:1' ;;
                3) echo '-|-' ;;
                4) echo 'N|gpu01:1:3/3' ;;
                *) echo "Job <$4> is not found" >&2; exit 255 ;;
              esac
              SCRIPT
              chmod +x /usr/share/lsf/bjobs
              lsf prolog 1 0; lsf prolog 12 1; lsf prolog 12 2; lsf prolog 3 0; lsf prolog 4 0; lsf prolog 5 0; lsf prolog ../x 0
              lsf_job 1 vision 1; lsf_job '12[1]' speech 0; lsf_job '12[2]' speech 0
              process_in /lsf/lab/job.3.78.1775289779/leaf speech >/tmp/pid
              lsf_job 4 vision 0; lsf_job 5 vision 0
              test ! -e /tmp/rc.ran; test ! -e /run/gpu-audit/x
              """);
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak no-policy declared:3",
          "unverified bad-record declared:4",
          "unverified bad-record declared:5");
      assertThat(report.jobs()).hasSize(6);
      assertThat(lab.sh("cat /run/gpu-audit/allocations/1")).contains("inferred=no");
      assertThat(lab.sh("stat -c %a /run/gpu-audit /run/gpu-audit/allocations/1"))
          .isEqualTo("755\n600");

      lab.sh(
          LSF
              + """
              kill $(cat $CGROUPS/lsf/lab/job.[345].*/leaf/cgroup.procs)
              for id in 3 4 5; do lsf epilog $id 0; done
              """);
      Expect.healthy(lab.scan(), "declared:1", "declared:12[1]", "declared:12[2]");

      // With the minors out of bus order, either reading of LSF's numbers must pass.
      lab.sh(
          LSF
              + """
              sed -i '/Minor/y/01/10/' $NVIDIA/gpus/*/information
              lsf prolog 1 0; lsf prolog 12 1; lsf prolog 12 2
              """);
      Expect.healthy(lab.scan(), "declared:1", "declared:12[1]", "declared:12[2]");
      assertThat(lab.sh(LSF + "lsf epilog 1 0; lsf epilog 12 1; ls -A /run/gpu-audit/allocations"))
          .isEqualTo("12[2]");

      // A driver that never answers must not hold the job up.
      assertThat(
              lab.sh(
                  LSF
                      + """
                      for file in $NVIDIA/gpus/*/information; do rm $file; mkfifo $file; done
                      lsf prolog 1 0 2>&1 | cat; cat /run/gpu-audit/allocations/1
                      """))
          .contains("gpus=index:0", "inferred=yes");
    }
  }

  @Test
  void flux() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          FLUX
              + """
              gpus 2 0 1; echo flux:x:900:900::/:/usr/sbin/nologin >>/etc/passwd; mkdir -p $CGROUPS$units
              cat >/usr/bin/flux <<'SCRIPT'
              #!/bin/sh
              case $* in
                'job id --to=f58plain ƒ'*) echo "f${4#ƒ}" ;;
                'getattr rank') echo 3 ;;
                'job info fA R') echo 'rank3/core[0-3],gpu[0,2]' ;;
                'job info fB R') echo 'rank3/core4,gpu1' ;;
                'job info fC R') echo 'rank3/core5' ;;
                'R decode --include=3 --short') cat ;;
                'python -m flux.sdexec.map --gpus=0,2')
                  echo '{"DeviceAllow": "/dev/dri/renderD128 rw,/dev/nvidia2 rw,/dev/nvidiactl rw,/dev/nvidia1 rw"}' ;;
                'python -m flux.sdexec.map --gpus=1') echo '{"DeviceAllow": "/dev/nvidia0 rw,/dev/nvidia-uvm rw"}' ;;
                *) exit 1 ;;
              esac
              SCRIPT
              chmod +x /usr/bin/flux
              for id in A B C; do hook prolog $id; done
              deny $units/imp-shell-3-fA.service 195:0; process_in $units/imp-shell-3-fA.service vision
              deny $units/imp-shell-3-fC.service 195:{0,1,2,255}; process_in $units/imp-shell-3-fC.service vision
              """);
      // Job B still waits for its prolog on other nodes.
      Expect.healthy(lab.scan(), "declared:fA", "declared:fC");

      lab.sh(
          FLUX
              + "hook prolog D; for id in B D; do process_in $units/imp-shell-3-f$id.service"
              + " vision; done");
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak no-policy declared:fB",
          "unverified bad-record declared:fD");
      assertThat(Expect.about(report, "declared:fB").nodes())
          .containsExactlyInAnyOrder("/dev/nvidia1", "/dev/nvidia2");
      assertThat(
              lab.sh(
                  FLUX
                      + "for id in A B D; do hook epilog $id; done; ls -A"
                      + " /run/gpu-audit/allocations"))
          .isEqualTo("fC");
    }
  }
}
