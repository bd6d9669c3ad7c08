package gpuaudit.command.capture;

import gpuaudit.host.Aliases;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.host.bundle.RecordingHost;
import gpuaudit.model.report.Report;
import gpuaudit.text.Lists;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A bundle without the site's names. Each excerpt replaces the names that it knows to be names, and
 * those are replaced wherever else they stand, such as in the names of cgroups. Then every other
 * word goes too, unless it is the same on all sites or a replay shows that the audit reads it.
 *
 * @param left the names that are also words of the audit's, such as a user called "nvidia"
 */
record Redaction(Bundle bundle, List<String> left) {
  /** {@code wanted} is what the bundle gives as it is, and must give afterwards. */
  static Redaction of(RecordingHost host, Bundle.Manifest manifest, Report report, Outline wanted)
      throws IOException {
    Redaction known = ofKnownNames(host, manifest, report, wanted);
    List<String> kept = new ArrayList<>(known.left());
    report.evidence().inventory().nodes().forEach(node -> kept.add(node.path()));
    Redaction rest = ofOtherWords(known.bundle(), kept, wanted);
    return new Redaction(rest.bundle(), Lists.concat(known.left(), rest.left()));
  }

  private static Redaction ofKnownNames(
      RecordingHost host, Bundle.Manifest manifest, Report report, Outline wanted)
      throws IOException {
    Pseudonyms pseudonyms = new Pseudonyms();
    host.bundle(manifest, pseudonyms); // to learn which names the settings must follow

    Bundle named =
        host.bundle(
            new Bundle.Manifest(
                manifest.format(),
                manifest.version(),
                manifest.probe(),
                RedactedSettings.of(manifest.settings(), report, pseudonyms)),
            pseudonyms);
    Predicate<List<String>> harmless = harmless(named, pseudonyms::replacing, wanted);

    // A file may be found by the name of a host or a cluster, and then its path must change too.
    List<String> needed =
        Stream.of(List.<String>of(), pseudonyms.names(Aliases.Kind.HOST), pseudonyms.names())
            .filter(harmless)
            .findFirst()
            .orElseThrow(
                () ->
                    new IOException(
                        "replacing the names would change the findings; capture without --redact"));
    List<String> replaced = withAllThatPass(needed, without(pseudonyms.names(), needed), harmless);
    return new Redaction(
        named.edited(pseudonyms.replacing(replaced)), without(pseudonyms.names(), replaced));
  }

  /** The words of the texts in {@code kept} stay. */
  static Redaction ofOtherWords(Bundle bundle, List<String> kept, Outline wanted)
      throws IOException {
    SiteWords words = new SiteWords(bundle.texts(), Lists.concat(Vocabulary.texts(), kept));
    // A replay that asks for a word which is nowhere in its bundle has that word from our own code.
    List<String> candidates = words.all();
    for (int before = -1; before != candidates.size(); ) {
      before = candidates.size();
      Bundle trial = bundle.edited(words.replacing(candidates));
      Capture.rehearse(trial);
      candidates = without(candidates, trial.unanswered().stream().flatMap(SiteWords::in).toList());
    }
    List<String> replaced =
        withAllThatPass(List.of(), candidates, harmless(bundle, words::replacing, wanted));
    return new Redaction(bundle.edited(words.replacing(replaced)), without(candidates, replaced));
  }

  /** Whether the bundle gives the same with some names replaced. */
  private static Predicate<List<String>> harmless(
      Bundle bundle, Function<List<String>, UnaryOperator<String>> replacing, Outline wanted) {
    return names -> {
      try {
        return Outline.ofReplay(bundle.edited(replacing.apply(names))).equals(wanted);
      } catch (IOException unreadable) {
        return false;
      }
    };
  }

  /**
   * Halves the candidates until it has found those that fail. Mostly none does, and one test shows
   * it.
   */
  private static List<String> withAllThatPass(
      List<String> passed, List<String> candidates, Predicate<List<String>> test) {
    List<String> all = Lists.concat(passed, candidates);
    if (candidates.isEmpty() || test.test(all)) {
      return all;
    }
    int half = candidates.size() / 2;
    return half == 0
        ? passed
        : withAllThatPass(
            withAllThatPass(passed, candidates.subList(0, half), test),
            candidates.subList(half, candidates.size()),
            test);
  }

  private static List<String> without(List<String> all, List<String> some) {
    Set<String> out = new HashSet<>(some);
    return all.stream().filter(name -> !out.contains(name)).toList();
  }
}
