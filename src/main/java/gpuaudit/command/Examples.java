package gpuaudit.command;

import gpuaudit.command.options.Resources;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Model.UsageMessageSpec;

/** The examples in each command's help and man page. */
final class Examples {
  record Example(String command, String purpose) {}

  private Examples() {}

  /** For the program itself, the first of some commands that a newcomer needs. */
  static List<Example> of(CommandLine command) throws IOException {
    List<Example> all =
        Resources.text("/examples.txt")
            .lines()
            .map(line -> line.split(" \\| ", 2))
            .map(parts -> new Example(parts[0], parts[1]))
            .toList();
    return command.getParent() == null
        ? List.of(
            all.get(0),
            all.get(1),
            new Example("gpu-audit help scan", "A command's options and examples"))
        : all.stream()
            .filter(
                example ->
                    (example.command + " ")
                        .startsWith("gpu-audit " + command.getCommandName() + " "))
            .toList();
  }

  /** Puts them above the footer. They are never folded, so that they can be pasted. */
  static void addTo(CommandLine command) throws IOException {
    String text =
        of(command).stream()
            .map(example -> "  # " + example.purpose + "\n  " + example.command + "\n")
            .collect(Collectors.joining("", "\nExamples:\n", ""));
    command.getHelpSectionMap().put(UsageMessageSpec.SECTION_KEY_FOOTER_HEADING, help -> text);
    for (CommandLine each : command.getSubcommands().values()) {
      addTo(each);
    }
  }
}
