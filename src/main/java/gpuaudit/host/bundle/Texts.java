package gpuaudit.host.bundle;

import gpuaudit.host.Auditor;
import gpuaudit.model.finding.Waiver;
import gpuaudit.model.settings.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Every text of a bundle, by who chose its words. What is not known to be another's is the site's.
 *
 * @param standard the kernel's, a driver's and our own
 * @param files what files hold and commands print, where keys are their format's
 * @param names paths, processes, accounts, settings and all else
 */
public record Texts(List<String> standard, List<String> files, List<String> names) {
  private static final Set<Topic<?>> OF_THE_MACHINE =
      Set.of(
          Topic.CLOCK,
          Topic.MACHINE,
          Topic.PROCESSES,
          Topic.STAT,
          Topic.LSTAT,
          Topic.PROGRAM,
          Topic.PROBE,
          Topic.OPEN_NODES);

  private static final Pattern KERNELS_FILE =
      Pattern.compile(
          "/sys/(?:bus|class|devices|module)\\b|/proc/(?:driver|devices|\\d+/fdinfo)\\b");
  private static final Pattern PATH = Pattern.compile("/\\S+");

  static Texts of(Settings settings, List<Transcript> passes) {
    Texts texts = new Texts(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
    texts.names.addAll(BundleJson.strings(settings));
    for (Waiver waiver : settings.waivers()) {
      texts.standard.add(waiver.rule() + " " + waiver.cause());
    }
    texts.standard.add(settings.severities().toString());
    passes.forEach(pass -> pass.answers().forEach(texts::add));
    return texts;
  }

  private void add(Question<?> question, Transcript.Recorded answer) {
    Topic<?> topic = question.topic();
    boolean kernels = KERNELS_FILE.matcher(question.subject()).lookingAt();
    (kernels ? standard : names).add(question.subject());
    if (answer.value() instanceof Auditor auditor) {
      standard.addAll(List.of(auditor.kernel(), auditor.nonce()));
    }
    boolean printed = topic.equals(Topic.READ) || topic.equals(Topic.RUN);
    (kernels || OF_THE_MACHINE.contains(topic) ? standard : printed ? files : names)
        .addAll(BundleJson.strings(answer.value()));
    // An error is in our words or the C library's, but for its paths.
    Stream.ofNullable(answer.failure())
        .flatMap(failure -> PATH.matcher(failure).results())
        .map(MatchResult::group)
        .forEach(names::add);
  }
}
