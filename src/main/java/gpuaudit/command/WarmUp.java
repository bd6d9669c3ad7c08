package gpuaudit.command;

import gpuaudit.audit.Scan;
import gpuaudit.audit.SiteConfig;
import gpuaudit.audit.attribute.Scope;
import gpuaudit.audit.config.ConfigFile;
import gpuaudit.command.demo.Demo;
import gpuaudit.command.monitor.Monitor;
import gpuaudit.command.options.Terminal;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.host.ProbeRequest;
import gpuaudit.host.bundle.BundleFile;
import gpuaudit.host.live.LiveHost;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.host.live.Self;
import gpuaudit.model.evidence.Credentials;
import gpuaudit.model.evidence.DeviceNode;
import gpuaudit.model.evidence.FileMode;
import gpuaudit.model.evidence.ProbeMode;
import gpuaudit.model.finding.Status;
import gpuaudit.model.snapshot.Account;
import gpuaudit.output.Format;
import gpuaudit.output.JsonReport;
import gpuaudit.output.PluginOutput;
import gpuaudit.output.Style;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The build runs this to learn which classes belong in the start-up archive. It enters no cgroup.
 */
public final class WarmUp {
  private WarmUp() {}

  /**
   * Takes an empty directory, and the bundles to replay. The first bundle must be of a healthy
   * node.
   */
  public static void main(String[] arguments) throws IOException {
    Path state = Path.of(arguments[0]);
    List<String> bundles = List.of(arguments).subList(1, arguments.length);
    // What a check needs comes first, so that it lies together in the archive.
    useTheLiveHost(LiveHost.node(), Deadline.in(Duration.ofSeconds(10)));
    check(bundles, state);

    ConfigFile.parse("", "exempt: {users: [root]}", "", List.of());
    Json.parse("{\"as\": [\"containers\", 1, true]}", "");
    scan(bundles, state);
  }

  private static void scan(List<String> bundles, Path state) throws IOException {
    HeadStart.begin(List.of("scan", "--format=json"));
    LiveHost.node().describe();
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    Terminal terminal = new Terminal(nowhere, nowhere, Style.PLAIN);
    for (String bundle : bundles) {
      for (Format format : Format.values()) {
        if (Main.run(List.of("scan", "--replay=" + bundle, "--format=" + format), terminal)
            == Status.UNKNOWN.exitCode()) {
          throw new IOException(
              bundle + " no longer replays to a verdict, so it can't train the archive");
        }
      }
    }
    String saved = state.resolve("last.json").toString();
    Main.run(List.of("check", "--from=/nonexistent", "--timeout=1", "--output=" + saved), terminal);
    Main.run(List.of("scan", "--replay=" + bundles.get(0), "--output=" + saved), terminal);
    Main.run(List.of("check", "--from=" + saved, "--max-age=9999w"), terminal);
    PluginOutput.render(JsonReport.parse(Demo.recorded()), 0);
  }

  private static void check(List<String> bundles, Path state) throws IOException {
    LocalFiles.makeDirectory(state);
    Scan.Request request =
        new Scan.Request(
            Scope.NODE,
            ProbeMode.ACCESS,
            SiteConfig.ofLiveNode(LiveHost.at(state), LiveHost.at(state), null),
            Scan.Detail.VERDICTS);
    // Twice, since the second finds the state of the first.
    for (int run = 0; run < 2; run++) {
      new Monitor(
              BundleFile.read(Path.of(bundles.get(0))).host(),
              true,
              state.resolve("cache"),
              state.resolve("history"),
              complaint -> {})
          .audit(request, Monitor.Occasion.SINGLE, Deadline.in(Duration.ofSeconds(30)))
          .ifPresent(report -> PluginOutput.render(report, 0));
    }
    // A monitor would send these nodes' findings to syslog.
    for (String bundle : bundles.subList(1, bundles.size())) {
      Host node = BundleFile.read(Path.of(bundle)).host();
      PluginOutput.render(Scan.run(node, request, Deadline.in(Duration.ofSeconds(30))).report(), 0);
    }
  }

  /** A replay leaves out the code that reads this machine. */
  private static void useTheLiveHost(Host host, Deadline deadline) throws IOException {
    Terminal.ofThisProcess();
    HeadStart.begin(List.of("check"));
    host.zone();
    host.processes(Set.of(), deadline);
    host.accounts(Account.Database.PASSWD, List.of("0"), deadline);
    host.cleanup().ifPresent(cleanup -> cleanup.isEmpty(Path.of("/nonexistent")));
    host.list(Self.installed("lib"));
    host.stat(Self.installed("lib"));
    host.run(Command.of(host.require("true", List.of()), List.of(), Map.of()), deadline);
    host.driverFiles(List.of("/proc/version"), deadline)
        .read(Path.of("/proc/version"), Excerpt.WHOLE);
    host.programs(List.of("/nonexistent"), deadline);
    DeviceNode harmless =
        new DeviceNode(
            "/dev/null",
            1,
            3,
            DeviceNode.Role.SHARED,
            new FileMode(0666, 0, 0),
            null,
            false,
            false);
    ProbeRequest.Visit nowhere = new ProbeRequest.Visit(Credentials.ROOT, List.of(), false, true);
    host.probe(
        new ProbeRequest(List.of(harmless), List.of(), Collections.nCopies(32, nowhere)), deadline);
    host.openNodes(
        List.of(harmless), List.of(host.auditor().pid()), Set.of(host.auditor().pid()), deadline);
  }
}
