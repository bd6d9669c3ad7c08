package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Probe;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** Under the 64 KiB limit on locked memory that is the default before Linux 5.16. */
class MemoryLockIT {
  /**
   * The lab has no memory controller, so the limit is two files on a tmpfs, which hides the job's
   * parent cgroup. The job's own cgroup is mounted below it again.
   */
  private static final String NODE =
      """
      gpus 0 1; deny /jobs/a 195:1; process_in /jobs/a vision; declare_job a /dev/nvidia0
      mkdir /tmp/job; mount --bind $CGROUPS/jobs/a /tmp/job; mount -t tmpfs -o mode=755 lab $CGROUPS/jobs
      cd $CGROUPS/jobs; mkdir a; mount --move /tmp/job a; echo 1000000000 | tee memory.max memory.current
      """;

  /** With the capabilities of the shipped unit, and then this change to them. */
  private static Report scan(Lab lab, String change) {
    return lab.report(
        """
        caps=$(sed -n 's/^CapabilityBoundingSet=//p' /opt/gpu-audit/packaging/gpu-audit-watch.service | xargs)
        caps=${caps,,}; caps=${caps//cap_/,+}
        prlimit --memlock=65536 setpriv --bounding-set "-all${caps// /}%s" gpu-audit scan --format json
        """
            .formatted(change));
  }

  private static Probe probe(Report report) {
    return report.evidence().observations().get(0).probe();
  }

  @Test
  void aProbeThatCannotLockItsPagesStaysOutOfAJobThatIsShortOfMemory() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(NODE);
      Report unit = scan(lab, "");
      Expect.healthy(unit, "declared:a");
      assertThat(probe(unit).outcome()).isEqualTo(Probe.Outcome.INSIDE);

      Report unlocked = scan(lab, ",-ipc_lock");
      Expect.healthy(unlocked, "declared:a");
      assertThat(probe(unlocked).outcome()).isEqualTo(Probe.Outcome.SKIPPED);

      lab.sh("strip_policy $CGROUPS/jobs/a");
      Expect.only(scan(lab, ",-ipc_lock"), Status.CRITICAL, "gpu-leak no-policy declared:a");

      lab.sh("echo 0 >$CGROUPS/jobs/memory.current");
      assertThat(probe(scan(lab, ",-ipc_lock")).outcome())
          .as("a job with room")
          .isEqualTo(Probe.Outcome.INSIDE);
    }
  }
}
