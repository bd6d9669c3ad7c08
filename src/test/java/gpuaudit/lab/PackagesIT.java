package gpuaudit.lab;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The release packages, in a Debian root that has nothing but its essential packages. */
@Tag("slow")
class PackagesIT {
  private static final Path PROJECT = Path.of("").toAbsolutePath();

  /** {@code bare COMMAND} runs in that root with an empty environment. Its /tmp is noexec. */
  private static final String BARE =
      "bare() { env -i /usr/sbin/chroot /bare /bin/sh -ec \"cd /tmp; $1\"; }\n";

  /** What the cron entry of 0.1.0 left. */
  private static final String RELEASED_REPORT =
      "gpu-audit scan --format json | install -m 644 /dev/stdin /run/gpu-audit/last.json\n";

  @BeforeAll
  static void build() throws Exception {
    Lab.require(
        Files.exists(Lab.CACHE.resolve("bare.done")),
        "there is no bare Debian root in " + Lab.CACHE);
    Process script = new ProcessBuilder("build/package.sh").redirectErrorStream(true).start();
    String output = new String(script.getInputStream().readAllBytes(), UTF_8);
    assertThat(script.waitFor()).as(output).isZero();
  }

  private static Lab bareNode() {
    Lab lab = Lab.start(Lab.Layout.V2, "rpm");
    lab.sh(
        BARE
            + """
            gpus 0 1; deny /jobs/a 195:1; process_in /jobs/a vision; declare_job a /dev/nvidia0
            mkdir /bare; mount -t tmpfs -o mode=755 bare /bare; cp -a %s/bare/. /bare; cp %s/target/dist/* /bare/root
            for dir in proc sys dev run; do mount --rbind /$dir /bare/$dir; done
            mount -t tmpfs -o noexec bare /bare/tmp
            bare '! command -v java'
            """
                .formatted(Lab.CACHE, PROJECT));
    return lab;
  }

  private static void runs(Lab lab, String home, String launcher) {
    lab.sh("mount --bind -o ro '/bare%s' '/bare%1$s'".formatted(home));
    assertThat(lab.sh(BARE + "bare \"'" + launcher + "' demo\"; cat /bare/tmp/reports/demo.html"))
        .contains("CRITICAL: 2 of 3 jobs", "</html>");
    // A JVM that took these from the caller would not start.
    Expect.healthy(
        lab.report(
            BARE
                + "bare \"SUDO_USER=x JAVA_HOME=/x JAVA_TOOL_OPTIONS=-Xbad JDK_JAVA_OPTIONS=-Xbad"
                + " _JAVA_OPTIONS=-Xbad '"
                + launcher
                + "' scan --format json\""),
        "declared:a");
    assertThat(lab.sh(BARE + "bare \"'" + launcher + "' check\" 2>&1")).startsWith("GPU_AUDIT OK");
    lab.sh("umount '/bare%s'".formatted(home));
  }

  private static void theReportIsPrivateAndMonitored(Lab lab) {
    assertThat(lab.sh("stat -c %a /run/gpu-audit/last.json")).isEqualTo("600");
    assertThat(lab.sh("run_as vision gpu-audit check --from /run/gpu-audit/last.json"))
        .startsWith("GPU_AUDIT OK");
  }

  @Test
  void theDebInstallsRunsAndRemovesCleanly() {
    try (Lab lab = bareNode()) {
      lab.sh(BARE + RELEASED_REPORT + "bare 'export PATH; dpkg -i /root/*.deb'");
      theReportIsPrivateAndMonitored(lab);
      lab.sh("dpkg --compare-versions $(dpkg-deb -f /bare/root/*.deb Version) gt 0.1.0");
      runs(lab, "/usr/lib/gpu-audit", "gpu-audit");
      assertThat(Expect.flat(lab.sh("man -l /bare/usr/share/man/man1/gpu-audit-scan.1.gz")))
          .contains("--probe", "(default open)");
      assertThat(
              lab.sh(
                  "bash -c '. /bare/usr/share/bash-completion/completions/gpu-audit;"
                      + " COMP_WORDS=(gpu-audit scan --pro); COMP_CWORD=2; COMP_LINE=\"gpu-audit"
                      + " scan --pro\"; _complete_gpu-audit; echo \"${COMPREPLY[*]}\"'"))
          .isEqualTo("--probe");
      assertThat(
              lab.sh(
                  BARE
                      + "echo '# mine' >>/bare/etc/gpu-audit/config.yaml; bare 'export PATH; dpkg"
                      + " -i /root/*.deb && dpkg -r gpu-audit' >/dev/null; find /bare/usr -name"
                      + " 'gpu-audit*'; tail -1 /bare/etc/gpu-audit/config.yaml"))
          .isEqualTo("# mine");
    }
  }

