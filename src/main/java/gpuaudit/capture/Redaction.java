package gpuaudit.capture;

import gpuaudit.evidence.Basis;
import gpuaudit.evidence.ProcessGroup;
import gpuaudit.findings.Settings;
import gpuaudit.findings.Waiver;
import gpuaudit.host.Aliases;
import gpuaudit.host.bundle.Bundle;
import gpuaudit.host.bundle.RecordingHost;
import java.io.IOException;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A bundle without the site's names. Each excerpt replaces the names that it knows to be names.
 * Then those words are replaced wherever else they stand, such as in the names of cgroups.
 *
 * @param left the names that are also words of the audit's, such as a user called "nvidia"
 */
record Redaction(Bundle bundle, List<String> left) {
  /** {@code wanted} is what the bundle gives as it is, and must give afterwards. */
  static Redaction of(
      RecordingHost host, Bundle.Manifest manifest, List<ProcessGroup> processes, Outline wanted)
      throws IOException {
    Pseudonyms pseudonyms = new Pseudonyms();
    host.bundle(manifest, pseudonyms); // to learn which names the settings must follow

    Bundle named =
        host.bundle(
            new Bundle.Manifest(
                manifest.format(),
                manifest.version(),
                manifest.probe(),
                redacted(manifest.settings(), processes, pseudonyms)),
            pseudonyms);
    Predicate<List<String>> harmless =
        names -> {
          try {
            return Outline.ofReplay(named.edited(pseudonyms.replacing(names))).equals(wanted);
          } catch (IOException unreadable) {
            return false;
          }
        };

    // A file may be found by the name of a host or a cluster, and then its path must change too.
    List<String> needed =
        Stream.of(List.<String>of(), pseudonyms.names(Aliases.Kind.HOST), pseudonyms.names())
            .filter(harmless)
            .findFirst()
            .orElseThrow(
                () ->
                    new IOException(
                        "replacing the names would change the findings; capture without --redact"));
    List<String> replaced =
        withAllThatPass(
            needed,
            pseudonyms.names().stream().filter(name -> !needed.contains(name)).toList(),
            harmless);
    return new Redaction(
        named.edited(pseudonyms.replacing(replaced)),
        pseudonyms.names().stream().filter(name -> !replaced.contains(name)).toList());
  }

  /**
   * Halves the candidates until it has found those that fail. Mostly none does, and one test shows
   * it.
   */
  private static List<String> withAllThatPass(
      List<String> passed, List<String> candidates, Predicate<List<String>> test) {
    List<String> all = Stream.concat(passed.stream(), candidates.stream()).toList();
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

  /** Names that the excerpts have replaced change now. Any other changes as a word, if it can. */
  private static Settings redacted(
      Settings settings, List<ProcessGroup> processes, Pseudonyms pseudonyms) {
    List<String> renamed = pseudonyms.names(Aliases.Kind.USER);
    UnaryOperator<String> user =
        name -> {
          String alias = pseudonyms.of(Aliases.Kind.USER, name);
          return renamed.contains(name) ? alias : name;
        };
    UnaryOperator<String> containers =
        pseudonyms.replacing(pseudonyms.names(Aliases.Kind.CONTAINER));
    UnaryOperator<String> job =
        id ->
            id.substring(0, id.indexOf(':') + 1)
                + containers.apply(id.substring(id.indexOf(':') + 1));
    Settings.Exempt exempt = settings.exempt();
    return new Settings(
        settings.expected(),
        new Settings.Exempt(
            spelledOut(exempt.users(), Basis.EXEMPT_USER, processes, user),
            spelledOut(exempt.groups(), Basis.EXEMPT_GROUP, processes, user),
            spelledOut(exempt.cgroups(), Basis.EXEMPT_CGROUP, processes, UnaryOperator.identity()),
            spelledOut(exempt.units(), Basis.EXEMPT_UNIT, processes, UnaryOperator.identity()),
            spelledOut(exempt.containers(), Basis.EXEMPT_CONTAINER, processes, containers),
            spelledOut(exempt.pods(), Basis.EXEMPT_POD, processes, containers)),
        settings.severities(),
        settings.waivers().stream()
            .map(
                waiver ->
                    new Waiver(
                        waiver.rule(),
                        waiver.cause(),
                        waiver.job() == null ? null : job.apply(waiver.job()),
                        waiver.user() == null ? null : user.apply(waiver.user()),
                        waiver.gpus(),
                        "(redacted)",
                        waiver.expires(),
                        waiver.source()))
            .toList());
  }

  /**
   * A pattern would not fit the new names, and is part of a name itself. So what it fitted takes
   * its place.
   */
  private static List<String> spelledOut(
      List<String> entries,
      Basis basis,
      List<ProcessGroup> processes,
      UnaryOperator<String> alias) {
    List<String> plain = entries.stream().filter(entry -> !entry.contains("*")).toList();
    Stream<String> fitted =
        plain.size() == entries.size()
            ? Stream.of()
            : processes.stream()
                .map(ProcessGroup::classification)
                .filter(its -> its.basis() == basis)
                .flatMap(its -> Stream.ofNullable(its.subject()));
    return Stream.concat(plain.stream(), fitted).distinct().map(alias).toList();
  }
}
