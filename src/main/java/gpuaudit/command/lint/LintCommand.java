package gpuaudit.command.lint;

import gpuaudit.command.options.OutputOptions;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.options.Timeout;
import gpuaudit.host.live.LiveHost;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "lint",
    description =
        "Check a Slurm configuration, a config.yaml or a health.conf before any node has it. Needs"
            + " no root.")
public final class LintCommand implements Subcommand {

  @Parameters(
      arity = "1..*",
      paramLabel = "PATH",
      description =
          "A directory with a slurm.conf, one of its files, a config.yaml or a health.conf.")
  private List<Path> paths = new ArrayList<>();

  @Option(
      names = "--inventory",
      paramLabel = "REPORTS",
      description =
          "Judge each node against the GPUs in its saved JSON report. A report, or a directory of"
              + " them. May be repeated.")
  private List<Path> reports = new ArrayList<>();

  @Option(
      names = "--patch",
      description =
          "Print only the fixes, as a diff for `patch -p1` in the configuration's directory.")
  private boolean patch;

  @Mixin private OutputOptions output = new OutputOptions();
  @Mixin private Timeout timeout = new Timeout(600);

  @Override
  public int run(Terminal terminal) throws IOException {
    // The shell makes several arguments of "--inventory reports/*.json".
    List<Path> named = new ArrayList<>();
    boolean withReports = !reports.isEmpty();
    paths.forEach(
        path ->
            (withReports && path.toString().matches("(?is).*\\.json") ? reports : named).add(path));
    if (named.isEmpty()) {
      throw new IOException("name a configuration to check, besides the reports");
    }
    Lint lint = timeout.deadline().call("lint", () -> new Lint(LiveHost.local(), named, reports));
    if (!patch) {
      return output.emit(new LintFormats(lint.report()), terminal);
    }
    byte[] diff = lint.patch(terminal::say);
    int code = output.save(new LintFormats(lint.report()), terminal);
    terminal.bytes().write(diff);
    terminal.bytes().flush();
    return code;
  }
}
