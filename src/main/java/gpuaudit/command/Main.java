package gpuaudit.command;

import gpuaudit.command.options.Terminal;
import gpuaudit.host.InternalFault;
import gpuaudit.model.finding.Status;
import gpuaudit.output.PluginOutput;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/** The entry point. Whatever goes wrong ends in exit code 3 and one line, never a stack trace. */
public final class Main {
  private static final int UNKNOWN = Status.UNKNOWN.exitCode();

  private Main() {}

  public static void main(String[] arguments) {
    // picocli would look each of these up by reflection, and no option needs them.
    System.setProperty("picocli.converters.excludes", "java.(sql|time)..*");
    System.setProperty("picocli.disable.closures", "true");
    HeadStart.begin(List.of(arguments));
    int code = run(List.of(arguments), Terminal.ofThisProcess());
    // This is how gpu-audit-run tells a verdict from the JVM's own exit codes.
    System.exit(Integer.getInteger("gpuaudit.verdict", 0) + code);
  }

  public static int run(List<String> arguments, Terminal terminal) {
    boolean plugin = !arguments.isEmpty() && arguments.get(0).equals("check");
    try {
      int code = Commands.run(arguments, terminal);
      if (terminal.out().checkError()) {
        terminal.say("standard output could not be written");
        return code == 0 ? UNKNOWN : code;
      }
      return code;
    } catch (IOException | UncheckedIOException e) {
      return fail(terminal, plugin, Errors.reason(e));
    } catch (OutOfMemoryError e) {
      return fail(terminal, plugin, "out of memory or threads: " + e.getMessage());
    } catch (Exception | Error e) { // the JVM's own exit code, 1, would read as WARNING
      return fail(
          terminal, plugin, new InternalFault(e).getMessage() + ". " + InternalFault.ADVICE);
    }
  }

  private static int fail(Terminal terminal, boolean plugin, String message) {
    if (plugin) {
      terminal.print(PluginOutput.unknown(message));
    } else {
      terminal.say(message);
    }
    return UNKNOWN;
  }
}
