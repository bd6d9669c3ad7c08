package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.lab.ReportJson.Report;
import gpuaudit.model.finding.Status;
import java.nio.file.Files;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real LXC, systemd-nspawn and Nomad. */
class ManagersIT {
  private static String sh(Lab lab, String script) {
    return lab.sh(". /lab/managers.sh\n" + script);
  }

  private static Lab withLxc(Lab.Layout layout) {
    return Lab.start(layout, "lxc-start");
  }

  @OnV1AndV2
  void aContainerThatAllowsTheOldMajorIsLockedOutUntilThatLineIsReplaced(Lab.Layout layout) {
    try (Lab lab = withLxc(layout)) {
      sh(
          lab,
          """
          gpus 0 1; uvm 511
          { lxc_unprivileged; lxc_allows 195:0 195:255 '507:*'; lxc_binds /dev/nvidia{0,ctl,-uvm}; } | lxc_config lab1
          lxc_up lab1; lxc_in lab1 'try-open /dev/nvidia*' >/tmp/truth.lab1
          """);
      assertThat(lab.openedBy("lab1")).containsExactly("/dev/nvidia0", "/dev/nvidiactl");
      Finding finding =
          Expect.only(lab.scan(), Status.WARNING, "locked-out old-major-allowed lxc:lab1");
      lab.keepOn(Lab.Layout.V2, "lxc-v2-old-major");
      assertThat(finding.nodes()).containsExactly("/dev/nvidia-uvm");
      assertThat(finding.message()).contains("`c 507:* rwm`", "511");

      Matcher fix =
          Pattern.compile("In (\\S+), replace line (\\d+), `(.+)`, with `(.+)`")
              .matcher(finding.fix());
      assertThat(fix.find()).as(finding.fix()).isTrue();
      assertThat(lab.sh("sed -n %sp %s".formatted(fix.group(2), fix.group(1))))
          .isEqualTo(fix.group(3));
      lab.sh("sed -i '%sc%s' %s".formatted(fix.group(2), fix.group(4), fix.group(1)));
      // The file is right now, and the container still runs under the old rule.
      assertThat(
              Expect.only(lab.scan(), Status.WARNING, "locked-out old-major-allowed lxc:lab1")
                  .fix())
          .contains("`" + fix.group(4) + "` in place of `" + fix.group(3) + "`");

      sh(
          lab,
          "lxc-stop -kn lab1; lxc_up lab1; lxc_in lab1 'try-open /dev/nvidia*' >/tmp/truth.lab1");
      assertThat(lab.openedBy("lab1")).contains("/dev/nvidia-uvm");
      Expect.healthy(lab.scan(), "lxc:lab1");
    }
  }

  @Test
  void aMajorThatAnotherOfItsDevicesHasIsNoOldOne() {
    try (Lab lab = withLxc(Lab.Layout.V2)) {
      sh(
          lab,
          """
          gpus 0; uvm 511; mknod -m 666 /dev/dongle c 507 0
          { lxc_allows '195:*' '507:*'; lxc_binds /dev/nvidia{0,ctl,-uvm} /dev/dongle; } | lxc_config lab1; lxc_up lab1
          """);
      Expect.only(lab.scan(), Status.WARNING, "locked-out policy-denies lxc:lab1");
    }
  }

  @Test
  void aContainerWasGivenWhatRootPutInItsDevAndNotWhatItsOwnRootMade() {
    try (Lab lab = withLxc(Lab.Layout.V2)) {
      sh(
          lab,
          """
          gpus 0 1 2
          { lxc_allows '195:*'; lxc_binds /dev/nvidia{0,ctl}; } | lxc_config open; lxc_up open
          { lxc_allows 195:1 195:255; echo "lxc.hook.autodev = sh -c 'mknod \\$LXC_ROOTFS_MOUNT/dev/nvidia1 c 195 1'"; } |
            lxc_config hooked; lxc_up hooked
          lxc_allows | lxc_config plain; lxc_up plain
          lxc_in open 'mknod /dev/nvidia1 c 195 1; mknod /dev/nvidia2 c 195 2; try-open /dev/nvidia[0-9]' >/tmp/truth.open
          """);
      Report report = lab.scan();
      Finding leak = Expect.only(report, Status.CRITICAL, "gpu-leak no-policy lxc:open");
      assertThat(leak.nodes()).containsExactly("/dev/nvidia1", "/dev/nvidia2");
      Expect.reachIs(report, "lxc:open", lab.openedBy("open"));
      assertThat(leak.fix()).contains("by its own minor");
      lab.sh("echo 'exempt: {cgroups: [/lxc.payload.open]}' >/run/config.yaml");
      Expect.healthy(lab.scan("--config /run/config.yaml"), "lxc:hooked", "lxc:plain");

      sh(
          lab,
          """
          sed -i 's/c 195:\\* rwm/c 195:0 rwm\\nlxc.cgroup2.devices.allow = c 195:255 rwm/' /var/lib/lxc/open/config
          lxc-stop -kn open; lxc_up open; lxc_in open 'mknod /dev/nvidia2 c 195 2 || :'
          """);
      Expect.healthy(lab.scan(), "lxc:open", "lxc:hooked", "lxc:plain");

      // A node that the host's root adds looks just like one that the container's root made.
      lab.sh("lxc-device -n plain add /dev/nvidia2");
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified allocation-in-doubt lxc:plain");
      lab.sh(
          """
          mkdir -p /run/gpu-audit/allocations
          for each in open:0 hooked:1 plain:2; do
            printf '%s\\n' job=${each%:*} cgroup=/lxc.payload.${each%:*} gpus=/dev/nvidia${each#*:} >/run/gpu-audit/allocations/${each%:*}
          done
          lxc-device -n plain add /dev/nvidiactl; lxc-device -n hooked add /dev/nvidiactl
          """);
      Expect.healthy(lab.scan(), "declared:open", "declared:hooked", "declared:plain");
    }
  }

