package gpuaudit.host;

import gpuaudit.model.snapshot.Account;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A program to run, without a shell and with only this environment.
 *
 * @param question what a bundle files the answer under
 * @param excerpt what the caller uses of the output
 */
public record Command(
    Path program,
    List<String> arguments,
    Map<String, String> environment,
    String input,
    String question,
    Excerpt excerpt) {

  /**
   * What a program printed.
   *
   * @param finished false if it was ended for being late or printing too much
   */
  public record Result(String program, boolean finished, int exitCode, String out, String err) {
    public boolean succeeded() {
      return finished && exitCode == 0;
    }

    /** One line on what went wrong. */
    public String complaint() {
      if (!finished) {
        return program + " did not answer in time";
      }
      List<String> lines = Words.split((err.isBlank() ? out : err).strip(), '\n');
      return lines.isEmpty()
          ? program + " exited with status " + exitCode
          : program + " said: " + lines.get(lines.size() - 1);
    }

    public String outOrThrow() throws IOException {
      if (!succeeded()) {
        throw new IOException(complaint());
      }
      return out;
    }
  }

  /** A bundle keeps none of its output until {@link #keeping} says what to keep. */
  public static Command of(Path program, List<String> arguments, Map<String, String> environment) {
    String question = (program.getFileName() + " " + String.join(" ", arguments)).strip();
    return new Command(
        program, arguments, environment, "", question, Excerpt.of((text, aliases) -> ""));
  }

  public Command reading(String text) {
    return new Command(program, arguments, environment, text, question, excerpt);
  }

  public Command keeping(Excerpt part) {
    return new Command(program, arguments, environment, input, question, part);
  }

  /** For a command whose arguments are private, or differ from one run to the next. */
  public Command filedAs(String other) {
    return new Command(program, arguments, environment, input, other, excerpt);
  }

  /** The same command as this user, with the user's groups. */
  public Command as(Account user, Host host) throws IOException {
    Path setpriv =
        host.find("setpriv", List.of())
            .orElseThrow(() -> new IOException("setpriv, from util-linux, is not installed"));
    List<String> all =
        new ArrayList<>(
            List.of(
                "--reuid=" + user.id(),
                "--regid=" + user.gid(),
                "--init-groups",
                program.toString()));
    all.addAll(arguments);
    Map<String, String> variables = new HashMap<>(environment);
    variables.putAll(Map.of("USER", user.name(), "HOME", user.home()));
    return new Command(setpriv, all, variables, input, question, excerpt);
  }
}
