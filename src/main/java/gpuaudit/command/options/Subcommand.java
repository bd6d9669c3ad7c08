package gpuaudit.command.options;

import java.io.IOException;

/** One of gpu-audit's commands, once its options are set. */
public interface Subcommand {
  /** Returns the exit code. A mistake in the arguments is an IOException. */
  int run(Terminal terminal) throws IOException, InterruptedException;
}
