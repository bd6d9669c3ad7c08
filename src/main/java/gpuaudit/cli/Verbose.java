package gpuaudit.cli;

import picocli.CommandLine.Option;

/** {@code -v}, for the commands whose text is short by default. */
final class Verbose {
  @Option(
      names = {"-v", "--verbose"},
      description = "Print everything. By default, one example stands for all that are like it.")
  private boolean on;

  boolean isOn() {
    return on;
  }
}
