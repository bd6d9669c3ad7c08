package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The probe program under AddressSanitizer and UndefinedBehaviorSanitizer. */
@Tag("stress")
class SanitizedProbeIT {
  private static final List<String> SCRAPS =
      List.of(
          "\t",
          "\n",
          ",",
          "%",
          "%0",
          "%00",
          "-1",
          "4294967295",
          "99999999999999999999",
          "x".repeat(5000),
          "\t/a\t/b\t/c",
          "");

  @Test
  void realAndDamagedRequestsRaiseNoReport() throws IOException {
    try (Lab lab = Lab.start(Lab.Layout.HYBRID)) {
      StringBuilder sources = new StringBuilder("mkdir /tmp/src; cd /tmp/src\n");
      for (File file : new File("probes").listFiles()) {
        sources.append(write(file.getName(), Files.readString(file.toPath())));
      }
      // The wrapper keeps each request. The program frees nothing, since it exits at once.
      lab.sh(
          sources
              + """
              probe=/opt/gpu-audit/libexec/gpu-audit-probe
              gcc -D_GNU_SOURCE -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -o /lab/gpu-audit-probe *.c
              cat >$probe <<'SCRIPT'
              #!/bin/sh
              export ASAN_OPTIONS=detect_leaks=0:log_path=/tmp/report UBSAN_OPTIONS=log_path=/tmp/report
              tee /tmp/request.$1 | /lab/gpu-audit-probe $1
              SCRIPT
              gpus 0 1 2; mig 2 3 4; holdable /dev/nvidia0 7; rm /dev/nvidia1
              deny /jobs/a 195:1 195:2; deny /jobs/b 195:1 195:2; declare_job a /dev/nvidia0; declare_job b /dev/nvidia1
              process_in /jobs/a vision 'exec 3</dev/nvidia0; /lab/flood descriptors 1'; process_in '/jobs/b/%ä' speech
              """);
      Report report = lab.scan();
      Expect.findings(
          report,
          Status.CRITICAL,
          "gpu-leak partial-policy declared:b",
          "locked-out policy-denies declared:b");
      assertThat(report.evidence().holders()).isNotEmpty();

      Random random = new Random(1);
      StringBuilder script = new StringBuilder("cd /tmp\n");
      for (String command : List.of("reach", "programs", "holders")) {
        String request = lab.sh("cat /tmp/request." + command) + "\n";
        for (int i = 0; i < 500; i++) {
          int at = random.nextInt(request.length());
          int end = Math.min(request.length(), at + random.nextInt(random.nextInt(20) + 1));
          script
              .append(
                  write(
                      "damaged",
                      request.substring(0, at)
                          + SCRAPS.get(random.nextInt(SCRAPS.size()))
                          + request.substring(end)))
              .append(
                  "/opt/gpu-audit/libexec/gpu-audit-probe "
                      + command
                      + " <damaged &>/dev/null && echo 0 || echo $?\n");
        }
      }
      assertThat(lab.sh(script.toString()).lines()).hasSize(1500).containsOnly("0", "2");
      assertThat(lab.run("cat /tmp/report.*").out()).isEmpty();
    }
  }

  private static String write(String file, String text) {
    return "base64 -d >"
        + file
        + " <<<"
        + Base64.getEncoder().encodeToString(text.getBytes(UTF_8))
        + "\n";
  }
}
