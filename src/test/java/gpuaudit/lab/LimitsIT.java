package gpuaudit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Input at or past a limit gets its answer within 3 GiB of address space and a minute. */
@Tag("stress")
class LimitsIT {
  private static final String CAPTURED =
      """
      gpus 0 1; deny /jobs/a 195:1; declare_job a /dev/nvidia0; process_in /jobs/a vision >/dev/null
      gpu-audit capture --output node.zip >/dev/null; python3 -m zipfile -e node.zip node
      absent() { seq -f '{"ask":"read","of":"/%060.0f","is":null}' "$1" >>node/first.jsonl; }
      """;
  private static final String SOUND =
      """
      printf 'TaskPlugin=task/cgroup\\nGresTypes=gpu\\nPartitionName=p Nodes=ALL\\n' >slurm.conf
      echo ConstrainDevices=yes >cgroup.conf; echo 'Name=gpu File=/dev/nvidia[0-1]' >gres.conf
      """;

  static Stream<Arguments> inputs() {
    return Stream.of(
        replay("a bundle of 124 MiB", "absent 1380000", 0, "isolated"),
        replay("a bundle of 134 MiB", "absent 1500000", 3, "larger than the limit of 128 MiB"),
        replay(
            "one answer of 120 MiB",
            "printf '{\"ask\":\"read\",\"of\":\"/x\",\"is\":\"%0125000000d\"}\\n"
                + "' 0 >>node/first.jsonl",
            3,
            "it is damaged at line"),
        history("50 MB of short jobs", "", 0, "250000 jobs"),
        history(
            "50 MB of short jobs, by user, as a page",
            "--user ana --format html",
            0,
            "250000 jobs"),
        history(
            "50 MB of short jobs, as JSON", "--format json --output all.html", 0, "slurm:250000"),
        lint("the largest cluster", nodes("n[1-262143]"), 0, "262143 nodes"),
        lint("a larger range", nodes("n[1-99999]x[1-99999]"), 3, "slurm.conf"),
        lint(
            "a thousand large ranges",
            "seq -f 'NodeName=r%.0fn[1-262144] Gres=gpu:2' 1000 >>slurm.conf",
            3,
            "slurm.conf"),
        lint(
            "50,000 lines in each file",
            "seq -f 'NodeName=n%.0f Gres=gpu:2' 50000 >>slurm.conf;"
                + " seq -f 'NodeName=n%.0f Name=gpu File=/dev/nvidia[0-1]' 50000 >gres.conf",
            0,
            "50000 nodes"),
        lint(
            "a file of 17 MiB",
            "printf '#%017000000d\\n' 0 >>slurm.conf; seq 200000 >>slurm.conf",
            3,
            "larger than the limit"),
        lint(
            "includes that double at each level",
            "for i in {1..15}; do yes \"Include f$((i + 1))\" | head -n 9 >f$i; done; : >f16;"
                + " echo Include f1 >>slurm.conf",
            3,
            "Include"));
  }

  private static String nodes(String range) {
    return "echo 'NodeName=" + range + " Gres=gpu:2' >>slurm.conf";
  }

  private static Arguments replay(String name, String script, int exitCode, String says) {
    return Arguments.of(
        Named.of(name, CAPTURED + script), "scan --timeout 300 --replay node", exitCode, says);
  }

  private static Arguments history(String name, String options, int exitCode, String says) {
    String script =
        """
        mkdir history; awk 'BEGIN { for (n = 1; n <= 250000; n++) {
          if (n % 400 == 1) { close(file); file = sprintf("history/%010d.log", n); print "gpu-audit history 1 h\\n+gpu\\t\\t\\tg\\t\\t0\\t\\t\\t" >file }
          else print "-" job "\\n-" holder >file
          job = "job\\tslurm:" n "\\tana\\tg\\tisolated\\t0\\ttrain\\t\\t"; holder = "holder\\t\\tbo\\tg\\tforeign\\t" n "\\tpython\\t\\t"
          printf "+%s\\n+%s\\n@%d\\twhole\\t300\\t-\\n", job, holder, 1700000000 + 9 * n >file } }'
        """;
    return Arguments.of(
        Named.of(name, script), "history --timeout 300 --from history " + options, exitCode, says);
  }

  private static Arguments lint(String name, String script, int exitCode, String says) {
    return Arguments.of(Named.of(name, SOUND + script), "lint .", exitCode, says);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("inputs")
  void isAnsweredUnderTheCaps(String script, String command, int exitCode, String says) {
    try (Lab lab = Lab.start(Lab.Layout.V2, "python3")) {
      lab.sh("cd /tmp\n" + script);
      Node.Run run = lab.run("cd /tmp; ulimit -v $((3 << 20)) -t 60; gpu-audit " + command);
      assertThat((run.out() + run.err()).replaceAll("\\s+", " "))
          .contains(says)
          .doesNotContain("internal error");
      assertThat(run.exitCode()).as(run.out() + run.err()).isEqualTo(exitCode);
    }
  }
}
