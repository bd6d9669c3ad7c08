package gpuaudit.command.options;

import picocli.CommandLine.Option;

/** {@code -v}, for the commands whose text is short by default. */
public final class Verbose {
  @Option(
      names = {"-v", "--verbose"},
      description = "Print everything. By default, one example stands for all that are like it.")
  private boolean on;

  public boolean isOn() {
    return on;
  }
}
