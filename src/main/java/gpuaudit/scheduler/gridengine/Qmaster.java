package gpuaudit.scheduler.gridengine;

import gpuaudit.host.Proc;
import gpuaudit.host.Self;
import gpuaudit.host.Subprocess;
import gpuaudit.model.Words;
import gpuaudit.scheduler.Scene;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the qmaster can tell. It is asked only for what the node's own files don't show. */
final class Qmaster {
  private static final Pattern PROLOG = Pattern.compile("(?m)^prolog\\s+(.*)$");

  private final Scene scene;
  private final List<Path> directories;
  private final Map<String, String> environment = new HashMap<>();
  private final String epoch;

  Qmaster(Proc daemon, Scene scene) {
    this.scene = scene;
    directories = daemon.executable().map(Path::getParent).stream().toList();
    Stream.of("SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT")
        .forEach(name -> daemon.environment(name).ifPresent(value -> environment.put(name, value)));
    epoch = GridEngine.NAME + " " + daemon.identity();
  }

  private String run(String command, String... arguments) throws IOException {
    return Subprocess.run(
            Subprocess.require(command, directories),
            List.of(arguments),
            environment,
            "",
            scene.deadline().share(0.6).atMost(Duration.ofSeconds(8)))
        .outOrThrow();
  }

  /** "8.1.9". The help text needs no qmaster. */
  Optional<String> version() {
    try {
      return Pattern.compile("\\d+\\.\\d+\\.\\w+")
          .matcher(
              remembered(
                  "version", false, () -> run("qstat", "-help").lines().findFirst().orElse("")))
          .results()
          .map(MatchResult::group)
          .findFirst();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /**
   * The resources of type RSMAP that sound like GPUs. Son of Grid Engine, 8.1, has no such type.
   */
  List<String> gpuMaps() throws IOException {
    if (version()
        .filter(number -> number.startsWith("8.1.") || number.startsWith("6."))
        .isPresent()) {
      return List.of();
    }
    return Words.split(
        remembered(
            "maps",
            false,
            () ->
                Pattern.compile("(?im)^(\\S*(?:gpu|cuda|mig)\\S*)\\s+\\S+\\s+RSMAP\\b")
                    .matcher(run("qconf", "-sc"))
                    .results()
                    .map(found -> found.group(1))
                    .collect(Collectors.joining(" "))),
        ' ');
  }

  /** The labels that a task holds on this host. {@code run} names this run of the task. */
  List<String> granted(String task, String run, List<String> maps) throws IOException {
    String number = task.substring(0, task.indexOf('.'));
    boolean fresh = scene.doubted().contains(GridEngine.NAME + ":" + task);
    return Words.split(
        remembered(
            task + " " + run,
            fresh,
            () ->
                String.join(
                    " ",
                    granted(
                        run("qstat", "-j", number),
                        task.substring(number.length() + 1),
                        maps,
                        Self.shortHostName()))),
        ' ');
  }

  /** The text has the job's own variables in it, so a line that appears twice is not believed. */
  static List<String> granted(String qstat, String task, List<String> maps, String host)
      throws IOException {
    List<MatchResult> lines =
        Pattern.compile("(?m)^resource[_ ]map\\s+" + task + ":\\s*(.*)$")
            .matcher(qstat)
            .results()
            .toList();
    if (lines.size() != 1) {
      throw new IOException(
          "qstat shows " + Words.count(lines.size(), "resource_map line") + " for it");
    }
    return Pattern.compile("([^\\s,=]+)=([^\\s,=]+)=\\(([^)]*)\\)")
        .matcher(lines.get(0).group(1))
        .results()
        .filter(
            entry ->
                maps.contains(entry.group(1))
                    && entry.group(2).replaceFirst("\\..*", "").equals(host))
        .flatMap(entry -> Words.split(entry.group(3), ' ').stream())
        .toList();
  }

  /** The prologs of the cluster and of every queue, for when no job's spool names one. */
  List<String> prologs() throws IOException {
    StringBuilder settings = new StringBuilder(run("qconf", "-sconf"));
    List<String> queues = run("qconf", "-sql").lines().toList();
    settings.append(run("qconf", "-sq", String.join(",", queues)));
    return PROLOG
        .matcher(settings.toString().replace("\\\n", ""))
        .results()
        .map(found -> found.group(1))
        .toList();
  }

  private interface Question {
    String ask() throws IOException;
  }

  private String remembered(String what, boolean fresh, Question question) throws IOException {
    String key = epoch + " " + what;
    Optional<String> known = fresh ? Optional.empty() : scene.answers().recall(key);
    String answer = known.isPresent() ? known.get() : question.ask();
    scene.answers().remember(key, answer);
    return answer;
  }
}
