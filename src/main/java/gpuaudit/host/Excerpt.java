package gpuaudit.host;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The part of a file, or of a command's output, that the audit uses. Those that we read hold
 * passwords, keys and command lines, so a bundle keeps only this. Its reader must make the same of
 * the excerpt as of the whole.
 *
 * @param name tells excerpts of one file apart
 * @param keep cuts the text down, and passes each name in it through the aliases
 */
public record Excerpt(String name, BiFunction<String, Aliases, String> keep) {
  /** For text that holds nothing private. */
  public static final Excerpt WHOLE = of((text, aliases) -> text);

  public static Excerpt of(BiFunction<String, Aliases, String> keep) {
    return new Excerpt("", keep);
  }

  /** Each match of the pattern, on a line of its own. */
  public static Excerpt matching(Pattern pattern) {
    return of(
        (text, aliases) ->
            pattern
                .matcher(text)
                .results()
                .map(found -> found.group() + "\n")
                .collect(Collectors.joining()));
  }

  /** Of JSON. Text that is none stays none, without what it says. */
  public static Excerpt ofJson(BiFunction<JsonNode, Aliases, JsonNode> keep) {
    return of(
        (text, aliases) -> {
          try {
            return text.isBlank() ? "" : keep.apply(Json.parse(text, ""), aliases).toString();
          } catch (IOException e) {
            return "not JSON";
          }
        });
  }
}
