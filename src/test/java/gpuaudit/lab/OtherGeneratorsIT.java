package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.DeviceRule;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The programs that crun and systemd write, which the other labs don't meet. */
@Tag("slow")
class OtherGeneratorsIT {
  private static void isDecodedRightly(Lab lab, String cgroup, String... someRules) {
    for (String mode : List.of("open", "none")) {
      Report report = lab.scan("--cgroup", cgroup, "--probe", mode);
      Expect.only(report, Status.UNKNOWN, "unverified allocation-unknown cgroup:" + cgroup);
      Expect.reachIs(report, "cgroup:" + cgroup, lab.openedBy("unit"));
      assertThat(report.evidence().programs())
          .singleElement()
          .satisfies(
              program -> assertThat(program.rules()).map(DeviceRule::toString).contains(someRules));
    }
    assertThat(lab.openedBy("unit")).containsExactly("/dev/nvidia0", "/dev/nvidia2");
  }

  @Test
  void crun() {
    try (Lab lab = Lab.onDebian13()) {
      lab.sh(
          """
          gpus 0 1 2 3; rootfs; cd /lab; crun spec
          jq --arg try "$TRY_ALL; exec sleep 600" '.process |= (.terminal = false | .args = ["sh", "-c", $try] | del(.rlimits))
            | .linux.devices = [range(4) | {path: "/dev/nvidia\\(.)", type: "c", major: 195, minor: .}]
            | .linux.resources.devices += [{allow: true, type: "c", major: 195, minor: 0, access: "rw"}, {allow: true, type: "c", major: 195, minor: 2, access: "r"}]' \\
            config.json >spec; mv spec config.json
          crun run -d unit >/tmp/truth.unit; await grep -q nvidia3 /tmp/truth.unit
          """);
      isDecodedRightly(lab, "/unit", "allow c 195:0 rw", "allow c 195:2 r");
    }
  }

  /** Root's user manager writes the same programs as pid 1, and touches nothing else. */
  @Test
  void systemd() {
    try (Lab lab = Lab.onDebian13()) {
      lab.sh(
          """
          gpus 0 1 2 3; mkdir -p /run/systemd/system /run/user/0 $CGROUPS/manager; export XDG_RUNTIME_DIR=/run/user/0
          mkdir -p /etc/systemd/user; cat >/etc/systemd/user/unit.service <<'UNIT'
          [Unit]
          DefaultDependencies=no
          [Service]
          Slice=-.slice
          DevicePolicy=closed
          DeviceAllow=/dev/nvidia0 rw
          DeviceAllow=/dev/nvidia2 r
          ExecStart=/bin/sh -c '/lab/try-open /dev/nvidia[0-9] >/tmp/truth.unit; exec sleep 600'
          UNIT
          (echo $BASHPID >$CGROUPS/manager/cgroup.procs; exec /usr/lib/systemd/systemd --user --unit=unit.service --log-target=console) >/tmp/systemd.log 2>&1 &
          await grep -q nvidia3 /tmp/truth.unit || { cat /tmp/systemd.log; false; }
          """);
      isDecodedRightly(
          lab, "/manager/unit.service", "allow c 195:0 rw", "allow c 195:2 r", "deny a *:* rwm");
    }
  }
}