  @Test
  void theRpmAndTheTarballRun() {
    try (Lab lab = bareNode()) {
      lab.sh(RELEASED_REPORT + "rpm --root /bare -i /bare/root/*.rpm");
      theReportIsPrivateAndMonitored(lab);
      assertThat(
              lab.sh(
                  """
                  version=$(rpm -qp --qf '%{EVR}' /bare/root/*.rpm)
                  rpm --eval "%{lua: print(rpm.vercmp('$version', '0.1.0-1'))}"
                  """))
          .isEqualTo("1");
      runs(lab, "/usr/lib/gpu-audit", "gpu-audit");
      lab.sh(
          """
          rpm --root /bare -e gpu-audit
          test ! -e /bare/usr/lib/gpu-audit
          mkdir '/bare/opt/my tools'
          tar -C '/bare/opt/my tools' -xf /bare/root/*.tar.gz
          """);
      runs(lab, "/opt/my tools", "/opt/my tools/gpu-audit/bin/gpu-audit");
    }
  }

  /** Its shell blocks and its NRPE line, as they stand in the manual. */
  @Test
  void theRecommendedSetUpEndsWithDoctorOk() throws IOException {
    String page = Files.readString(Path.of("docs/setup.md"));
    String commands =
        Pattern.compile("(?s)```sh\n(.*?)```")
            .matcher(page)
            .results()
            .map(block -> block.group(1))
            .collect(Collectors.joining());
    String nrpe =
        page.lines()
            .filter(line -> line.startsWith("command["))
            .findFirst()
            .orElseThrow()
            .split("=", 2)[1];
    // That node sees nothing of this machine but its own root.
    Path deb = Lab.CACHE.resolve("sid/root/gpu-audit_lab.deb");
    try (Stream<Path> built = Files.list(Path.of("target/dist"))) {
      Files.copy(
          built.filter(file -> file.toString().endsWith(".deb")).findFirst().orElseThrow(),
          deb,
          StandardCopyOption.REPLACE_EXISTING);
    }
    try (Lab lab = Lab.onSid(Lab.Layout.V2)) {
      lab.sh(
"""
. /lab/systemd.sh; systemd_start; gpus 0 1; deny /jobs/a 195:1; declare_job a /dev/nvidia0; process_in /jobs/a vision
rm /usr/bin/gpu-audit
""");
      assertThat(Expect.flat(lab.sh("cd /root\n" + commands)))
          .contains(
              "OK: gpu-audit is set up and working.",
              "Every open of a GPU is seen.",
              "The node is proven");
      // A person's poll would itself be outside every job, and watch might see it.
      assertThat(lab.sh("run_as daemon " + nrpe + "; watch_metric proven"))
          .startsWith("GPU_AUDIT OK")
          .endsWith("\n1");
    } finally {
      Files.delete(deb);
    }
  }

  @Test
  void aFreshCloneBuildsAndRuns() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "git", "mvn")) {
      assertThat(
              lab.sh(
                  """
                  git -c safe.directory='*' clone -q file://%s /tmp/clone
                  cd /tmp/clone
                  ./gpu-audit demo
                  """
                      .formatted(PROJECT)))
          .startsWith("CRITICAL: 2 of 3 jobs");
      lab.sh("gpus 0 1; deny /jobs/a 195:1; process_in /jobs/a vision; declare_job a /dev/nvidia0");
      Expect.healthy(lab.report("/tmp/clone/gpu-audit scan --format json"), "declared:a");
    }
  }

  @Test
  void theProbeBuildsForAarch64AndAnswersUnderEmulation() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "aarch64-linux-gnu-gcc", "qemu-aarch64")) {
      // The probe may not lock its memory here. That would fault in 160 MB of the emulator's
      // buffers, which on a busy machine takes longer than the second that a child is given.
      String answer =
          lab.sh(
              """
              gpus 0 1; deny /jobs/a 195:1; cd %s; CC=aarch64-linux-gnu-gcc sh build/compile.sh /tmp/arm
              printf 'budget\\t9000\\nnode\\t/dev/nvidia0\\t2\\nnode\\t/dev/nvidia1\\t1\\nplace\\t4001\\t4001\\t\\t1\\t1\\t%%s\\n' $CGROUPS/jobs/a |
                prlimit --memlock=0 setpriv --bounding-set=-ipc_lock qemu-aarch64 /tmp/arm/gpu-audit-probe reach
              """
                  .formatted(PROJECT));
      assertThat(answer).matches("done\t\\d+\topen,6,6,6\topen,1,1,1");
    }
  }
}
