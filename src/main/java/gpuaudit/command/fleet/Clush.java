package gpuaudit.command.fleet;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.host.live.Subprocess;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs one command on a set of nodes, and hands over each node's output as it completes. */
final class Clush {
  private static final String END = "gpu-audit-done";
  private static final int NODE_LIMIT = 32 << 20;
  private static final Pattern LINE = Pattern.compile("(clush: )?(\\S+): ?(.*)", Pattern.DOTALL);

  /** How a node's command ended. */
  enum Outcome {
    FINISHED,
    TIMED_OUT,
    FAILED
  }

  /**
   * What one node answered.
   *
   * @param complaint the last of what it, ssh or clush said on standard error
   */
  record Reply(String node, Outcome outcome, String output, String complaint) {}

  private final Map<String, StringBuilder> waiting = new LinkedHashMap<>();
  private final Map<String, String> complaints = new HashMap<>();
  private final Set<String> late = new HashSet<>();
  private final Consumer<Reply> replies;

  private Clush(List<String> nodes, Consumer<Reply> replies) {
    nodes.forEach(node -> waiting.put(node, new StringBuilder()));
    this.replies = replies;
  }

  /** The names in a selection such as {@code gpu[01-04] @rack2 -x gpu03}. */
  static List<String> nodes(Host host, List<String> selection, Deadline deadline)
      throws IOException {
    List<String> arguments = Lists.concat(List.of("--expand", "--separator=\n"), selection);
    return host.run(Command.of(program(host, "nodeset"), arguments, System.getenv()), deadline)
        .outOrThrow()
        .lines()
        .filter(name -> !name.isBlank())
        .toList();
  }

  /** Every node gets exactly one reply, whatever becomes of it or of clush. */
  static void run(
      Host host,
      List<String> nodes,
      List<String> options,
      String command,
      Deadline deadline,
      Consumer<Reply> replies)
      throws IOException {
    Clush clush = new Clush(nodes, replies);
    // The site's own options come last, so that they win.
    List<String> arguments =
        Lists.concat(
            List.of("--nostdin", "--color=never", "-w", HostRange.fold(nodes)),
            options,
            List.of(command + "; echo " + END));
    Map<String, String> environment = new HashMap<>(System.getenv());
    environment.put("PYTHONUNBUFFERED", "1");
    boolean inTime =
        Subprocess.stream(
            Command.of(program(host, "clush"), arguments, environment),
            deadline,
            clush::output,
            clush::error);
    clush.abandon(inTime);
  }

  private static Path program(Host host, String name) throws IOException {
    return host.find(name, List.of())
        .orElseThrow(() -> new IOException(name + " is not installed; fleet needs ClusterShell"));
  }

  private synchronized void output(String text) {
    Matcher line = LINE.matcher(text);
    StringBuilder output = line.matches() ? waiting.get(line.group(2)) : null;
    if (output != null && line.group(3).strip().endsWith(END)) {
      reply(line.group(2), Outcome.FINISHED);
    } else if (output != null && output.length() < NODE_LIMIT) {
      output.append(line.group(3)).append('\n');
    }
  }

  private synchronized void error(String text) {
    Matcher line = LINE.matcher(text);
    if (!line.matches() || !waiting.containsKey(line.group(2))) {
      complaints.put("", text);
    } else if (line.group(1) == null
        || !line.group(3).startsWith("exited")
        || !complaints.containsKey(line.group(2))) {
      complaints.put(line.group(2), line.group(3).strip()); // an exit code says less than ssh did
      // clush and ssh have no other way to say so.
      if (line.group(3).contains("timeout")) {
        late.add(line.group(2));
      }
    }
  }

  private synchronized void abandon(boolean inTime) {
    for (String node : List.copyOf(waiting.keySet())) {
      boolean timedOut = late.contains(node) || (!inTime && !complaints.containsKey(node));
      complaints.putIfAbsent(node, complaints.getOrDefault("", "it gave no answer"));
      reply(node, timedOut ? Outcome.TIMED_OUT : Outcome.FAILED);
    }
  }

  private void reply(String node, Outcome outcome) {
    String output = String.valueOf(waiting.remove(node));
    // A login script may print a greeting first.
    int start = output.startsWith("{") ? 0 : output.indexOf("\n{") + 1;
    replies.accept(
        new Reply(node, outcome, output.substring(start), complaints.getOrDefault(node, "")));
  }
}
