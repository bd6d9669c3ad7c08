package gpuaudit.command.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.command.options.Resources;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.Self;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.report.Report;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Runs libexec/demo-run.sh, which stages the node, scans it and cleans up. */
public final class Demo {
  /** What demo-node.sh stages: the GPUs that each job can reach without having been given them. */
  private static final Map<String, Set<String>> STAGED =
      Map.of(
          "declared:101", Set.of(),
          "declared:102",
              Set.of(
                  "0000:17:00.0",
                  "0000:65:00.0",
                  "0000:ca:00.0/3/0",
                  "0000:ca:00.0/4/0",
                  "0000:ca:00.0/5/0",
                  "0000:ca:00.0/6/0"),
          "declared:103", Set.of("0000:ca:00.0/4/0", "0000:ca:00.0/5/0", "0000:ca:00.0/6/0"));

  private Demo() {}

  /** The JSON report of a live scan of the staged node. */
  public static byte[] stageAndScan(Host host, Deadline deadline) throws IOException {
    // The script cleans up by itself if we are killed. On Ctrl-C we wait for it, so that the
    // prompt does not come back while its cgroups still exist.
    Runtime.getRuntime().addShutdownHook(new Thread(Demo::endScript));
    String seconds = String.valueOf(Math.max(1, deadline.millisLeft() / 1000 - 2));
    Command.Result result =
        host.run(
            Command.of(
                Self.installed("libexec/demo-run.sh"),
                List.of(seconds),
                Map.of("JAVA_HOME", System.getProperty("java.home"))),
            deadline);
    if (!result.finished() || result.out().isEmpty()) {
      throw new IOException("the demo node could not be staged: " + result.complaint());
    }
    return result.out().getBytes(UTF_8);
  }

  private static void endScript() {
    Deadline patience = Deadline.in(Duration.ofSeconds(5));
    for (ProcessHandle script : ProcessHandle.current().children().toList()) {
      script.destroy();
      try {
        patience.await("the demo", script.onExit());
      } catch (IOException late) {
        return; // it goes on cleaning up without us
      }
    }
  }

  /** The report of such a scan, recorded for those who are not root. */
  public static byte[] recorded() throws IOException {
    return Resources.text("/recorded/example.json").getBytes(UTF_8);
  }

  public static boolean showsExactlyWhatIsStaged(Report report) {
    Map<String, Set<String>> found =
        report.jobs().stream()
            .collect(
                Collectors.toMap(
                    job -> job.id().toString(),
                    job -> job.leaks().stream().map(GpuId::toString).collect(Collectors.toSet())));
    return found.equals(STAGED)
        && report.findings().stream().allMatch(finding -> finding.rule() == Rule.GPU_LEAK);
  }
}
