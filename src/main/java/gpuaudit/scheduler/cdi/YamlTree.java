package gpuaudit.scheduler.cdi;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.StringReader;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;

/** Reads YAML as a JSON tree. Scalars stay text, so that the name 0:1 is no number in base 60. */
public final class YamlTree {
  private static final int MAX_DEPTH = 16;

  private YamlTree() {}

  public static JsonNode parse(String text) throws IOException {
    LoaderOptions limits = new LoaderOptions();
    limits.setMaxAliasesForCollections(4); // each can multiply the size of the tree
    try {
      return tree(new Yaml(limits).compose(new StringReader(text)), 0);
    } catch (YAMLException | IllegalArgumentException e) {
      throw new IOException("not valid YAML", e);
    }
  }

  private static JsonNode tree(@Nullable Node node, int depth) throws IOException {
    JsonNodeFactory json = JsonNodeFactory.instance;
    if (depth > MAX_DEPTH) {
      throw new IOException("it is nested too deep");
    }
    if (node instanceof MappingNode map) {
      ObjectNode object = json.objectNode();
      for (NodeTuple entry : map.getValue()) {
        object.set(
            tree(entry.getKeyNode(), depth + 1).asText(), tree(entry.getValueNode(), depth + 1));
      }
      return object;
    }
    if (node instanceof SequenceNode list) {
      ArrayNode array = json.arrayNode();
      for (Node item : list.getValue()) {
        array.add(tree(item, depth + 1));
      }
      return array;
    }
    return json.textNode(node instanceof ScalarNode scalar ? scalar.getValue() : "");
  }
}
