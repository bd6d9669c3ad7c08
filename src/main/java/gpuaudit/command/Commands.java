package gpuaudit.command;

import gpuaudit.audit.Reports;
import gpuaudit.command.accept.AcceptCommand;
import gpuaudit.command.capture.CaptureCommand;
import gpuaudit.command.check.CheckCommand;
import gpuaudit.command.demo.DemoCommand;
import gpuaudit.command.devices.DevicesCommand;
import gpuaudit.command.diff.DiffCommand;
import gpuaudit.command.doctor.DoctorCommand;
import gpuaudit.command.explain.ExplainCommand;
import gpuaudit.command.fleet.FleetCommand;
import gpuaudit.command.health.EpilogCommand;
import gpuaudit.command.health.HealthCommand;
import gpuaudit.command.history.HistoryCommand;
import gpuaudit.command.lint.LintCommand;
import gpuaudit.command.options.Subcommand;
import gpuaudit.command.options.Terminal;
import gpuaudit.command.report.ReportCommand;
import gpuaudit.command.scan.ScanCommand;
import gpuaudit.command.self.SelfCommand;
import gpuaudit.command.watch.WatchCommand;
import gpuaudit.command.who.WhoCommand;
import gpuaudit.model.finding.Status;
import gpuaudit.output.Style;
import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** Parses the arguments, and runs the command that they name. */
@Command(
    name = "gpu-audit",
    description = "Proves that each job on this node can reach only the GPUs it was given.",
    synopsisSubcommandLabel = "COMMAND",
    scope = CommandLine.ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    sortOptions = false,
    abbreviateSynopsis = true,
    footer = "%nExit codes: 0 OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN.")
final class Commands {
  private static final int UNKNOWN = Status.UNKNOWN.exitCode();

  private Commands() {}

  /** Returns the exit code. A mistake in the arguments is an IOException. */
  static int run(List<String> arguments, Terminal terminal) throws Exception {
    String name = arguments.isEmpty() ? "" : arguments.get(0);
    try {
      return name.equals("help")
          ? help(arguments, terminal)
          : execute(commandLine(name, terminal), arguments, terminal, name.equals("check"));
    } catch (ParameterException e) {
      String command = e.getCommandLine().getCommandSpec().qualifiedName();
      List<String> near =
          e instanceof UnmatchedArgumentException unmatched
              ? unmatched.getSuggestions()
              : List.of();
      throw new IOException(
          e.getMessage()
              + (near.isEmpty() ? "" : "; did you mean " + near.get(0) + "?")
              + " (see "
              + command
              + " --help)",
          e);
    }
  }

  /** {@code help scan} is {@code scan --help}. */
  private static int help(List<String> arguments, Terminal terminal) throws Exception {
    List<String> words = new ArrayList<>(arguments.subList(1, arguments.size()));
    CommandLine cli = commandLine("", terminal);
    if (!words.isEmpty()
        && !words.get(0).startsWith("-")
        && !cli.getSubcommands().containsKey(words.get(0))) {
      throw new IOException(
          "there is no command %s; did you mean %s?"
              .formatted(words.get(0), Words.nearest(words.get(0), cli.getSubcommands().keySet())));
    }
    words.add("--help");
    return execute(cli, words, terminal, false);
  }

  private static int execute(
      CommandLine cli, List<String> arguments, Terminal terminal, boolean plugin) throws Exception {
    ParseResult parsed = cli.parseArgs(arguments.toArray(String[]::new));
    if (!parsed.hasSubcommand()
        || parsed.isUsageHelpRequested()
        || parsed.subcommand().isUsageHelpRequested()) {
      Examples.addTo(cli);
    }
    if (CommandLine.printHelpIfRequested(parsed)) {
      terminal.out().flush();
      return plugin ? UNKNOWN : 0; // a plugin that printed its help has not checked anything
    }
    if (!parsed.hasSubcommand()) {
      cli.usage(terminal.err());
      return UNKNOWN;
    }
    Subcommand command = parsed.subcommand().commandSpec().commandLine().getCommand();
    return command.run(terminal);
  }

  static CommandLine commandLine(String name, Terminal terminal) {
    Map<String, Supplier<Subcommand>> commands = new LinkedHashMap<>();
    commands.put("scan", ScanCommand::new);
    commands.put("check", CheckCommand::new);
    commands.put("watch", WatchCommand::new);
    commands.put("health", HealthCommand::new);
    commands.put("epilog", EpilogCommand::new);
    commands.put("accept", AcceptCommand::new);
    commands.put("doctor", DoctorCommand::new);
    commands.put("devices", DevicesCommand::new);
    commands.put("explain", ExplainCommand::new);
    commands.put("who", WhoCommand::new);
    commands.put("history", HistoryCommand::new);
    commands.put("self", SelfCommand::new);
    commands.put("capture", CaptureCommand::new);
    commands.put("fleet", FleetCommand::new);
    commands.put("report", ReportCommand::new);
    commands.put("diff", DiffCommand::new);
    commands.put("lint", LintCommand::new);
    commands.put("demo", DemoCommand::new);

    CommandLine cli = new CommandLine(new Commands());
    cli.getCommandSpec().version("gpu-audit " + Reports.version());
    // Building a command's model takes a while, so the others are built only for help.
    commands.forEach(
        (each, command) -> {
          if (each.equals(name) || !commands.containsKey(name)) {
            cli.addSubcommand(each, new CommandLine(command.get()));
          }
        });
    return cli.setExpandAtFiles(false) // under sudo, "@file" would read any file as root
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setOut(terminal.out())
        .setErr(terminal.err())
        .setColorScheme(
            Help.defaultColorScheme(
                terminal.style() == Style.COLOUR ? Help.Ansi.ON : Help.Ansi.OFF));
  }
}
