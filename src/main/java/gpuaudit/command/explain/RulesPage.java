package gpuaudit.command.explain;

import gpuaudit.model.evidence.Cause;
import gpuaudit.model.finding.Rule;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the entry of a rule or a cause in the text of docs/rules.md. */
public final class RulesPage {
  private static final Pattern LINK = Pattern.compile("\\[([^]]+)]\\(([^)#]*)[^)]*\\)");

  /** A part of the page under one heading. Its blocks are paragraphs, tables and examples. */
  private record Part(String heading, List<String> blocks) {}

  private final List<Part> parts = new ArrayList<>();

  public RulesPage(String markdown) {
    for (String text : markdown.split("\n## ", -1)) {
      List<String> blocks = List.of(text.strip().split("\n\n+", -1));
      parts.add(new Part(blocks.get(0), blocks.subList(1, blocks.size())));
    }
  }

  /** Whether it is worth reading the page for this name. */
  public static boolean covers(String name) {
    return Stream.concat(Stream.of(Rule.values()), Cause.in(List.of(Cause.Group.values())).stream())
        .anyMatch(known -> known.toString().equalsIgnoreCase(name));
  }

  public Optional<Walkthrough> entry(String name) {
    String id = name.toLowerCase(Locale.ROOT);
    return parts.stream()
        .filter(part -> part.heading().equals(id))
        .findFirst()
        .map(RulesPage.this::ofRule)
        .or(() -> ofCause(id));
  }

  private Walkthrough ofRule(Part part) {
    List<Walkthrough.Section> sections = new ArrayList<>(row(parts.get(0), part.heading()));
    sections.add(new Walkthrough.Section("Details", prose(part)));
    Stream.of(Rule.values())
        .filter(rule -> rule.toString().equals(part.heading()))
        .map(rule -> List.of(Words.list(rule.causes())))
        .forEach(causes -> sections.add(new Walkthrough.Section("Causes", causes)));
    return new Walkthrough("The rule " + part.heading(), sections);
  }

  /** A cause has a row in a table, or else is described in the prose of its rule. */
  private Optional<Walkthrough> ofCause(String id) {
    List<Rule> rules =
        Stream.of(Rule.values()).filter(rule -> rule.causes().contains(new Cause(id))).toList();
    List<Walkthrough.Section> own =
        parts.stream()
            .map(part -> row(part, id))
            .filter(row -> !row.isEmpty())
            .findFirst()
            .orElseGet(
                () ->
                    parts.stream()
                        .filter(part -> !rules.isEmpty())
                        .filter(part -> String.join(" ", part.blocks()).contains("`" + id + "`"))
                        .limit(1)
                        .map(part -> new Walkthrough.Section("Details", prose(part)))
                        .toList());
    List<Walkthrough.Section> sections = new ArrayList<>(own);
    if (!rules.isEmpty()) {
      sections.add(
          new Walkthrough.Section(
              "A cause of", rules.stream().map(rule -> rule + ": " + meaning(rule)).toList()));
    }
    return own.isEmpty()
        ? Optional.empty()
        : Optional.of(new Walkthrough("The cause " + id, sections));
  }

  private String meaning(Rule rule) {
    List<Walkthrough.Section> row = row(parts.get(0), rule.toString());
    return row.get(row.size() - 1).lines().get(0);
  }

  /** The cells of the row that has this name in its first column, under their columns' names. */
  private static List<Walkthrough.Section> row(Part part, String id) {
    for (String block : part.blocks()) {
      List<List<String>> table =
          block.lines().filter(line -> line.startsWith("|")).map(RulesPage::cells).toList();
      for (List<String> row : table) {
        if (table.get(0).get(0).matches("Cause|Rule") && row.get(0).contains("`" + id + "`")) {
          List<Walkthrough.Section> sections = new ArrayList<>();
          for (int i = 1; i < row.size(); i++) {
            sections.add(new Walkthrough.Section(table.get(0).get(i), List.of(plain(row.get(i)))));
          }
          return sections;
        }
      }
    }
    return List.of();
  }

  private static List<String> cells(String row) {
    return Stream.of(row.substring(1, row.length() - 1).split("(?<!\\\\)\\|", -1))
        .map(cell -> cell.strip().replace("\\|", "|"))
        .toList();
  }

  private static List<String> prose(Part part) {
    return part.blocks().stream()
        .filter(block -> !block.startsWith("|"))
        .map(block -> plain(block.replaceAll("```\\w*", "").strip().replace('\n', ' ')))
        .toList();
  }

  /** A link becomes its text, and the page that it leads to if that is another. */
  private static String plain(String markdown) {
    return LINK.matcher(markdown)
        .replaceAll(link -> link.group(2).isEmpty() ? "$1" : "$1 (docs/$2)");
  }
}
