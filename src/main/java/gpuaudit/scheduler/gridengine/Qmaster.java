package gpuaudit.scheduler.gridengine;

import gpuaudit.host.Budget;
import gpuaudit.host.Command;
import gpuaudit.host.Excerpt;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.NodeView;
import gpuaudit.text.Io;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the qmaster can tell. It is asked only for what the node's own files don't show. */
final class Qmaster {
  private static final Pattern PROLOG = Pattern.compile("(?m)^prolog\\s+(.*)$");

  private static final Pattern VERSION = Pattern.compile("\\d+\\.\\d+\\.\\w+");
  private static final Pattern GPU_MAP =
      Pattern.compile("(?im)^(\\S*(?:gpu|cuda|mig)\\S*)\\s+\\S+\\s+RSMAP\\b");

  private static final Pattern COMPLEX_VALUES =
      Pattern.compile("(?m)^complex_values\\s(?:[^\\\\\n]++|\\\\\n?)*+");

  /**
   * A wrapper that fills in devices_allow, and the devices of an id or of Altair's cgroups_params.
   */
  private static final Pattern CONFINES =
      Pattern.compile("(?im)^shepherd_cmd[ \t]+(?!none\\b)\\S|\\bdevices=(?!none\\b|false\\b)\\S");

  private static final Excerpt FIRST_LINE =
      Excerpt.of((text, aliases) -> text.lines().findFirst().orElse(""));
  private static final Excerpt PROLOGS =
      Excerpt.of(
          (text, aliases) ->
              prologs(text).stream()
                  .map(prolog -> "prolog " + GridEngine.usedOfProlog(prolog) + " -\n")
                  .collect(Collectors.joining()));

  private final NodeView view;
  private final List<Path> directories;
  private final Map<String, String> environment = new HashMap<>();
  private final String epoch;

  Qmaster(Daemon daemon, NodeView view) {
    this.view = view;
    directories = daemon.executable().map(Path::getParent).stream().toList();
    Stream.of("SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT")
        .forEach(name -> daemon.variable(name).ifPresent(value -> environment.put(name, value)));
    epoch = GridEngine.NAME + " " + daemon.process().identity();
  }

  private String run(Excerpt used, String name, String... arguments) throws IOException {
    return run(command(name, arguments).keeping(used)).outOrThrow();
  }

  private Command command(String name, String... arguments) throws IOException {
    return Command.of(view.host().require(name, directories), List.of(arguments), environment);
  }

  private Command.Result run(Command command) throws IOException {
    return view.host()
        .run(command, Budget.QUESTION.of(view.deadline()).atMost(Duration.ofSeconds(8)));
  }

  /** "8.1.9". The help text needs no qmaster. */
  Optional<String> version() {
    try {
      Io.Call<String> help = () -> run(FIRST_LINE, "qstat", "-help").lines().findFirst().orElse("");
      Matcher number = VERSION.matcher(remembered("version", false, help));
      return number.find() ? Optional.of(number.group()) : Optional.empty();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /**
   * The resources of type RSMAP that sound like GPUs. Son of Grid Engine, 8.1, has no such type.
   */
  List<String> gpuMaps() throws IOException {
    String version = version().orElse("");
    if (version.startsWith("8.1.") || version.startsWith("6.")) {
      return List.of();
    }
    Io.Call<String> maps =
        () ->
            String.join(" ", firstGroups(GPU_MAP, run(Excerpt.matching(GPU_MAP), "qconf", "-sc")));
    return Words.split(remembered("maps", false, maps), ' ');
  }

  /** The ids that a task holds on this host. {@code run} names this run of the task. */
  List<ResourceId> granted(String task, String run, List<String> maps) throws IOException {
    String number = task.substring(0, task.indexOf('.'));
    boolean fresh = view.doubted().contains(GridEngine.NAMES.job(task));
    String part = task.substring(number.length() + 1);
    Io.Call<String> grants =
        () -> {
          String qstat = run(ResourceMap.EXCERPT, "qstat", "-j", number);
          return ResourceMap.granted(qstat, part, maps, view.host().auditor().hostName()).stream()
              .map(ResourceId::toString)
              .collect(Collectors.joining(" "));
        };
    String answer = remembered("grants " + task + " " + run, fresh, grants);
    return Words.split(answer, ' ').stream().map(ResourceId::parse).toList();
  }

  /** Whether this host's RSMAP lists an id more than once. */
  boolean repeats(ResourceId grant) throws IOException {
    return isSo("repeats " + grant, () -> grant.isRepeatedIn(complexValues()));
  }

  /** Whether the cell is set to give jobs a device policy, through systemd or cgroups. */
  boolean confines() throws IOException {
    Excerpt used = new Excerpt("confinement", Excerpt.matching(CONFINES).keep());
    return isSo(
        "confines",
        () ->
            CONFINES.matcher(complexValues()).find()
                || CONFINES.matcher(run(used, "qconf", "-sconf")).find()
                // This fails for a host that has no configuration of its own.
                || CONFINES.matcher(aboutThisHost(used, "-sconf").out()).find());
  }

  private String complexValues() throws IOException {
    return COMPLEX_VALUES
        .matcher(aboutThisHost(Excerpt.matching(COMPLEX_VALUES), "-se").outOrThrow())
        .results()
        .map(found -> found.group().replace("\\\n", " "))
        .findFirst()
        .orElse("");
  }

  private Command.Result aboutThisHost(Excerpt used, String option) throws IOException {
    return run(
        command("qconf", option, view.host().auditor().hostName())
            .filedAs("qconf " + option + " HOST")
            .keeping(used));
  }

  /** Only a yes is remembered, so that a fix shows at once. */
  private boolean isSo(String what, Io.Call<Boolean> question) throws IOException {
    String key = epoch + " " + what;
    if (view.answers().recall(key).isPresent()) {
      return true;
    }
    boolean yes = question.run();
    if (yes) {
      view.answers().remember(key, "yes");
    }
    return yes;
  }

  /** The prologs of the cluster and of every queue, for when no job's spool names one. */
  List<String> prologs() throws IOException {
    StringBuilder settings = new StringBuilder(run(PROLOGS, "qconf", "-sconf"));
    List<String> queues = run(Excerpt.WHOLE, "qconf", "-sql").lines().toList();
    settings.append(run(PROLOGS, "qconf", "-sq", String.join(",", queues)));
    return prologs(settings.toString());
  }

  private static List<String> prologs(String settings) {
    return firstGroups(PROLOG, settings.replace("\\\n", ""));
  }

  private static List<String> firstGroups(Pattern pattern, String text) {
    return pattern.matcher(text).results().map(found -> found.group(1)).toList();
  }

  private String remembered(String what, boolean fresh, Io.Call<String> question)
      throws IOException {
    String key = epoch + " " + what;
    Optional<String> known = fresh ? Optional.empty() : view.answers().recall(key);
    if (known.isPresent()) {
      return known.get();
    }
    String answer = question.run();
    view.answers().remember(key, answer);
    return answer;
  }
}
