package gpuaudit.scheduler.slurm.conf;

import gpuaudit.host.Aliases;
import gpuaudit.host.AnswerCache;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.node.process.Daemon;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Where this node's Slurm keeps its things, learned from the running daemons.
 *
 * @param nodeName what slurmd was told to call the node, if anything
 * @param dynamic the settings of a dynamic node, from slurmd's command line
 * @param directories where the client commands are likeliest to be
 */
public record Install(
    Host host,
    Path conf,
    @Nullable String nodeName,
    Registration registration,
    List<ConfSetting> dynamic,
    List<Path> directories) {
  /** How slurmd comes by its node. */
  public enum Registration {
    /** From a line in slurm.conf. */
    STATIC,
    /** With -Z it describes the node itself. */
    DYNAMIC,
    /** With -F the controller gives it one of the FUTURE nodes. */
    FUTURE
  }

  public static final String CONF_OPTION = "the --conf option of slurmd";

  private static final Path CONFIGLESS = Path.of("/run/slurm/conf/slurm.conf");

  /** Where that is a link to, by default. slurmd goes on if it can't make the link. */
  private static final Path FETCHED = Path.of("/var/spool/slurmd/conf-cache/slurm.conf");

  private static final List<String> USUAL =
      List.of("/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc", "/opt/slurm/etc");

  private static final Pattern SHOWN_CONF = Pattern.compile("(?m)^SLURM_CONF += (/\\S+)");

  /** {@code daemon} is slurmd or, while that is down, a slurmstepd. */
  public static Install of(Host host, Optional<Daemon> daemon) {
    return of(host, daemon, new AnswerCache(host.now()));
  }

  /** The same, where {@code answers} may spare the controller a question. */
  public static Install of(Host host, Optional<Daemon> daemon, AnswerCache answers) {
    List<String> arguments =
        daemon.map(it -> it.arguments("options", Install::usedOptions)).orElse(List.of());
    Optional<Path> prefix =
        daemon.flatMap(Daemon::executable).map(Path::getParent).map(Path::getParent);

    List<Path> candidates = new ArrayList<>();
    if (option(arguments, "--conf-server").isPresent()) {
      candidates.add(CONFIGLESS);
      candidates.add(FETCHED);
    }
    // A daemon has changed directory since it started, so a relative name says nothing.
    option(arguments, "-f")
        .or(() -> daemon.flatMap(it -> it.variable("SLURM_CONF")))
        .map(Path::of)
        .filter(Path::isAbsolute)
        .ifPresent(candidates::add);
    host.variable("SLURM_CONF")
        .map(name -> Path.of(name).toAbsolutePath())
        .filter(any -> daemon.isEmpty())
        .ifPresent(candidates::add);
    prefix.ifPresent(dir -> candidates.add(dir.resolve("etc/slurm.conf")));
    USUAL.forEach(dir -> candidates.add(Path.of(dir, "slurm.conf")));
    candidates.add(CONFIGLESS);
    candidates.add(FETCHED);

    List<Path> directories = prefix.map(dir -> List.of(dir.resolve("bin"))).orElse(List.of());
    return new Install(
        host,
        candidates.stream()
            .filter(host::exists)
            .findFirst()
            .or(() -> daemon.flatMap(it -> Host.ifKnown(() -> elsewhere(it, directories, answers))))
            .orElse(Path.of(USUAL.get(0), "slurm.conf")),
        option(arguments, "-N").orElse(null),
        registration(arguments),
        option(arguments, "--conf")
            .flatMap(text -> ConfText.pairs(text, CONF_OPTION, 0))
            .orElse(List.of()),
        directories);
  }

  /** A Slurm that was built with its own --sysconfdir has the file where only its commands know. */
  private static Optional<Path> elsewhere(
      Daemon daemon, List<Path> directories, AnswerCache answers) {
    Host host = daemon.host();
    String key = String.join(" ", SlurmNames.ID, daemon.process().identity(), "conf");
    Optional<String> name = host.variable("SLURM_CONF").or(() -> answers.recall(key));
    if (name.isEmpty()) {
      name = host.find("scontrol", directories).flatMap(scontrol -> confShownBy(scontrol, host));
      name.ifPresent(found -> answers.remember(key, found));
    }
    return name.map(file -> Path.of(file).toAbsolutePath()).filter(host::exists);
  }

  private static Optional<String> confShownBy(Path scontrol, Host host) {
    try {
      Command show =
          Command.of(scontrol, List.of("show", "config"), Map.of())
              .keeping(Excerpt.matching(SHOWN_CONF));
      return SHOWN_CONF
          .matcher(host.run(show, Deadline.in(Duration.ofSeconds(2))).out())
          .results()
          .map(line -> line.group(1))
          .findFirst();
    } catch (IOException e) {
      return Optional.empty(); // the scan then says that it found no slurm.conf
    }
  }

  private static Registration registration(List<String> arguments) {
    return arguments.stream().anyMatch(argument -> argument.matches("-[bcDMsv]*Z.*"))
        ? Registration.DYNAMIC
        : arguments.stream().anyMatch(argument -> argument.matches("-[bcDMsv]*F.*"))
            ? Registration.FUTURE
            : Registration.STATIC;
  }

  private static List<String> usedOptions(List<String> arguments, Aliases aliases) {
    List<String> used = new ArrayList<>(List.of("slurmd"));
    option(arguments, "--conf-server").ifPresent(server -> used.add("--conf-server=-"));
    switch (registration(arguments)) {
      case DYNAMIC -> used.add("-Z");
      case FUTURE -> used.add("-F");
      case STATIC -> {}
    }
    option(arguments, "-f").ifPresent(file -> used.add("-f" + file));
    option(arguments, "-N").ifPresent(name -> used.add("-N" + aliases.of(Aliases.Kind.HOST, name)));
    option(arguments, "--conf")
        .flatMap(text -> ConfText.pairs(text, "", 0))
        .ifPresent(settings -> used.add("--conf=" + ConfExcerpt.ofPairs(settings, aliases)));
    return used;
  }

  /** An option's value, in any form that getopt takes: "-f x", "-fx", "-Df x", "--conf=x". */
  static Optional<String> option(List<String> arguments, String name) {
    Pattern form =
        Pattern.compile(
            name.startsWith("--") ? name + "(?:=(.*))?" : "-[bcDMsvZ]*" + name.charAt(1) + "(.+)?",
            Pattern.DOTALL);
    for (int i = 1; i < arguments.size(); i++) {
      Matcher found = form.matcher(arguments.get(i));
      if (found.matches()) {
        return Optional.ofNullable(
            found.group(1) != null
                ? found.group(1)
                : i + 1 < arguments.size() ? arguments.get(i + 1) : null);
      }
    }
    return Optional.empty();
  }

  /** Whether slurmd has the file from the controller. */
  public static boolean isFetched(Path file) {
    return file.resolveSibling("slurm.conf").equals(CONFIGLESS)
        || file.toString().contains("/conf-cache/");
  }

  public Path client(String command) throws IOException {
    return host.find(command, directories)
        .orElseThrow(
            () ->
                new IOException(
                    command + " is not installed beside slurmd or on the system's path"));
  }

  /** A client command. None of the caller's variables reach it, since they alter its output. */
  public Command command(String name, Map<String, String> more, String... arguments)
      throws IOException {
    Map<String, String> environment = new HashMap<>(more);
    if (host.exists(conf)) {
      environment.put("SLURM_CONF", conf.toString());
    }
    return Command.of(client(name), List.of(arguments), environment);
  }

  public Command command(String name, String... arguments) throws IOException {
    return command(name, Map.of(), arguments);
  }

  /** What a command prints, if it succeeds. */
  public String output(Command command, Deadline deadline) throws IOException {
    return host.run(command, deadline).outOrThrow();
  }
}
