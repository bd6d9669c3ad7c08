package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Only a verdict gives an exit code below 3, and the caller's signals reach the JVM. */
class LauncherIT {
  private static final String LEAK =
      "gpus 0 1; process_in /jobs/a vision; declare_job a /dev/nvidia0";

  /** Starts a check that waits for the lock of the run before it. */
  private static final String WAITING =
      """
      gpu-audit check -t 120 >/tmp/out & check=$!
      await sh -c 'ls -l /proc/$(pgrep -x java)/fd | grep -q cache/lock'
      """;

  private static final String HOLD_THE_LOCK =
      """
      install -d -m 700 /run/gpu-audit/cache
      python3 -c 'import fcntl, time
      lock = open("/run/gpu-audit/cache/lock", "w"); fcntl.lockf(lock, fcntl.LOCK_EX)
      open("/tmp/held", "w"); time.sleep(600)' &
      await test -e /tmp/held
      """;

  @Test
  void underAnyLimitOnProcessesACheckHasAVerdictOrIsUnknown() {
    try (Lab lab = Lab.start(Lab.Layout.V1)) {
      lab.sh(LEAK + "; mkdir /tmp/pids; mount -t cgroup -o pids pids /tmp/pids");
      String results =
          lab.sh(
              """
              few=$(mktemp -d /tmp/pids/gpu-audit-lab-XXXXXX); trap 'await rmdir $few' EXIT
              under() { echo $1 >$few/pids.max; sh -c 'echo $$ >$0/cgroup.procs; exec "$@"' $few gpu-audit "${@:2}"; }
              for most in 1 2 3 5 8 11 13 15 18 24 500; do
                said=$(under $most check) && code=0 || code=$?
                echo "$most $code $said"
              done
              said=$(under 8 watch) || echo "watch $? $said"
              """);
      assertThat(results.lines())
          .hasSize(12)
          .allMatch(line -> line.matches("\\w+ (2 GPU_AUDIT CRITICAL|3 GPU_AUDIT UNKNOWN): .*"));
      assertThat(results).contains("\n8 3 GPU", "\n500 2 GPU", "\nwatch 3 GPU");
    }
  }

  @Test
  void aJvmThatDiesIsUnknownAndOneThatTheCallerEndsIsGone() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "python3")) {
      lab.sh(LEAK + "\n" + HOLD_THE_LOCK);
      for (String signal : new String[] {"KILL", "SEGV", "TERM"}) {
        assertThat(
                lab.sh(
                    WAITING
                        + "kill -%s $(pgrep -P $check); wait $check || echo $?; cat /tmp/out"
                            .formatted(signal)))
            .as(signal)
            .matches("3\nGPU_AUDIT UNKNOWN: Java ended without a verdict .*");
      }
      for (int signal : new int[] {1, 2, 9, 15}) {
        assertThat(
                lab.sh(
                    "set -m; "
                        + WAITING
                        + """
                        kill -%d $check; wait $check || echo $?
                        await sh -c '! pgrep -x java' >/dev/null; cat /tmp/out
                        """
                            .formatted(signal)))
            .isEqualTo(String.valueOf(128 + signal));
      }
    }
  }

  @Test
  void theJvmHasTheCallersInputAndWatchIsTheProcessThatWasStarted() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      lab.sh(LEAK + "; gpu-audit scan --output /tmp/r.json || true");
      assertThat(lab.run("gpu-audit report /dev/stdin </tmp/r.json").exitCode()).isEqualTo(2);
      assertThat(lab.run("env --ignore-signal=CHLD gpu-audit report /tmp/r.json").exitCode())
          .isEqualTo(2);
      assertThat(lab.run("gpu-audit check 1</dev/null").err()).contains("could not be written");
      assertThat(lab.sh("watch_start; cat /proc/$!/comm; kill $!; wait $!")).isEqualTo("java");
    }
  }
}
