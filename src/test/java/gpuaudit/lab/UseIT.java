package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import gpuaudit.lab.ReportJson.Finding;
import gpuaudit.model.finding.Status;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * A process that is only presumed to be the site's may watch a job's GPU, but not compute on it.
 */
class UseIT {
  /** Job a has GPU 0. The second card is idle. */
  private static final String NODE =
      """
      . /lab/driver.sh; gpus 0 1; cuda_driver
      deny /jobs/a 195:1; listed "$(process_in /jobs/a vision "$CUDA")" C; declare_job a /dev/nvidia0
      echo 'triton:x:990:990::/tmp:/usr/sbin/nologin' >>/etc/passwd; echo 'triton:x:990:' >>/etc/group
      """;

  private static final String LOGIN = "/user.slice/user-4002.slice/session-1.scope";

  private static String stage(Lab lab, String script) {
    return lab.sh(". /lab/driver.sh\n" + script);
  }

  private static int runs(Lab lab) {
    return Integer.parseInt(lab.sh("wc -l </tmp/smi.runs; : >/tmp/smi.runs"));
  }

  @Test
  void monitorsStayQuietAndTheDriverIsSeldomAsked() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          NODE
              + "program_in /system.slice/persist.service root persistenced 'exec 3</dev/nvidia0'");
      Expect.healthy(lab.scan(), "declared:a");
      assertThat(runs(lab)).as("with no presumed process on nvidia-uvm").isZero();

      stage(
          lab,
          """
          program_in /system.slice/nvidia-dcgm.service root nv-hostengine "$CUDA"
          program_in /system.slice/acme.service root acme-agent "$CUDA"
          listed "$(program_in /system.slice/gdm.service root Xorg "$CUDA")" G
          program_in %s root nvidia-smi "echo 4002 >/proc/self/loginuid; $CUDA"
          cp /bin/sleep /tmp/nvidia-cuda-mps-server; cp /bin/bash /tmp/nvidia-cuda-mps-control
          process_in /system.slice/mps.service root \
            "/tmp/nvidia-cuda-mps-control -c '$CUDA; /tmp/nvidia-cuda-mps-server 600 & echo \\$! C >>/tmp/listed; wait' & :"
          await pgrep -f ^/tmp/nvidia-cuda-mps-server; await awk 'END { exit NR != 3 }' /tmp/listed
          """
              .formatted(LOGIN));
      Expect.healthy(lab.scan(), "declared:a");
      assertThat(lab.sh("cat /tmp/smi.runs"))
          .as("the idle card is left alone")
          .isEqualTo("-q -x -i 0000:10:00.0");
      lab.keep("declared-v2-monitors");
      assertThat(Expect.flat(lab.sh("gpu-audit who 0")))
          .contains(
              "(sleep), computing, user vision",
              "(nv-hostengine), not computing",
              "(Xorg), not computing");
      assertThat(Expect.flat(lab.sh("gpu-audit explain a")))
          .contains("has GPU 0 open, and computes on GPU 0");

      runs(lab);
      lab.sh("rm -r /run/gpu-audit/cache; for _ in 1 2 3 4 5; do gpu-audit check; done");
      assertThat(runs(lab)).as("in five audits").isOne();
    }
  }

  @Test
  void aServiceThatStartsToComputeIsFoundDespiteWhatIsRemembered() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "python3")) {
      String pid =
          lab.sh(
                  NODE
                      + """
                      mkfifo -m 666 /tmp/go
                      load="import mmap, time; open('/tmp/go').read(); context = mmap.mmap(-1, 1 << 30); open('/tmp/loaded', 'w'); time.sleep(600)"
                      process_in /system.slice/triton.service triton "$CUDA; exec() { builtin exec /usr/bin/python3 -c \\"$load\\"; }"
                      """)
              .lines()
              .reduce((first, last) -> last)
              .orElseThrow();
      lab.sh("await grep -q python /proc/" + pid + "/comm; gpu-audit check");

      stage(lab, ": >/tmp/go; await test -e /tmp/loaded; listed " + pid + " C");

      assertThat(lab.run("gpu-audit check").out()).startsWith("GPU_AUDIT WARNING: service-on-gpu");
      Finding found = Expect.only(lab.scan(), Status.WARNING, "service-on-gpu site-service");
      assertThat(found.pids()).containsExactly(Integer.valueOf(pid));
      assertThat(found.exposes()).containsExactly("declared:a");
      lab.keep("declared-v2-service-on-gpu");
      Expect.only(lab.scan("--job a"), Status.WARNING, "service-on-gpu site-service");
      assertThat(Expect.flat(lab.sh("gpu-audit who 0")))
          .contains("computing, user triton", "A FINDING");
      assertThat(Expect.flat(lab.run("gpu-audit history --job a").out()))
          .contains("Exposed: triton computed on its GPU");
      Expect.healthy(PrintedFix.scanAsExempted(lab, found), "declared:a");

      lab.sh("pkill -u vision; await sh -c '! pgrep -u vision'; rm /run/gpu-audit/allocations/a");
      Expect.healthy(lab.scan());
    }
  }

  @Test
  void rootsProcessIsTheirsWhoStartedIt() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "sudo")) {
      lab.sh(
          NODE
              + """
              echo 'speech ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/lab; deny /login 1:7 195:1 ; mkdir $CGROUPS/free
              echo 'echo $$ >/sys/fs/cgroup/free/cgroup.procs; '"$CUDA"'; echo $$ C >>/tmp/listed; exec sleep 600' >/tmp/train
              """);
      for (String start :
          List.of(
              "process_in /login speech 'sudo bash /tmp/train & :'",
              "process_in /login root 'echo 4002 >/proc/self/loginuid; (bash /tmp/train &)'",
              "listed $(process_in " + LOGIN + " root \"$CUDA\") C")) {
        stage(lab, start + "\nawait awk 'END { exit NR != 2 }' /tmp/listed");
        Finding found = Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder started-by-user");
        assertThat(found.user()).isEqualTo("speech");
        Expect.healthy(PrintedFix.scanAsExempted(lab, found), "declared:a");
        lab.sh("kill " + found.pids().get(0) + "; sed -i 2d /tmp/listed");
      }

      stage(
          lab,
          """
          listed "$(process_in /jobs/a root "$CUDA")" C
          deny /jobs/b 1:7; process_in /jobs/b speech; declare_job b /dev/nvidia1
          """);
      Expect.healthy(lab.scan(), "declared:a", "declared:b");
      stage(
          lab,
          "listed $(process_in /free root \"$CUDA; echo \\$\\$ >$CGROUPS/jobs/b/cgroup.procs\") C");
      Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder started-by-job declared:b");
    }
  }

  @Test
  void aDriverThatCannotBeAskedExcusesOnlyWellKnownMonitors() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          NODE
              + """
              program_in /system.slice/nvidia-dcgm.service root nv-hostengine "$CUDA"
              echo 'exit 9' >/tmp/smi.fault
              """);
      Expect.healthy(lab.scan(), "declared:a");

      stage(lab, "process_in /system.slice/triton.service triton \"$CUDA\"");
      for (String fault :
          List.of("exit 9", "exit 0", "exec sleep 600", "echo 99999 C >/tmp/listed")) {
        lab.sh("echo '" + fault + "' >/tmp/smi.fault");
        Expect.only(lab.scan("--timeout 6"), Status.UNKNOWN, "unverified use-unknown");
      }
      lab.sh("rm /usr/bin/nvidia-smi");
      Finding doubt = Expect.only(lab.scan(), Status.UNKNOWN, "unverified use-unknown");
      Expect.healthy(PrintedFix.scanAsExempted(lab, doubt), "declared:a");
    }
  }

  @Test
  void aJobsNameCannotAccuseAMonitor() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          NODE
              + """
              monitor=$(program_in /system.slice/nvidia-dcgm.service root nv-hostengine "$CUDA")
              echo "a</process_name></process_info><process_info><pid>$monitor</pid><type>C</type><process_name>b" \
                >"/tmp/name.$(pgrep -u vision)"
              """);
      Expect.healthy(lab.scan(), "declared:a");
    }
  }

  @Test
  void onASplitCardOnlyTheJobsOwnInstanceCounts() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          . /lab/driver.sh; gpus 0; mig 0 1 2; cuda_driver
          deny /jobs/a 508:21 508:22; process_in /jobs/a vision; declare_job a 0000:10:00.0/1/0
          listed "$(process_in /system.slice/triton.service root "$CUDA")" C 2 0
          """);
      Expect.healthy(lab.scan(), "declared:a");

      lab.sh("sed -i 's/C 2 0/C 1 0/' /tmp/listed");
      assertThat(Expect.only(lab.scan(), Status.WARNING, "service-on-gpu site-service").gpus())
          .containsExactly("0000:10:00.0/1/0");
    }
  }

  @Test
  void aPersonWhoComputesIsNamedFirstAndTheAdminIsNamedToo() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(NODE + "process_in " + LOGIN + " speech");
      assertThat(Expect.flat(lab.sh("SUDO_UID=4002 gpu-audit scan")))
          .contains(
              "User speech runs this scan, and is left out of it.",
              "reports as outside-job (WARNING)");

      String pid = stage(lab, "pkill -u speech; process_in " + LOGIN + " speech \"$CUDA\"");
      assertThat(Expect.flat(lab.sh("SUDO_UID=4002 gpu-audit scan")))
          .contains(
              "process " + pid + " (sleep) has GPU 0 open", "reports as foreign-holder (CRITICAL)");
      assertThat(lab.run("gpu-audit check").out())
          .contains("CRITICAL: foreign-holder", "of user speech has GPU 0 open");

      stage(lab, "listed " + pid + " C");
      assertThat(lab.run("gpu-audit check").out()).contains("of user speech computes on GPU 0");
      Expect.only(
          lab.report("SUDO_UID=4002 gpu-audit scan --format json"),
          Status.CRITICAL,
          "foreign-holder started-by-user");
    }
  }

  @Test
  void kfdTellsAQueueFromAnOpenDescriptor() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(
          """
          drm_gpu 0000:10:00.0 0x1002 amdgpu 128; drm_gpu 0000:11:00.0 0x1002 amdgpu 129
          kfd_node 0 0 0; kfd_node 1 4096 128; kfd_node 2 4352 129; kfd=/sys/class/kfd/kfd
          for node in 0:0 1:1111 2:2222; do echo "${node#*:}" >"$kfd/topology/nodes/${node%:*}/gpu_id"; done
          holdable /dev/dri/renderD128 7; mknod -m 666 /dev/kfd c 1 5
          deny /jobs/a 226:129; process_in /jobs/a vision; declare_job a /dev/dri/renderD128
          pid=$(process_in /system.slice/ollama.service root 'exec 3</dev/dri/renderD128 4</dev/kfd')
          mkdir -p "$kfd/proc/$pid/queues/0"; ln -s "$kfd/proc/$pid" /tmp/its
          echo 4096 >/tmp/its/vram_1111; printf 2222 >/tmp/its/queues/0/gpuid
          """);
      Expect.healthy(lab.scan(), "declared:a");

      lab.sh("printf 1111 >/tmp/its/queues/0/gpuid");
      Expect.only(lab.scan(), Status.WARNING, "service-on-gpu site-service");
      lab.keep("declared-v2-amd-service-on-gpu");
      lab.sh("rm -r /tmp/its/queues/0; echo 8000000000 >/tmp/its/vram_1111");
      Expect.only(lab.scan(), Status.WARNING, "service-on-gpu site-service");

      lab.sh("rm -r /sys/class/kfd/kfd/proc");
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified use-unknown");
    }
  }

  @Test
  void fdinfoTellsComputingFromDrawing() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      String pid =
          lab.sh(
              """
              drm_gpu 0000:10:00.0 0x8086 xe 128; holdable /dev/dri/renderD128 7
              process_in /jobs/a vision >/dev/null; declare_job a /dev/dri/renderD128
              process_in /system.slice/infer.service root 'exec 3</dev/dri/renderD128 4</dev/dri/renderD128'
              """);
      Expect.only(lab.scan(), Status.UNKNOWN, "unverified use-unknown");

      lab.sh(
          """
          mkdir /tmp/fdinfo; mount --bind /tmp/fdinfo /proc/%s/fdinfo
          for fd in 3 4; do
            printf 'pos: 0\\ndrm-driver: xe\\ndrm-cycles-rcs: 55\\ndrm-cycles-ccs: 0\\ndrm-total-cycles-ccs: 99\\ndrm-engine-capacity-ccs: 4\\n' >/tmp/fdinfo/$fd
          done
          """
              .formatted(pid));
      Expect.healthy(lab.scan(), "declared:a");

      lab.sh("sed -i 's/cycles-ccs: 0/cycles-ccs: 7/' /tmp/fdinfo/4");
      Expect.only(lab.scan(), Status.WARNING, "service-on-gpu site-service");
      lab.keep("declared-v2-intel-service-on-gpu");

      lab.sh(
          """
          mkdir /sys/bus/pci/devices/0000:10:00.0/power
          echo suspended >/sys/bus/pci/devices/0000:10:00.0/power/runtime_status
          """);
      Expect.healthy(lab.scan(), "declared:a");
    }
  }

  @Test
  void aSessionOfAServiceThatRunsAsRootIsJudgedLikeALogin() {
    try (Lab lab = Lab.start(Lab.Layout.V2)) {
      lab.sh(NODE + "process_in /system.slice/model-exporter.service speech");
      Expect.healthy(lab.scan(), "declared:a");

      lab.sh(
          """
          process_in /system.slice/rstudio-server.service root \
            'setpriv --reuid speech --regid speech --init-groups sleep 601 & :'
          await pgrep -u speech -f '^sleep 601'
          """);
      Expect.only(lab.scan(), Status.WARNING, "outside-job system-service");

      stage(
          lab,
          "pkill -f '^sleep 601'; process_in /system.slice/model-exporter.service speech"
              + " \"$CUDA\"");
      Expect.only(lab.scan(), Status.CRITICAL, "foreign-holder system-service");
    }
  }
}
