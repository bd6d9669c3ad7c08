package gpuaudit.command;

import gpuaudit.audit.Reports;
import gpuaudit.command.options.Terminal;
import gpuaudit.host.live.AtomicFile;
import gpuaudit.host.live.LocalFiles;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * The build runs this to write the man pages and the bash completion, from the commands themselves.
 */
public final class Manual {
  private Manual() {}

  /** Takes the install's "share" directory. */
  public static void main(String[] arguments) throws IOException {
    CommandLine cli = Commands.commandLine("", Terminal.ofThisProcess());
    Path share = Path.of(arguments[0]);
    write(
        share.resolve("bash-completion/completions"),
        "gpu-audit",
        AutoComplete.bash("gpu-audit", cli));
    for (CommandLine command : Lists.concat(List.of(cli), cli.getSubcommands().values())) {
      write(
          share.resolve("man/man1"),
          command.getCommandSpec().qualifiedName("-") + ".1",
          page(command));
    }
  }

  private static void write(Path dir, String name, String text) throws IOException {
    LocalFiles.makeDirectory(dir);
    AtomicFile.write(dir.resolve(name), text, "rw-r--r--");
  }

  private static String page(CommandLine command) throws IOException {
    CommandSpec spec = command.getCommandSpec();
    String name = spec.qualifiedName("-");
    StringBuilder page =
        new StringBuilder(
            ".TH %s 1 \"\" \"gpu-audit %s\"\n.nh\n.ad l\n"
                .formatted(name.toUpperCase(Locale.ROOT), Reports.version()));
    page.append(
        ".SH NAME\n" + roff(name + " - " + String.join(" ", spec.usageMessage().description())));
    page.append(".SH SYNOPSIS\n" + roff(command.getHelp().synopsis(0).replaceAll("\\s+", " ")));
    page.append(".SH OPTIONS\n");
    for (ArgSpec argument : spec.args()) {
      String names =
          argument instanceof OptionSpec option ? String.join(", ", option.names()) + " " : "";
      page.append(
          ".TP\n.B "
              + roff(names + (argument.arity().max() > 0 ? argument.paramLabel() : ""))
              + roff(String.join(" ", argument.description())));
    }
    page.append(command.getSubcommands().isEmpty() ? "" : ".SH COMMANDS\n");
    command
        .getSubcommands()
        .forEach(
            (each, sub) ->
                page.append(
                    ".TP\n.BR gpu\\-audit\\-"
                        + each
                        + " (1)\n"
                        + roff(
                            String.join(" ", sub.getCommandSpec().usageMessage().description()))));
    page.append(".SH EXAMPLES\n");
    Examples.of(command)
        .forEach(
            example ->
                page.append(
                    ".TP\n.B "
                        + roff(example.command()).replace("'", "\\(aq")
                        + roff(example.purpose() + ".")));
    return page
        + ".SH EXIT STATUS\n"
        + "0 OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN.\n"
        + ".SH FILES\n"
        + "/etc/gpu\\-audit/config.yaml, /run/gpu\\-audit/allocations, /var/lib/gpu\\-audit\n"
        + ".SH SEE ALSO\n"
        + "The manual in /usr/lib/gpu\\-audit/docs.\n";
  }

  private static String roff(String text) {
    return "\\&" + text.strip().replace("\\", "\\e").replace("-", "\\-") + "\n";
  }
}
