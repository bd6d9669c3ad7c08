package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import gpuaudit.lab.ReportJson.Report;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What {@code watch} sees between its audits, and what its record says of the rest. */
class OpensIT {
  /** Job a has GPU 0. The session is outside every job, and is denied nothing. */
  static final String NODE =
"""
gpus 0 1; holdable /dev/nvidia0 7; deny /jobs/a 195:1; declare_job a /dev/nvidia0; process_in /jobs/a vision
""";

  /** Runs a script as a user in a cgroup, and waits for its end. */
  static final String WITHIN =
"""
within() { mkdir -p $CGROUPS$1; (echo $BASHPID >$CGROUPS$1/cgroup.procs; run_as $2 sh -c "$3"); }
""";

  /** The agent's account is no person's, whose poll would itself be outside every job. */
  private static final String POLL =
      "run_as daemon gpu-audit check --from /run/gpu-audit/last.json";

  static JsonNode history(Lab lab, String arguments) throws IOException {
    return new ObjectMapper()
        .readTree(lab.run("gpu-audit history --format json " + arguments).out());
  }

  private static List<String> intruders(JsonNode history) {
    return history
        .at("/hosts/0/holders")
        .valueStream()
        .filter(holder -> holder.get("standing").asText().equals("foreign"))
        .map(holder -> holder.get("user").asText())
        .distinct()
        .toList();
  }

  private static String programs(Lab lab) {
    return lab.sh("bpftool cgroup show $CGROUPS | grep -c device || true");
  }

  /** On a hybrid host, only a live process shows the v1 cgroup that may have refused it. */
  @ParameterizedTest
  @EnumSource(names = {"V2", "HYBRID"})
  void aShortOpenOutlastsItsProcess(Lab.Layout layout) throws IOException {
    try (Lab lab = Lab.start(layout, "busybox")) {
      lab.sh(
          NODE
              + WITHIN
              +
"""
watch_start --interval 1h --output /run/gpu-audit/last.json
within /session speech "true </dev/nvidia0; [ $LAYOUT = v2 ] || sleep 1"
await sh -c 'busybox wget -qO- 127.0.0.1:9835/metrics | grep ^gpu_audit_last_critical'
await watch_shows status 0
""");
      JsonNode history = history(lab, "--job a");
      assertThat(intruders(history)).containsExactly("speech");
      assertThat(history.at("/exposed/0/how").asText()).isEqualTo("opened");
      Lab.Run poll = lab.run(POLL);
      assertThat(poll.out()).startsWith("GPU_AUDIT WARNING: foreign-holder").contains("is now OK");
      assertThat(poll.exitCode()).isEqualTo(1);

      // A warning that stands must not hide it.
      lab.sh(
          "process_in /session speech; kill -HUP $(</run/watch.pid); await watch_shows status 1");
      assertThat(lab.run(POLL).out())
          .startsWith("GPU_AUDIT WARNING: foreign-holder")
          .contains("is now WARNING: outside-job");
      assertThat(lab.sh("watch_get metrics"))
          .containsPattern("gpu_audit_last_critical_timestamp_seconds\\{rule=\"foreign-holder\"");
      assertThat(programs(lab)).isEqualTo("1");
      lab.sh(
          "kill -KILL $(</run/watch.pid); await sh -c \"! bpftool cgroup show $CGROUPS | grep"
              + " device\"");
    }
  }