  @OnV1AndV2
  void aContainerThatIsDeniedNothingIsMendedByTheLineForItsCgroups(Lab.Layout layout) {
    try (Lab lab = withLxc(layout)) {
      sh(lab, "gpus 0 1; lxc_binds /dev/nvidia{0,ctl} | lxc_config open; lxc_up open");
      Finding leak = Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak no-policy lxc:open");
      Matcher deny = Pattern.compile("`((\\S+)\\.deny = a)`").matcher(leak.fix());
      assertThat(deny.find()).as(leak.fix()).isTrue();

      sh(
          lab,
          """
          lxc-stop -kn open
          { echo '%s'; for rule in '1:*' '5:*' '136:*' 195:0 195:255; do echo "%s.allow = c $rule rwm"; done; } >>/var/lib/lxc/open/config
          lxc_up open
          """
              .formatted(deny.group(1), deny.group(2)));
      Expect.healthy(lab.scan(), "lxc:open");
    }
  }

  /** LXC's stock settings give an unprivileged container no device policy. */
  @Test
  void anUnprivilegedContainerIsConfinedByItsDevUnlessTheHostsIsMountedInIt() {
    try (Lab lab = withLxc(Lab.Layout.V2)) {
      sh(
          lab,
          """
          gpus 0 1
          lxc_unprivileged | lxc_config web; lxc_up web
          { lxc_unprivileged; lxc_binds /dev/nvidia{0,ctl}; } | lxc_config train; lxc_up train
          if lxc_in train 'mknod /dev/nvidia1 c 195 1'; then false; fi
          """);
      Expect.healthy(lab.scan(), "lxc:web", "lxc:train");
      lab.keep("lxc-v2-unprivileged-healthy");

      sh(
          lab,
          """
          { lxc_unprivileged; echo 'lxc.mount.entry = /dev host none rbind,create=dir'; } | lxc_config wide
          mkdir /var/lib/lxc/wide/rootfs/host; lxc_up wide
          lxc_in wide 'try-open /host/nvidia[0-9]' | sed s/host/dev/ >/tmp/truth.wide
          """);
      Report report = lab.scan();
      Expect.only(report, Status.CRITICAL, "gpu-leak no-policy lxc:wide");
      Expect.reachIs(report, "lxc:wide", lab.openedBy("wide"));
    }
  }

