package gpuaudit.scheduler.gridengine;

import gpuaudit.host.Aliases;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.ProcessTable;
import gpuaudit.node.process.Daemon;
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
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A job's task on this node, from the spool directories in which its shepherds work.
 *
 * @param groups the extra group ids; a parallel job has one for each of its parts here
 * @param started a shepherd is past the prolog
 * @param config the first value of each key in the spool's config file
 */
record SpooledTask(
    String id,
    List<Proc> shepherds,
    Set<Long> groups,
    boolean started,
    Map<String, String> config) {
  private static final Pattern SPOOL = Pattern.compile(".*/active_jobs/(\\d+\\.\\d+)(/[^/]+)?");

  private static final Pattern USED =
      Pattern.compile("(?m)^(job_owner|job_name|prolog|enable_systemd)=(.*)$");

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
                                case "enable_systemd" -> line.group(2).equals("1") ? "1" : "0";
                                default -> GridEngine.usedOfProlog(line.group(2));
                              })
                  .collect(Collectors.joining("\n")));

  static Collection<SpooledTask> find(Host host, ProcessTable processes) {
    Map<String, SpooledTask> tasks = new TreeMap<>();
    for (Proc process : processes.roots()) {
      Optional<Path> dir =
          Daemon.named(host, process, "sge_shepherd").flatMap(Daemon::workingDirectory);
      Matcher spool = SPOOL.matcher(dir.map(Path::toString).orElse(""));
      if (dir.isEmpty() || !spool.matches()) {
        continue;
      }
      SpooledTask task =
          tasks.computeIfAbsent(
              spool.group(1),
              id ->
                  new SpooledTask(id, new ArrayList<>(), new HashSet<>(), false, new HashMap<>()));
      task.shepherds.add(process);
      // It appears only once the prolog is done. Under systemd it holds 0, which is no group.
      Optional<Long> gid =
          host.value(dir.get().resolve("addgrpid"), Excerpt.WHOLE)
              .filter(text -> text.matches("\\d{1,10}"))
              .map(Long::valueOf);
      gid.filter(number -> number != 0).ifPresent(task.groups::add);
      if (gid.isPresent()) {
        tasks.put(
            task.id, new SpooledTask(task.id, task.shepherds, task.groups, true, task.config));
      }
      host.value(dir.get().resolve("config"), CONFIG)
          .orElse("")
          .lines()
          .map(line -> line.split("=", 2))
          .filter(pair -> pair.length == 2)
          .forEach(pair -> task.config.putIfAbsent(pair[0], pair[1]));
    }
    return tasks.values();
  }

  /**
   * Whether its shepherd puts it in a scope of systemd's, as from Open Cluster Scheduler 9.1 on.
   */
  boolean hasScope() {
    return "1".equals(config.get("enable_systemd"));
  }

  String owner() {
    return config.getOrDefault("job_owner", "unknown");
  }
}
