package gpuaudit.scheduler.slurm.conf;

import gpuaudit.host.Aliases;
import gpuaudit.host.Auditor;
import gpuaudit.host.Budget;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Finds which node this host is, as slurmd does. The slower ways are tried only if need be. */
public final class NodeName {
  /** slurmstepd listens on NODE_JOB.STEP, in slurmd's spool. */
  private static final Pattern SOCKET = Pattern.compile("(.+)_(\\d+)\\.\\d+(?:\\.\\d+)?");

  private NodeName() {}

  /** {@code jobs} are the ids of those that run here. The line is empty if no node was found. */
  public static NodeConfig find(Install install, Set<String> jobs, Deadline deadline) {
    NodeConfig config = byHostName(install);
    if (install.nodeName() != null
        || (install.registration() == Install.Registration.STATIC && !config.line().isEmpty())) {
      return config;
    }
    return fromSpool(install.host(), config, jobs)
        .map(name -> config.called(name, install))
        .or(
            () ->
                switch (install.registration()) {
                  case DYNAMIC -> Optional.of(config);
                  case FUTURE ->
                      fromController(install, deadline).map(name -> config.called(name, install));
                  case STATIC ->
                      config
                          .onHost(aliases(install.host(), deadline))
                          .or(() -> config.onHost(List.of("localhost")));
                })
        .orElse(config);
  }

  /** A dynamic node takes the host's name whole. */
  public static NodeConfig byHostName(Install install) {
    Auditor auditor = install.host().auditor();
    return NodeConfig.read(
        install,
        install.registration() == Install.Registration.DYNAMIC
            ? List.of(auditor.hostName())
            : List.of(auditor.shortHostName(), auditor.hostName()));
  }

  /** The name that slurmd really goes by, even if the host has been renamed since. */
  private static Optional<String> fromSpool(Host host, NodeConfig config, Set<String> jobs) {
    String spool =
        config
            .slurm()
            .global("slurmdspooldir")
            .map(ConfSetting::value)
            .orElse("/var/spool/slurmd")
            .replace("%h", host.auditor().shortHostName());
    try {
      return (jobs.isEmpty() ? List.<Path>of() : host.list(Path.of(spool)))
          .stream()
              .map(entry -> SOCKET.matcher(String.valueOf(entry.getFileName())))
              .filter(socket -> socket.matches() && jobs.contains(socket.group(2)))
              .map(socket -> socket.group(1))
              .findFirst();
    } catch (IOException | InvalidPathException e) {
      return Optional.empty();
    }
  }

  /** What the resolver also calls this host. */
  private static List<String> aliases(Host host, Deadline deadline) {
    try {
      List<String> arguments = List.of("hosts", host.auditor().hostName());
      Command getent =
          Command.of(host.require("getent", List.of()), arguments, Map.of())
              .filedAs("getent hosts")
              .keeping(hostNames(row -> true));
      return List.of(host.run(getent, Budget.QUESTION.of(deadline)).out().strip().split("\\s+"));
    } catch (IOException e) {
      return List.of();
    }
  }

  /** Only the controller knows which FUTURE node it has given to an idle host. */
  private static Optional<String> fromController(Install install, Deadline deadline) {
    Auditor auditor = install.host().auditor();
    Predicate<String> isOurs =
        row ->
            row.endsWith(" " + auditor.shortHostName()) || row.endsWith(" " + auditor.hostName());
    try {
      Command sinfo = install.command("sinfo", "--noheader", "--all", "--Node", "--format=%N %n");
      return install
          .output(sinfo.keeping(hostNames(isOurs)), Budget.QUESTION.of(deadline))
          .lines()
          .filter(isOurs)
          .map(row -> row.substring(0, row.indexOf(' ')))
          .findFirst();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** Of rows in which every word names a host. */
  private static Excerpt hostNames(Predicate<String> wanted) {
    return Excerpt.of(
        (text, aliases) ->
            text.lines()
                .filter(wanted)
                .map(
                    row ->
                        Words.split(row, ' ').stream()
                            .map(word -> aliases.of(Aliases.Kind.HOST, word))
                            .collect(Collectors.joining(" ", "", "\n")))
                .collect(Collectors.joining()));
  }
}
