package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import org.junit.jupiter.api.Test;

/** Real v1 cgroups and files, owned as the job resource manager of OAR 2.5.9 leaves them. */
class OldOarIT {
  private static final String OAR =
      """
      oar_job() { # ID USER MINOR DENIED...
        deny /oar/$2_$1 "${@:4}"
        echo " network_address = 'gpu01' , type = 'default' , gpudevice = '$3'" >/var/lib/oar/$1_resources
        chown -R oar $CGROUPS/oar /var/lib/oar
      }
      """;

  @Test
  void jobsAreFoundInCgroupsOfOarsOwnAccount() {
    try (Lab lab = Lab.start(Lab.Layout.V1)) {
      lab.sh(
          OAR
              + """
              gpus 1 0; echo oar:x:900:900::/:/usr/sbin/nologin >>/etc/passwd; mkdir -p /var/lib/oar
              oar_job 7 vision 0 195:1; oar_job 8 speech 1 195:0
              process_in /oar/vision_7 vision '/lab/try-open /dev/nvidia[0-9] >/tmp/truth.7'
              """);
      Report report = lab.scan();
      Expect.healthy(report, "oar:7");
      Expect.reachIs(report, "oar:7", lab.openedBy("7"));
      assertThat(Expect.flat(lab.sh("gpu-audit who"))).contains("given to job 8 (unknown)");

      lab.sh(OAR + "oar_job 9 speech ''; process_in /oar/speech_9 speech");
      Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak oar-devices-off oar:9");
    }
  }
}