  @Test
  void refusalsAreCountedAndAreNoFinding() throws IOException {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      lab.sh(
          NODE
              + WITHIN
              +
"""
watch_start --interval 1h
within /jobs/a vision 'for try in 1 2 3 4 5; do true </dev/nvidia1; done 2>/dev/null; true </dev/nvidia0'
gpu-audit scan; sleep 3; daemon_stop watch
""");
      JsonNode history = history(lab, "");
      assertThat(history.at("/hosts/0/jobs/0/refused").asInt()).isEqualTo(5);
      assertThat(history.at("/hosts/0/jobs/0/opened")).hasSize(1);
      assertThat(history.at("/hosts/0/findings")).isEmpty();
    }
  }

  @Test
  void withoutTheProgramItPollsAndSaysSo() {
    try (Lab lab = Lab.start(Lab.Layout.V1, "busybox")) {
      assertThat(
              lab.sh(
                  NODE
                      + "watch_start; await watch_shows status 0; cat /tmp/watch.log; watch_metric"
                      + " watch_opens_seen"))
          .contains("opens are not seen as they happen")
          .endsWith("\n0");
    }
  }

  @Test
  void aChangedConfigIsLoadedWithoutASignal() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      lab.sh(
          NODE
              +
"""
mkdir /etc/gpu-audit; watch_start --interval 1h; await watch_shows watch_opens_seen 1
echo 'watch: {opens: off}' >/etc/gpu-audit/config.yaml
await watch_shows watch_opens_seen 0
""");
      assertThat(programs(lab)).isEqualTo("0");
    }
  }

  @Test
  void anIntrusionOnAFullDiskIsWrittenLate() throws IOException {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      lab.sh(
          NODE
              + WITHIN
              +
"""
mkdir /var/lib/gpu-audit; mount -t tmpfs -o size=16k,mode=700 small /var/lib/gpu-audit
cat /dev/zero >/var/lib/gpu-audit/filler || true
watch_start --interval 1; await watch_shows history_ok 0
within /session speech 'exec sleep 2 </dev/nvidia0'
await watch_shows status 0; rm /var/lib/gpu-audit/filler; await watch_shows history_ok 1; daemon_stop watch
""");
      assertThat(intruders(history(lab, "--from /var/lib/gpu-audit/history")))
          .containsExactly("speech");
    }
  }

  @Test
  void aDeadWatchIsAGapAndItsIdleTimeIsNot() throws IOException {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      long killed =
          Long.parseLong(
              lab.sh(
                      NODE
                          + "watch_start --interval 1h; sleep 4; kill -KILL $(</run/watch.pid);"
                          + " date +%s")
                  .lines()
                  .reduce("", (first, last) -> last));
      lab.sh("sleep 3; gpu-audit check; watch_start --interval 1h");
      JsonNode gap = history(lab, "").at("/hosts/0/gaps/0");
      assertThat(Instant.parse(gap.get("from").asText()).getEpochSecond())
          .isBetween(killed - 2, killed);
      assertThat(Instant.parse(gap.get("to").asText()).getEpochSecond())
          .isGreaterThanOrEqualTo(killed + 3);
    }
  }

  @Test
  void aJobKeepsItsGpusWhileTheControllerIsDown() throws IOException {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh(
          WITHIN
              +
"""
slurm_gpus 0 1; holdable /dev/nvidia0 7; echo MessageTimeout=2 >>/etc/slurm/slurm.conf; slurm_start; submit vision --gres=gpu:1
watch_start --interval 1h; daemon_stop slurmctld; rm /run/gpu-audit/cache/answers-*
within /session speech 'exec sleep 1 </dev/nvidia0'
await sh -c 'grep -E "UNKNOWN|CRITICAL" /tmp/watch.log'; sleep 8; slurmctld_start
await watch_shows status 0
""");
      assertThat(intruders(history(lab, "--job 1"))).containsExactly("speech");
    }
  }

  @Test
  void idleClientsDoNotKeepOthersFromTheMetrics() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox")) {
      assertThat(
              lab.sh(
                  NODE
                      +
"""
watch_start
for _ in {1..130}; do exec {client}<>/dev/tcp/127.0.0.1/9835; printf 'GET /healthz HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n' >&$client; read -r -u $client; done
watch_metric status
"""))
          .endsWith("\n0");
    }
  }

  @Test
  void prometheusPagesForWhatCameAndWentBetweenScrapes() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "busybox", "prometheus", "promtool")) {
      assertThat(
              lab.sh(
                  NODE
                      + WITHIN
                      +
"""
watch_start --interval 1h; within /session speech 'true </dev/nvidia0'
await sh -c 'busybox wget -qO- 127.0.0.1:9835/metrics | grep ^gpu_audit_last_critical'; await watch_shows status 0
cat >/tmp/p.yaml <<'YAML'
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [/opt/gpu-audit/packaging/prometheus-alerts.yaml]
scrape_configs: [{job_name: n, static_configs: [{targets: ["127.0.0.1:9835"]}]}]
YAML
prometheus --config.file /tmp/p.yaml --storage.tsdb.path /tmp/data --web.listen-address 127.0.0.1:9090 </dev/null >/dev/null 2>&1 &
await sh -c 'promtool query instant http://127.0.0.1:9090 ALERTS | grep firing'
promtool query instant http://127.0.0.1:9090 ALERTS
"""))
          .contains("alertname=\"GpuIsolationWasBroken\"", "rule=\"foreign-holder\"")
          .doesNotContain("HistoryIncomplete");
    }
  }

  /** The program sits above every other, and none of them minds. */
  @Tag("slow")
  @Test
  void systemdAndDockerConfineAsBefore() {
    try (Lab lab = Lab.start(Lab.Layout.V2, "dockerd", "busybox", "systemctl")) {
      lab.sh(
"""
. /lab/systemd.sh; systemd_start; gpus 0 1; mkdir /dev/char; ln -s ../nvidia0 /dev/char/195:0; ln -s ../nvidia1 /dev/char/195:1
watch_start; docker_start; docker_job one --device /dev/nvidia0
systemctl daemon-reload
runc --root /run/docker/runtime-runc/moby update -r - $(docker inspect -f '{{.Id}}' one) <<<'{}'
docker exec one sh -c "$TRY_ALL" >/tmp/truth.updated
systemd-run -q --wait -p DefaultDependencies=no -p DeviceAllow=/dev/nvidia1 sh -c '/lab/try-open /dev/nvidia[01] >/tmp/truth.unit'
""");
      assertThat(programs(lab)).isEqualTo("1");
      assertThat(Stream.of("one", "updated", "unit").map(lab::openedBy))
          .containsExactly(Set.of("/dev/nvidia0"), Set.of("/dev/nvidia0"), Set.of("/dev/nvidia1"));
    }
  }

  @Test
  void slurmConfinesAsBefore() {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox")) {
      lab.sh(
          "slurm_gpus 0 1 2; slurm_start; submit vision --gres=gpu:1; watch_start; ."
              + " /lab/stress.sh; log_in; submit speech --gres=gpu:1; submit speech");
      assertThat(programs(lab)).isEqualTo("1");
      assertThat(Stream.of("1", "2", "3").map(lab::openedBy))
          .containsExactly(Set.of("/dev/nvidia0"), Set.of("/dev/nvidia1"), Set.of());
      Report report = lab.scan();
      Expect.healthy(report, "slurm:1", "slurm:2", "slurm:3");
      assertThat(report.evidence().programs()).as("only Slurm's, and none of ours").hasSize(3);
    }
  }
}
