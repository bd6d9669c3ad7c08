package gpuaudit.command.accept;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.snapshot.Account;
import gpuaudit.node.process.Daemon;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The node's ssh server, as it would treat one user.
 *
 * @param settings what `sshd -T` prints, by key; none if it would not say
 */
record Sshd(Host host, Account user, Map<String, List<String>> settings) {
  private static final Pattern OPTION = Pattern.compile(" (-[fpo]) ?(\\S+)");

  /** Nothing if none runs, and none waits behind a socket. */
  static Optional<Sshd> find(Host host, Account user, Deadline deadline) throws IOException {
    Optional<Daemon> daemon = Daemon.oldest(host, host.allProcesses(deadline), "sshd");
    Optional<Path> program =
        daemon.flatMap(Daemon::executable).or(() -> host.find("sshd", List.of()));
    Map<String, List<String>> settings = new HashMap<>();
    if (program.isPresent()) {
      List<String> arguments =
          new ArrayList<>(
              List.of("-T", "-C", "user=" + user.name() + ",host=localhost,addr=127.0.0.1"));
      // sshd rewrites its arguments as one line.
      List<String> own =
          daemon.map(it -> it.arguments("options", (all, aliases) -> List.of())).orElse(List.of());
      OPTION
          .matcher(String.join(" ", own))
          .results()
          .forEach(option -> arguments.addAll(List.of(option.group(1), option.group(2))));
      host.run(Command.of(program.get(), arguments, Map.of()), deadline)
          .out()
          .lines()
          .map(line -> line.split(" ", 2))
          .filter(pair -> pair.length == 2)
          .forEach(
              pair -> settings.computeIfAbsent(pair[0], first -> new ArrayList<>()).add(pair[1]));
    }
    return Optional.of(new Sshd(host, user, settings))
        .filter(sshd -> daemon.isPresent() || sshd.isListening());
  }

  private List<String> all(String key) {
    return settings.getOrDefault(key, List.of());
  }

  private String listenAddress() {
    return all("listenaddress").stream().findFirst().orElse("0.0.0.0:22");
  }

  /** Loopback, unless it listens only on one of the node's other addresses. */
  private String address() {
    String first = listenAddress().replaceAll(":\\d+$|[\\[\\]]", "");
    return first.equals("0.0.0.0") || first.equals("::") ? "localhost" : first;
  }

  private int port() {
    return Integer.parseInt(listenAddress().replaceFirst(".*:", "").replaceFirst(" .*", ""));
  }

  private boolean isListening() {
    Pattern listening = Pattern.compile(":%04X 0+:0000 0A ".formatted(port()));
    return Stream.of("tcp", "tcp6")
        .flatMap(table -> host.ifReadable(Path.of("/proc/net", table), Excerpt.WHOLE).stream())
        .anyMatch(listening.asPredicate());
  }

  boolean isKnown() {
    return !settings.isEmpty();
  }

  boolean usesPam() {
    return all("usepam").contains("yes");
  }

  /** Whether its own lists keep the user out, from wherever the login comes. */
  boolean bars(List<String> groups) {
    List<String> allowed =
        all("allowusers").stream().map(entry -> entry.replaceFirst("@.*", "")).toList();
    return matches(all("denyusers"), user.name())
        || (!allowed.isEmpty() && !matches(allowed, user.name()))
        || groups.stream().anyMatch(group -> matches(all("denygroups"), group))
        || (!all("allowgroups").isEmpty()
            && groups.stream().noneMatch(group -> matches(all("allowgroups"), group)));
  }

  /** In sshd's patterns * stands for any text and ? for one character. Nothing else is special. */
  private static boolean matches(List<String> patterns, String name) {
    return patterns.stream()
        .map(pattern -> Pattern.quote(pattern).replace("*", "\\E.*\\Q").replace("?", "\\E.\\Q"))
        .anyMatch(name::matches);
  }

  /** Runs a script as the user would. ssh asks for nothing, and writes none of the user's files. */
  Command.Result login(String script, Deadline deadline) throws IOException {
    List<String> arguments =
        new ArrayList<>(List.of("-T", "-a", "-x", "-p", String.valueOf(port())));
    Stream.of(
            "BatchMode=yes",
            "ConnectTimeout=10",
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
            "UpdateHostKeys=no",
            "ControlPath=none",
            "ClearAllForwardings=yes",
            "ProxyCommand=none",
            "HostName=" + address(),
            "LogLevel=ERROR")
        .forEach(option -> arguments.add("-o" + option));
    arguments.addAll(List.of("-l", user.name(), address(), "/bin/sh"));
    return host.run(
        Command.of(host.require("ssh", List.of()), arguments, Map.of())
            .reading(script)
            .as(user, host),
        deadline);
  }
}
