package gpuaudit.scheduler.gridengine;

import gpuaudit.host.HostFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.ProcessTable;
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

  static Collection<Task> find(ProcessTable processes) {
    Map<String, Task> tasks = new TreeMap<>();
    for (Proc process : processes.all()) {
      Optional<Path> dir =
          process.isRootDaemon("sge_shepherd")
              ? HostFiles.linkTarget(process.file("cwd"))
              : Optional.empty();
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
      HostFiles.value(dir.get().resolve("addgrpid"))
          .filter(gid -> gid.matches("[1-9]\\d{0,9}"))
          .ifPresent(gid -> task.groups.add(Long.valueOf(gid)));
      HostFiles.value(dir.get().resolve("config"))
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
