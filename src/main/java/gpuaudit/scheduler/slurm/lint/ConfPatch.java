package gpuaudit.scheduler.slurm.lint;

import gpuaudit.model.evidence.Edit;
import gpuaudit.scheduler.slurm.conf.ConfText;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.text.HostRange;
import gpuaudit.text.Lists;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Carries out edits on the text of one of Slurm's files, and leaves all else as it is. Pure. */
public final class ConfPatch {

  /** These have a value for each of a line's nodes, in the same order. */
  private static final List<String> PER_NODE =
      List.of("NodeHostname", "NodeAddr", "BcastAddr", "Port");

  private final List<String> lines;
  private final String lineEnd;

  private ConfPatch(List<String> lines) {
    this.lines = lines;
    lineEnd = !lines.isEmpty() && lines.get(0).endsWith("\r\n") ? "\r\n" : "\n";
  }

  /** The text of a file with these lines, each with its own line end, after the edits. */
  public static String applied(List<String> lines, List<Edit> edits) {
    ConfPatch patch = new ConfPatch(lines);
    Map<Integer, List<Edit>> byStatement =
        new TreeMap<>(Lists.grouped(edits, edit -> patch.start(edit.line())));
    StringBuilder text = new StringBuilder();
    int at = 0;
    for (Map.Entry<Integer, List<Edit>> each : byStatement.entrySet()) {
      int from = each.getKey();
      lines.subList(at, from).forEach(text::append);
      at = patch.end(from);
      text.append(patch.changed(from, at, each.getValue()));
    }
    lines.subList(at, lines.size()).forEach(text::append);
    return text.toString();
  }

  private int start(int number) {
    int at = Math.max(0, (number == 0 ? lines.size() : Math.min(number, lines.size())) - 1);
    while (at > 0 && ConfText.continues(lines.get(at - 1))) {
      at--;
    }
    return at;
  }

  private int end(int from) {
    int to = Math.min(from + 1, lines.size());
    while (to < lines.size() && ConfText.continues(lines.get(to - 1))) {
      to++;
    }
    return to;
  }

  /** What becomes of lines {@code from} up to {@code to}, counted from 0. */
  private String changed(int from, int to, List<Edit> edits) {
    String statement = String.join("", lines.subList(from, to));
    // What follows must start on a line of its own.
    statement += statement.isEmpty() || statement.endsWith("\n") ? "" : lineEnd;
    statement += to > 0 && ConfText.continues(lines.get(to - 1)) ? lineEnd : "";
    List<Edit> within = new ArrayList<>();
    StringBuilder after = new StringBuilder();
    for (Edit edit : edits) {
      boolean newSetting =
          edit.action() == Edit.Action.SET
              && edit.hosts().isEmpty()
              && (edit.line() == 0 || new Statement(statement).value(keyOf(edit)).isEmpty());
      if (newSetting || edit.action() == Edit.Action.ADD) {
        after.append(edit.added()).append(lineEnd);
      } else {
        within.add(edit);
      }
    }
    return rewritten(statement, within) + after;
  }

  /** The lines of a text, each with its end. */
  public static List<String> lines(String text) {
    List<String> lines = new ArrayList<>();
    for (int at = 0, end; at < text.length(); at = end) {
      end = text.indexOf('\n', at) + 1;
      end = end == 0 ? text.length() : end;
      lines.add(text.substring(at, end));
    }
    return lines;
  }

  /** The statement once for each set of its nodes that needs the same edits. */
  private static String rewritten(String statement, List<Edit> edits) {
    if (edits.stream().noneMatch(Edit::splits)) {
      return edited(statement, edits);
    }
    List<String> nodes =
        NodeConfig.expand(edits.stream().filter(Edit::splits).findFirst().orElseThrow().serves());
    Map<String, List<Integer>> editsOf = new HashMap<>();
    for (int i = 0; i < edits.size(); i++) {
      for (String node : edits.get(i).splits() ? NodeConfig.expand(edits.get(i).hosts()) : nodes) {
        editsOf.computeIfAbsent(node, first -> new ArrayList<>()).add(i);
      }
    }
    Map<List<Integer>, List<Integer>> parts =
        Lists.grouped(
            IntStream.range(0, nodes.size()).boxed().toList(),
            i -> editsOf.getOrDefault(nodes.get(i), List.of()));
    StringBuilder text = new StringBuilder();
    parts.forEach(
        (its, positions) ->
            text.append(
                edited(
                    narrowed(statement, nodes, positions), its.stream().map(edits::get).toList())));
    return text.toString();
  }

  private static String narrowed(String statement, List<String> nodes, List<Integer> positions) {
    String range = HostRange.foldForSlurm(positions.stream().map(nodes::get).toList());
    Statement whole = new Statement(statement);
    if (whole.value("NodeName").isEmpty()) {
      return "NodeName=" + range + " " + statement.stripLeading();
    }
    String text = whole.with("NodeName", range);
    for (String key : PER_NODE) {
      String value = whole.value(key).orElse("");
      // Ports may be written without their brackets.
      List<String> values =
          NodeConfig.expand(value.matches("[\\d,-]+") ? "[" + value + "]" : value);
      if (values.size() >= nodes.size()) {
        text =
            new Statement(text)
                .with(key, HostRange.foldForSlurm(positions.stream().map(values::get).toList()));
      }
    }
    return text;
  }

  private static String edited(String statement, List<Edit> edits) {
    if (edits.stream().anyMatch(edit -> edit.action() == Edit.Action.REMOVE)) {
      return lines(statement).stream()
          .map(line -> line.substring(ConfText.commentStart(line)))
          .collect(Collectors.joining());
    }
    String text = statement;
    for (Edit edit : edits) {
      String key = keyOf(edit);
      text = new Statement(text).with(key, edit.text().substring(key.length() + 1));
    }
    return text;
  }

  private static String keyOf(Edit edit) {
    return edit.text().substring(0, edit.text().indexOf('='));
  }

  /** A line with its continuations, which knows where in the text each character of its code is. */
  private static final class Statement {
    private final String text;
    private final StringBuilder code = new StringBuilder();
    private final List<Integer> origins = new ArrayList<>();

    Statement(String text) {
      this.text = text;
      int offset = 0;
      for (String line : lines(text)) {
        String piece = ConfText.code(line);
        code.append(piece);
        IntStream.range(offset, offset + piece.length()).forEach(origins::add);
        offset += line.length();
      }
    }

    private Optional<MatchResult> pair(String key) {
      return ConfText.PAIR
          .matcher(code)
          .results()
          .filter(pair -> pair.group(1).equalsIgnoreCase(key))
          .reduce((first, second) -> second);
    }

    private static int valueGroup(MatchResult pair) {
      return pair.group(2) == null ? 3 : 2;
    }

    Optional<String> value(String key) {
      return pair(key).map(pair -> pair.group(valueGroup(pair)));
    }

    /** The text with this value for the key, which keeps its spelling, spaces and quotes. */
    String with(String key, String value) {
      StringBuilder changed = new StringBuilder(text);
      MatchResult pair = pair(key).orElse(null);
      if (pair == null) {
        int end = code.toString().stripTrailing().length();
        return changed.insert(origins.get(end - 1) + 1, " " + key + "=" + value).toString();
      }
      int start = pair.start(valueGroup(pair));
      int end = pair.end(valueGroup(pair));
      for (int at = end - 1; at >= start; at--) {
        changed.deleteCharAt(origins.get(at));
      }
      return changed
          .insert(start < end ? origins.get(start) : origins.get(start - 1) + 1, value)
          .toString();
    }
  }
}
