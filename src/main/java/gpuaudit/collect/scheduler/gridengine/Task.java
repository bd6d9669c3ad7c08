package gpuaudit.collect.scheduler.gridengine;

import gpuaudit.collect.scheduler.Daemon;
import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.ProcessTable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A job's task on this node, from the spool directories in which its shepherds work.
 *
 * @param groups the extra group ids; a parallel job has one for each of its parts here
 * @param config the first value of each key in the spool's config file
 */
record Task(String id, List<Proc> shepherds, Set<Long> groups, Map<String, String> config) {
  private static final Pattern SPOOL = Pattern.compile(".*/active_jobs/(\\d+\\.\\d+)(/[^/]+)?");

  private static final Pattern USED = Pattern.compile("(?m)^(job_owner|job_name|prolog)=(.*)$");

  /** The rest of the spool's config has the job's command line and mail addresses. */
  private static final Excerpt CONFIG =
      Excerpt.of(
          (text, aliases) ->
              USED.matcher(text)
                  .results()
                  .map(
                      line ->
                          line.group(1)
                              + "="
                              + switch (line.group(1)) {
                                case "job_owner" -> aliases.of(Aliases.Kind.USER, line.group(2));
                                case "job_name" -> aliases.of(Aliases.Kind.JOB, line.group(2));
                                default -> GridEngine.usedOfProlog(line.group(2));
                              })
                  .collect(Collectors.joining("\n")));

  static Collection<Task> find(Host host, ProcessTable processes) {
    Map<String, Task> tasks = new TreeMap<>();
    for (Proc process : processes.roots()) {
      Optional<Path> dir =
          Daemon.named(host, process, "sge_shepherd").flatMap(Daemon::workingDirectory);
      Matcher spool = SPOOL.matcher(dir.map(Path::toString).orElse(""));
      if (dir.isEmpty() || !spool.matches()) {
        continue;
      }
      Task task =
          tasks.computeIfAbsent(
              spool.group(1),
              id -> new Task(id, new ArrayList<>(), new HashSet<>(), new HashMap<>()));
      task.shepherds.add(process);
      // It appears only once the prolog is done.
      host.value(dir.get().resolve("addgrpid"), Excerpt.WHOLE)
          .filter(gid -> gid.matches("[1-9]\\d{0,9}"))
          .ifPresent(gid -> task.groups.add(Long.valueOf(gid)));
      host.value(dir.get().resolve("config"), CONFIG)
          .orElse("")
          .lines()
          .map(line -> line.split("=", 2))
          .filter(pair -> pair.length == 2)
          .forEach(pair -> task.config.putIfAbsent(pair[0], pair[1]));
    }
    return tasks.values();
  }

  /** By group, which a daemonised process keeps, and by descent, which one that drops it keeps. */
  List<Proc> processes(ProcessTable table) {
    Map<Integer, Boolean> tops =
        shepherds.stream().collect(Collectors.toMap(Proc::pid, shepherd -> true));
    Function<Proc, Optional<Boolean>> descent = table.inheritance(tops);
    return table.all().stream()
        .filter(
            process ->
                !tops.containsKey(process.pid())
                    && (groups.stream().anyMatch(process.credentials()::inGroup)
                        || descent.apply(process).isPresent()))
        .toList();
  }
}
