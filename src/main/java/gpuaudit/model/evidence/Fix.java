package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import gpuaudit.text.Words;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What to do about a finding. It stays a list of steps, each said once, until it is shown. */
public record Fix(List<Step> steps) {
  public static final Fix NONE = new Fix(List.of());

  /**
   * A sentence or a few. What differs from node to node stands between {@code words} and {@code
   * rest}.
   *
   * @param name that of the job or the node at hand
   */
  @JsonInclude(JsonInclude.Include.NON_EMPTY)
  public record Step(String words, @Nullable String name, List<Edit> edits, String rest) {
    @JsonCreator
    static Step saved(
        @JsonProperty("words") @Nullable String words,
        @JsonProperty("name") @Nullable String name,
        @JsonProperty("edits") @Nullable List<Edit> edits,
        @JsonProperty("rest") @Nullable String rest) {
      return new Step(
          Objects.requireNonNullElse(words, ""),
          name,
          Objects.requireNonNullElse(edits, List.of()),
          Objects.requireNonNullElse(rest, ""));
    }

    private Step forHosts(String hosts) {
      List<Edit> moved =
          edits.stream().map(edit -> edit.hosts().isEmpty() ? edit : edit.forHosts(hosts)).toList();
      return new Step(words, name, moved, rest);
    }

    private Step inGeneral() {
      return name == null ? this : new Step(words, "*", edits, rest);
    }

    @Override
    public String toString() {
      if (edits.isEmpty()) {
        return name == null ? words : words + name + rest;
      }
      return Words.capital(words + Edit.inWords(edits)) + rest;
    }
  }

  public static Fix of(String words) {
    return words.isEmpty() ? NONE : new Fix(List.of(new Step(words, null, List.of(), "")));
  }

  /** A step that has the name of the job or the node in it. */
  public static Fix naming(String before, String name, String after) {
    return new Fix(List.of(new Step(before, name, List.of(), after)));
  }

  public static Fix editing(String before, List<Edit> edits, String after) {
    return new Fix(List.of(new Step(before, null, edits, after)));
  }

  /** The text is what counts. Steps that this release would word otherwise are left aside. */
  @JsonCreator
  static Fix saved(
      @JsonProperty(value = "fix", required = true) String text,
      @JsonProperty("steps") @Nullable List<Step> steps) {
    return steps != null && new Fix(steps).toString().equals(text) ? new Fix(steps) : of(text);
  }

  /** With those of the other's steps that this one lacks. */
  public Fix then(Fix other) {
    return new Fix(Stream.concat(steps.stream(), other.steps.stream()).distinct().toList());
  }

  public Fix then(String words) {
    return then(of(words));
  }

  public Fix without(Fix done) {
    return new Fix(steps.stream().filter(step -> !done.steps.contains(step)).toList());
  }

  public boolean isEmpty() {
    return steps.isEmpty();
  }

  public List<Edit> edits() {
    return steps.stream().flatMap(step -> step.edits.stream()).toList();
  }

  public List<String> names() {
    return steps.stream().flatMap(step -> Stream.ofNullable(step.name)).distinct().toList();
  }

  /** The same, with the edits that are for named nodes made for these. */
  public Fix forHosts(String hosts) {
    return new Fix(steps.stream().map(step -> step.forHosts(hosts)).toList());
  }

  /** Its words with a star for each name. Fixes that differ only in those are the same fix. */
  public String inGeneral() {
    return new Fix(steps.stream().map(Step::inGeneral).toList()).toString();
  }

  /** JSON has the steps only where the text alone would lose something. */
  @JsonProperty("steps")
  @Nullable List<Step> savedSteps() {
    return equals(of(toString())) ? null : steps;
  }

  @JsonProperty("fix")
  @Override
  public String toString() {
    return steps.stream().map(Step::toString).collect(Collectors.joining(" "));
  }
}
