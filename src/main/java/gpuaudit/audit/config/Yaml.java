package gpuaudit.audit.config;

import gpuaudit.text.Words;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.composer.Composer;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.parser.ParserImpl;
import org.yaml.snakeyaml.reader.StreamReader;
import org.yaml.snakeyaml.resolver.Resolver;

/**
 * A value in a YAML file that knows its line. Scalars stay the text that was typed, so YAML's own
 * guesses (010 as eight, "no" as false) never apply.
 *
 * @param node null for a value that is absent or empty
 */
record Yaml(String file, int line, String name, @Nullable Node node) {
  static Yaml parse(String file, String text) throws IOException {
    try {
      LoaderOptions limits = new LoaderOptions();
      Node root =
          new Composer(new ParserImpl(new StreamReader(text), limits), new Resolver(), limits)
              .getSingleNode();
      return new Yaml(file, 1, "the file", null).child("the file", root);
    } catch (MarkedYAMLException e) {
      Mark mark = e.getProblemMark();
      String hint =
          mark != null && mark.get_snippet().matches("(?s).*\\w\\[.*")
              ? " (inside [ ] or { }, put a host range in quotes)"
              : e.getProblem().contains("<block") ? " (check how the line is indented)" : "";
      throw new ConfigError(
          file, mark == null ? 0 : mark.getLine() + 1, "not valid YAML: " + e.getProblem() + hint);
    } catch (IllegalArgumentException e) {
      // SnakeYAML lets this out, with no line.
      throw new ConfigError(file, 0, "not valid YAML: it has a bad escape or tag");
    } catch (YAMLException e) {
      throw new ConfigError(file, 0, "not valid YAML: " + e.getMessage());
    }
  }

  private Yaml child(String childName, @Nullable Node child) {
    boolean empty = child == null || child.getTag().equals(Tag.NULL);
    return new Yaml(
        file,
        child == null ? line : child.getStartMark().getLine() + 1,
        childName,
        empty ? null : child);
  }

  boolean isPresent() {
    return node != null;
  }

  String where() {
    return file + ":" + line;
  }

  IOException error(String what) {
    return new ConfigError(file, line, what);
  }

  /** A value for each of {@code keys}, present or not. Letter case and "_" for "-" don't matter. */
  Function<String, Yaml> fields(List<String> keys) throws IOException {
    return fields(keys, List.of());
  }

  /** The {@code repeatable} keys may be given often, and are read with {@link #every}. */
  Function<String, Yaml> fields(List<String> keys, List<String> repeatable) throws IOException {
    Map<String, Yaml> fields = new HashMap<>();
    for (NodeTuple entry : entries(keys)) {
      Yaml key = child("a key", entry.getKeyNode());
      String known = key.oneOf("key", keys);
      if (fields.put(known, child(known, entry.getValueNode())) != null
          && !repeatable.contains(known)) {
        throw key.error("\"" + known + "\" is given twice");
      }
    }
    return key -> fields.getOrDefault(key, child(key, null));
  }

  /** Each value that is given for one of {@code keys}. */
  List<Yaml> every(String wanted, List<String> keys) throws IOException {
    List<Yaml> values = new ArrayList<>();
    for (NodeTuple entry : entries(keys)) {
      if (child("a key", entry.getKeyNode()).oneOf("key", keys).equals(wanted)) {
        values.add(child(wanted, entry.getValueNode()));
      }
    }
    return values;
  }

  private List<NodeTuple> entries(List<String> keys) throws IOException {
    if (node != null && !(node instanceof MappingNode)) {
      throw error(name + " must have keys, such as \"" + keys.get(0) + ":\"");
    }
    return node instanceof MappingNode map ? map.getValue() : List.of();
  }

  /** Refuses any of these keys that is written down without a value. */
  void refuseBlank(List<String> keys) throws IOException {
    for (NodeTuple entry :
        node instanceof MappingNode map ? map.getValue() : List.<NodeTuple>of()) {
      Yaml key = child("a key", entry.getKeyNode());
      String typed = key.text().toLowerCase(Locale.ROOT);
      List<Yaml> values = child(typed, entry.getValueNode()).items();
      boolean blank =
          values.stream()
              .allMatch(
                  value ->
                      value.node == null
                          || (value.node instanceof ScalarNode scalar
                              && isBlank(scalar.getValue().replace(",", ""))));
      if (blank && keys.contains(typed)) {
        throw key.error(typed + " is blank; give it a value, or remove the key");
      }
    }
  }

  /** A list's items. One item may stand alone, without its dash. */
  List<Yaml> items() {
    if (node instanceof SequenceNode list) {
      return list.getValue().stream().map(item -> child("an entry of " + name, item)).toList();
    }
    return node == null ? List.of() : List.of(this);
  }

  String text() throws IOException {
    if (node instanceof ScalarNode scalar && !isBlank(scalar.getValue())) {
      return scalar.getValue().replaceAll("^[\\s\\h]+|[\\s\\h]+$", "");
    }
    throw error(
        name
            + (node == null || node instanceof ScalarNode
                ? " is missing"
                : " must be a single value"));
  }

  private static boolean isBlank(String text) {
    return text.matches("[\\s\\h]*");
  }

  @Nullable String textOrNull() throws IOException {
    return node == null ? null : text();
  }

  /** The items of a list, or of one value with commas in it. */
  List<String> words() throws IOException {
    List<String> words = new ArrayList<>();
    for (Yaml item : items()) {
      Words.split(item.text(), ',').forEach(word -> words.add(word.strip()));
    }
    return words;
  }

  <E extends Enum<E>> E oneOf(String what, Class<E> type) throws IOException {
    String typed = oneOf(what, Arrays.stream(type.getEnumConstants()).map(Words::kebab).toList());
    return Enum.valueOf(type, typed.toUpperCase(Locale.ROOT).replace('-', '_'));
  }

  /** The choice that was typed. If it is none of them, the error suggests the nearest. */
  String oneOf(String what, List<String> choices) throws IOException {
    String typed = text().toLowerCase(Locale.ROOT).replace('_', '-');
    if (choices.contains(typed)) {
      return typed;
    }

    throw error(
        "unknown %s \"%s\"; did you mean \"%s\"? The choices are %s"
            .formatted(what, text(), Words.nearest(typed, choices), Words.list(choices)));
  }
}
