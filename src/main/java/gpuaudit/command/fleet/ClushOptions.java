package gpuaudit.command.fleet;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The options that {@code fleet} passes on to ClusterShell, under clush's own names. */
final class ClushOptions {
  @Option(
      names = "-w",
      paramLabel = "NODESET",
      description = "The nodes, such as 'gpu[001-512]' or @gpu. May be repeated.")
  private List<String> nodes = new ArrayList<>();

  @Option(
      names = {"-g", "--group"},
      paramLabel = "GROUP",
      description = "A ClusterShell group.")
  private List<String> groups = new ArrayList<>();

  @Option(
      names = {"-a", "--all"},
      description = "Every node that ClusterShell knows.")
  private boolean all;

  @Option(names = "-x", paramLabel = "NODESET", description = "Leave these out.")
  private List<String> excluded = new ArrayList<>();

  @Option(
      names = {"-s", "--groupsource"},
      paramLabel = "SOURCE",
      description = "Where groups come from, such as slurm.")
  private @Nullable String source;

  @Option(
      names = {"-f", "--fanout"},
      paramLabel = "N",
      description = "How many nodes at once.")
  private @Nullable Integer fanout;

  @Option(
      names = {"-l", "--user"},
      paramLabel = "USER",
      description = "Log in as this user.")
  private @Nullable String user;

  @Option(
      names = {"-o", "--options"},
      paramLabel = "OPTIONS",
      description = "Options for ssh.")
  private @Nullable String ssh;

  @Option(
      names = {"-R", "--worker"},
      paramLabel = "WORKER",
      description = "Another worker than ssh.")
  private @Nullable String worker;

  @Parameters(paramLabel = "CLUSH_ARG", description = "After --, more arguments for clush.")
  private List<String> more = new ArrayList<>();

  boolean namesNodes() {
    return !nodes.isEmpty() || !groups.isEmpty() || all;
  }

  @Nullable String login() {
    return user;
  }

  /** As nodeset takes it. */
  List<String> selection() {
    return Stream.of(
            option("--groupsource", source),
            Stream.of("--all").filter(flag -> all),
            nodes.stream(),
            groups.stream().map(group -> "@" + group),
            excluded.stream().flatMap(set -> Stream.of("-x", set)))
        .flatMap(Function.identity())
        .toList();
  }

  List<String> options() {
    return Stream.of(
            option("--fanout", fanout),
            option("--user", user),
            option("--options", ssh),
            option("--worker", worker),
            more.stream())
        .flatMap(Function.identity())
        .toList();
  }

  private static Stream<String> option(String name, @Nullable Object value) {
    return Stream.ofNullable(value).map(given -> name + "=" + given);
  }
}
