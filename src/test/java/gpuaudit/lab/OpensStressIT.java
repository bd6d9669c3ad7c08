package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Many short opens under {@code watch}, from every kind of place. */
@Tag("stress")
class OpensStressIT {
  @Test
  void noneOfAThousandOpensIsMissedAndNoRefusalIsAFinding() throws IOException {
    try (Lab lab = Lab.withSlurm(Lab.Layout.V2, "busybox", "dockerd", "docker")) {
      lab.sh(
          OpensIT.WITHIN
              +
"""
slurm_gpus 0 1 2; holdable /dev/nvidia0 7; slurm_start; docker_start
cat >/tmp/opens <<'SH'
until [ -e /tmp/go.$1 ]; do sleep 0.2; done
left=$2; while [ $((left -= 1)) -ge 0 ]; do sleep 0.$((RANDOM % 3))$((RANDOM % 10)); sleep 0.01 </dev/nvidia0; done 2>/dev/null
: >/tmp/done.$1
SH
submit vision --gres=gpu:1
THEN='bash /tmp/opens refused 1000; exec sleep 900' submit speech --gres=gpu:1
watch_start --interval 1h; touch /tmp/go.refused
until [ -e /tmp/done.refused ]; do sleep 1; done
""");
      assertThat(OpensIT.history(lab, "").at("/hosts/0/findings")).isEmpty();
      lab.sh(
          OpensIT.WITHIN
              +
"""
scancel 2; await sh -c '! squeue -h -j 2 | grep .'; . /lab/stress.sh; log_in
run_as speech sbatch -Q --chdir=/tmp --gres=gpu:1 --wrap ': >/tmp/started; bash /tmp/opens job 333; exec sleep 900'
          await test -e /tmp/started; strip_policy $(job_cgroup 3); await watch_shows status 2
touch /tmp/go.{job,session,container}
within /user.slice/user-4002.slice/session-1.scope speech 'bash /tmp/opens session 334' &
docker run --rm --network none --device /dev/nvidia0 -v /tmp:/tmp lab sh /tmp/opens container 333 &
until [ -e /tmp/done.job -a -e /tmp/done.session -a -e /tmp/done.container ]; do sleep 1; done
sleep 5; daemon_stop watch
""");
      JsonNode node = OpensIT.history(lab, "").at("/hosts/0");
      Map<String, Integer> opens =
          node.get("holders")
              .valueStream()
              .collect(
                  Collectors.groupingBy(
                      holder -> holder.get("standing").asText(),
                      Collectors.summingInt(holder -> holder.path("opens").asInt())));
      System.out.printf("opens: %s in %d audits%n", opens, node.get("audits").asInt());
      assertThat(opens.values().stream().mapToInt(count -> count).sum()).isEqualTo(1000);
      assertThat(node.at("/jobs/1/refused").asInt()).isGreaterThanOrEqualTo(1000);
      assertThat(lab.sh("squeue -h -o %T; sinfo -h -o %E; bpftool cgroup show $CGROUPS"))
          .isEqualTo("RUNNING\nRUNNING\nnone");
    }
  }
}