  @Test
  void besideSlurmAContainerIsAPersonsUnlessItStartsWithTheHost() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "lxc-start")) {
      sh(
          lab,
          """
          slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1
          lxc_unprivileged | lxc_config web; lxc_up web
          lxc_allows | lxc_config mail; lxc_up mail
          """);
      Expect.healthy(lab.scan(), "slurm:1");

      sh(lab, "{ lxc_allows 195:1; lxc_binds /dev/nvidia1; } | lxc_config stray; lxc_up stray");
      Finding stray = Expect.only(lab.scan(), Status.WARNING, "outside-job container");
      assertThat(stray.message()).contains("stray");
      Expect.healthy(PrintedFix.scanAsExempted(lab, stray), "slurm:1");

      lab.sh("echo 'lxc.start.auto = 1' >>/var/lib/lxc/stray/config");
      Expect.healthy(lab.scan(), "slurm:1");
    }
  }

  @Test
  void aHoldersPidIsItsOwnAndNotThatOfItsContainersInit() {
    try (Lab lab = withLxc(Lab.Layout.V2)) {
      String holder =
          sh(
              lab,
              """
              gpus 0 1; holdable /dev/nvidia1 7
              { lxc_allows 195:0; lxc_binds /dev/nvidia0; } | lxc_config lab1; lxc_up lab1
              lxc_in lab1 'rm /dev/full; mknod /dev/nvidia1 c 1 7; sleep 601 7</dev/nvidia1 >/dev/null 2>&1 &'
              await pgrep -fx 'sleep 601'; pgrep -fx 'sleep 601'
              """);
      assertThat(lab.scan().findings())
          .filteredOn(finding -> finding.rule().toString().equals("foreign-holder"))
          .singleElement()
          .satisfies(finding -> assertThat(finding.pids()).containsOnly(Integer.valueOf(holder)));
    }
  }

  @Test
  void nspawnIsKnownByItsUnitOrByDescent() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "systemd-nspawn")) {
      sh(
          lab,
          """
          gpus 0 1
          deny /machine.slice/systemd-nspawn@one.service 195:1; deny /started-by-hand 195:0
          nspawn_up /machine.slice/systemd-nspawn@one.service one --bind /dev/nvidia0
          nspawn_up /started-by-hand two --bind /dev/nvidia1
          """);
      Expect.healthy(lab.scan(), "nspawn:one", "nspawn:two");

      lab.sh("strip_policy $CGROUPS/started-by-hand");
      assertThat(Expect.only(lab.scan(), Status.CRITICAL, "gpu-leak no-policy nspawn:two").nodes())
          .containsExactly("/dev/nvidia0");
    }
  }

  @Test
  @Tag("slow")
  void aNomadTaskOfRootsIsUnknownUntilItIsDeclared() {
    Lab.require(
        Files.exists(Lab.CACHE.resolve("nomad/bin/nomad")), "there is no Nomad in " + Lab.CACHE);
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      sh(lab, "gpus 0 1; deny /system.slice/nomad.service 195:0 195:1; nomad_start");
      Expect.healthy(lab.scan());

      String task = "nomad:" + sh(lab, "nomad_task train; ls /tmp/nomad/alloc") + ".train";
      assertThat(lab.openedBy("train")).isEmpty();
      Finding unknown =
          Expect.only(lab.scan(), Status.UNKNOWN, "unverified allocation-unknown " + task);
      // The allocation's id differs in each run, so this can be no fixture.
      lab.sh("gpu-audit capture --redact --output /tmp/node.zip || test $? = 3");
      assertThat(lab.scan("--replay /tmp/node.zip").findings())
          .singleElement()
          .satisfies(replayed -> assertThat(replayed.job()).startsWith(task.replace("train", "")));
      assertThat(unknown.message()).contains("Nomad");
      Expect.healthy(PrintedFix.scanAsExempted(lab, unknown));

      lab.sh(
          """
          mkdir -p /run/gpu-audit/allocations
          printf '%s\\n' job=train cgroup=/system.slice/nomad.service gpus=/dev/nvidia0 >/run/gpu-audit/allocations/train
          """);
      Expect.only(lab.scan(), Status.WARNING, "locked-out policy-denies declared:train");
      lab.sh("strip_policy $CGROUPS/system.slice; deny /system.slice/nomad.service 195:1");
      Expect.healthy(lab.scan(), "declared:train");

      // Records for other tasks do not excuse this one.
      lab.sh("rm /run/gpu-audit/allocations/train");
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified allocation-in-doubt " + task);
    }
  }

  @Test
  void anUnattributedTaskIsNamedWithItsHolderAndExemptedForGood() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      String task = "/nomad.slice/share.slice/%s-6630-2951-ca03-9ede23c48365.logs.scope";
      String holder =
          lab.sh(
              """
              gpus 0; holdable /dev/nvidia0 5; mkdir -p /run/gpu-audit/allocations
              process_in %s root >/dev/null; process_in %<s root 'exec 7</dev/nvidia0'
              """
                  .formatted(task.formatted("b6e20b06")));
      Finding finding = Expect.only(lab.scan(), Status.UNKNOWN, "unverified unattributed");
      assertThat(finding.pids()).containsExactly(Integer.valueOf(holder));
      assertThat(finding.message()).contains("Process " + holder + " ", "Nomad's task");

      lab.sh("process_in " + task.formatted("0000aaaa") + " root");
      Expect.healthy(PrintedFix.scanAsExempted(lab, finding));
    }
  }

  @Test
  void aCgroupThatAUserMadeIsNoTask() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          gpus 0; mkdir -p /run/gpu-audit/allocations
          own=/user.slice/user-4001.slice/user@4001.service
          process_in $own/app.slice/imp-shell-0-fA.service vision
          process_in $own/lxc.payload.mine vision
          """);
      Report report = lab.scan();
      assertThat(report.jobs()).isEmpty();
      Expect.findings(
          report, Status.WARNING, "outside-job user-systemd", "outside-job user-systemd");
    }
  }

  @Test
  void aSlurmJobMayRunItsOwnFluxAndTheNodeMayBeAContainer() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2)) {
      lab.sh(
          """
          slurm_gpus 0 1; slurm_start; submit vision --gres=gpu:1
          cp /bin/sleep /tmp/flux-broker-0
          step=$(find $(job_cgroup 1) -type d -name 'task_*' | head -1)
          mkdir $step/shell-0-fA.service
          (echo $BASHPID >$step/shell-0-fA.service/cgroup.procs; run_as vision /tmp/flux-broker-0 600) &
          await pgrep -x flux-broker-0
          process_in /lxc.payload.node/system.slice/cron.service root; mkdir $CGROUPS/lxc.payload.node/audit
          """);
      Expect.healthy(
          lab.report(
              """
              echo $$ >$CGROUPS/lxc.payload.node/audit/cgroup.procs
              gpu-audit scan --format json
              """),
          "slurm:1");
    }
  }
}
