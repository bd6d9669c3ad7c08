package gpuaudit.command.capture;

import gpuaudit.host.Aliases;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.text.HostNames;
import gpuaudit.text.Words;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Gives each name another, always the same one, and remembers which it has seen. */
final class Pseudonyms implements Aliases {
  /** Words that mean something where a host's name could stand. */
  private static final Set<String> KEYWORDS = Set.of("all", "default", "localhost");

  private static final Pattern LETTERS = Pattern.compile("\\p{L}+");

  /** A part of an IPv4 address, which may have ranges in it. */
  private static final String NUMBER = "(?:\\d|\\[[-\\d,]+\\])++";

  private static final Pattern ADDRESS =
      Pattern.compile(
          NUMBER + "(?:\\." + NUMBER + "){3}|\\p{XDigit}*+(?::[\\p{XDigit}\\[\\]-]*+){2,}");

  /** An escaped character, as in a cgroup's path or a unit's name, ends a word too. */
  private static final String WORD_START =
      "(?:(?<![\\p{L}\\d])|(?<=%\\p{XDigit}{2})|(?<=\\\\x\\p{XDigit}{2}))";

  /** The kernel cuts the name of a process to this. */
  private static final int PROCESS_NAME = 15;

  private final Map<String, String> words = new LinkedHashMap<>();
  private final Map<String, String> hostLetters = new HashMap<>();
  private final Map<Kind, Set<String>> seen = new EnumMap<>(Kind.class);

  @Override
  public String of(Kind kind, String name) {
    if (name.isEmpty() || (kind == Kind.USER && (name.equals("root") || Words.isNumber(name)))) {
      return name;
    }
    if (kind == Kind.HOST) {
      return host(name);
    }
    seen(kind).add(name);
    return words.computeIfAbsent(name, unseen -> "some" + Words.kebab(kind) + seen(kind).size());
  }

  private Set<String> seen(Kind kind) {
    return seen.computeIfAbsent(kind, none -> new HashSet<>());
  }

  /** Only the letters change, so that gpu[01-04] still holds gpu02. */
  private String host(String name) {
    String alias =
        LETTERS
            .matcher(ADDRESS.matcher(name).replaceAll("address"))
            .replaceAll(
                letters -> {
                  String word = letters.group().toLowerCase(Locale.ROOT);
                  return KEYWORDS.contains(word)
                      ? letters.group()
                      : hostLetters.computeIfAbsent(
                          word, unseen -> "somehost" + ordinal(hostLetters.size()));
                });
    if (!alias.equals(name) && name.matches("[\\w.-]+")) {
      addHost(name, alias);
      addHost(HostNames.withoutDomain(name), HostNames.withoutDomain(alias));
    }
    return alias;
  }

  private void addHost(String name, String alias) {
    seen(Kind.HOST).add(name);
    words.putIfAbsent(name, alias);
  }

  /** In letters, since a digit would run into the host's own number. */
  private static String ordinal(int number) {
    return (number < 26 ? "" : ordinal(number / 26 - 1)) + (char) ('a' + number % 26);
  }

  /** The names that may also stand in paths and messages. A bare number there is some id. */
  List<String> names() {
    return words.keySet().stream().filter(name -> LETTERS.matcher(name).find()).toList();
  }

  List<String> names(Kind kind) {
    return names().stream().filter(seen(kind)::contains).toList();
  }

  /** Replaces these names wherever they stand as whole words. */
  UnaryOperator<String> replacing(Collection<String> names) {
    Map<String, String> forms = new HashMap<>();
    for (String name : names) {
      String alias = Objects.requireNonNull(words.get(name));
      forms.put(name, alias);
      forms.putIfAbsent(name.substring(0, Math.min(name.length(), PROCESS_NAME)), alias);
      forms.putIfAbsent(name.replace("-", "\\x2d"), alias); // as systemd writes it in a unit's name
      forms.putIfAbsent(RawPath.encode(name), alias);
      if (seen(Kind.HOST).contains(name)) {
        forms.putIfAbsent(
            name.toLowerCase(Locale.ROOT), alias); // as Slurm fills in an Include's %c
      }
    }
    if (forms.isEmpty()) {
      return UnaryOperator.identity();
    }
    Pattern any =
        Pattern.compile(
            forms.keySet().stream()
                .sorted(Comparator.comparing(String::length).reversed())
                .map(Pattern::quote)
                .collect(Collectors.joining("|", WORD_START + "(?:", ")(?![\\p{L}\\d])")));
    return text ->
        any.matcher(text)
            .replaceAll(found -> Matcher.quoteReplacement(forms.getOrDefault(found.group(), "")));
  }
}
