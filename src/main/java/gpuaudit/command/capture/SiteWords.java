package gpuaudit.command.capture;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpuaudit.host.bundle.Texts;
import java.net.URLDecoder;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The words of a bundle that are not known to be the same on every site. Each is taken for a name.
 * Going by words, and not by whole names, keeps a unit, its cgroup and a pattern for it in step,
 * however each escapes the name.
 */
final class SiteWords {
  /** What looks like words, and is an escape, an id, a size or a name that is replaced already. */
  private static final String NO_WORD =
      String.join(
          "|",
          "\\\\(?:x[0-7]\\p{XDigit}|u00[01]\\p{XDigit}|[\\\\n"
              + "rt])|%(?:25(?=\\p{XDigit}{2}))?+[0-7]\\p{XDigit}",
          "(?:pod)?\\p{XDigit}{8}(?:[-_]\\p{XDigit}{4}){3}[-_]\\p{XDigit}{12}",
          "(?<=GPU[-_]|MIG[-_])\\p{XDigit}{8}",
          "(?:pod|0x|T)?(?=[a-f]*\\d)[\\da-f]{12,}(?:T\\d*)?(?![\\p{L}\\d])",
          "\\p{XDigit}{4,8}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.\\d",
          "s[\\dA-Z]{11,13}(?![\\p{L}\\d])", // Slurm's SLUID
          "\"AllocResp\":\"[^\"]*", // a device plugin's answer, in Base64
          "\\d*some(?:host|user|job|container)[a-z\\d]*",
          "\\d+(?:(?i:[kmgt]i?b?|c)|T\\d+|Z)?(?![\\p{L}\\d])");

  /** Beyond ASCII, a cgroup's path and a unit's name have escapes in place of letters. */
  private static final Pattern WORD =
      Pattern.compile(
          NO_WORD + "|(?<word>(?:[\\p{L}\\p{M}\\d]|(?:%(?:25)?|\\\\x)[89a-fA-F]\\p{XDigit})++)");

  /** Of a setting, a JSON object or an XML element. An excerpt keeps only those that we read. */
  private static final Pattern KEY =
      Pattern.compile("(?<![^\\s\\x00\"#])[A-Za-z-][\\w./-]*+(?= ?=|\":)|</?\\w+");

  private final Set<String> plain = new HashSet<>();
  private final Map<String, String> aliases = new HashMap<>();
  private final List<String> all;

  /** The words of {@code plainTexts} stay too. */
  SiteWords(Texts texts, Collection<String> plainTexts) {
    Stream<String> keys =
        texts.files().stream().flatMap(text -> KEY.matcher(text).results()).map(MatchResult::group);
    Stream.of(plainTexts.stream(), texts.standard().stream(), keys)
        .flatMap(some -> some)
        .distinct()
        .flatMap(SiteWords::in)
        .forEach(plain::add);
    // In the order of the bundle, since that of the alphabet would tell something of each word.
    all =
        Stream.concat(texts.names().stream(), texts.files().stream())
            .distinct()
            .flatMap(SiteWords::in)
            .distinct()
            .filter(word -> !isPlain(word))
            .toList();
    all.forEach(word -> aliases.put(word, "somename" + (aliases.size() + 1)));
  }

  /** A plain word stays plain with a number after it, as in nvidia0. */
  private boolean isPlain(String word) {
    return word.length() == 1
        || plain.contains(word)
        || plain.contains(word.replaceFirst("(?<=\\D\\D)\\d+$", ""))
        || word.matches("[uj]\\d{1,6}|[a-z]\\d");
  }

  List<String> all() {
    return all;
  }

  /** The words of a text, each in the one spelling that stands for all of its own. */
  static Stream<String> in(String text) {
    return WORD.matcher(text)
        .results()
        .filter(found -> found.group(1) != null)
        .map(found -> spelling(found.group(1)));
  }

  private static String spelling(String word) {
    return URLDecoder.decode(word.replace("%25", "%").replace("\\x", "%"), UTF_8)
        .toLowerCase(Locale.ROOT);
  }

  /** Replaces these words wherever they stand. */
  UnaryOperator<String> replacing(Collection<String> words) {
    Map<String, String> chosen = new HashMap<>(aliases);
    chosen.keySet().retainAll(new HashSet<>(words));
    return text ->
        WORD.matcher(text)
            .replaceAll(
                found ->
                    Matcher.quoteReplacement(
                        found.group(1) == null
                            ? found.group()
                            : chosen.getOrDefault(spelling(found.group(1)), found.group())));
  }
}
