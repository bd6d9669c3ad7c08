package gpuaudit.collect.scheduler.pbs;

import gpuaudit.collect.scheduler.Daemon;
import gpuaudit.collect.scheduler.GpuNames;
import gpuaudit.collect.scheduler.NodeView;
import gpuaudit.collect.scheduler.Scheduler;
import gpuaudit.evidence.Allocation;
import gpuaudit.evidence.Cause;
import gpuaudit.evidence.Diagnosis;
import gpuaudit.evidence.Gpu;
import gpuaudit.evidence.Job;
import gpuaudit.evidence.Problem;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.host.Trust;
import gpuaudit.snapshot.Claim;
import gpuaudit.snapshot.Proc;
import gpuaudit.snapshot.SchedulerNames;
import gpuaudit.snapshot.Survey;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Collects OpenPBS's jobs from their cgroups, and their allocations from the hook's records. */
public final class Pbs implements Scheduler {
  static final String NAME = "pbs";
  private static final SchedulerNames NAMES =
      new SchedulerNames(
          NAME,
          "OpenPBS",
          SchedulerNames.Role.SCHEDULER,
          Pattern.compile("pbs.*"),
          "PBS_JOBID",
          null);

  private static final Pattern HOME =
      Pattern.compile("(?m)^\\s*(?:export\\s+)?(PBS_(?:MOM_)?HOME)\\s*=\\s*[\"']?(/[^\"'\\s#]*)");
  private static final Excerpt DEVICE_NAMES =
      Excerpt.ofJson((record, aliases) -> Json.only(record, "device_names"));

  /** From 20.0 on, and in 19.1, where systemd's escapes hide the id's dashes and brackets. */
  private static final Pattern JOB_CGROUP =
      Pattern.compile(
          "(?<parent>.*?/[^/]+\\.service/jobid|.*?/pbspro\\.slice)/(?:pbspro-)?(?<id>\\d[^/]*?)(?:\\.slice|\\.orphan)?(?:/.*)?");

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<Survey> survey(NodeView view) {
    Map<String, List<Proc>> byJob = new TreeMap<>();
    Function<Proc, Optional<Matcher>> jobCgroup =
        view.belowRoot(path -> path.contains("jobid") || path.contains("pbspro"), JOB_CGROUP);
    for (Proc process : view.processes().all()) {
      jobCgroup
          .apply(process)
          .ifPresent(
              found ->
                  byJob
                      .computeIfAbsent(unescaped(found.group("id")), id -> new ArrayList<>())
                      .add(process));
    }
    Optional<Daemon> mom = view.daemon("pbs_mom");
    if (mom.isEmpty() && byJob.isEmpty()) {
      return Optional.empty();
    }
    Path hooks = home(view.host(), mom).resolve("mom_priv/hooks");
    List<Problem> problems = new ArrayList<>();
    List<Claim> claims = new ArrayList<>();
    byJob.forEach(
        (id, processes) ->
            claims.add(claim(id, processes, hooks.resolve("hook_data"), view, problems)));
    List<Diagnosis> diagnoses = List.of();
    Path config = hooks.resolve("pbs_cgroups.CF");
    try {
      // Jobs in the hook's cgroups show that it runs, under whatever name.
      diagnoses =
          view.host().exists(config)
              ? HookConfig.diagnoses(
                  config.toString(),
                  Json.read(view.host(), config, HookConfig.EXCERPT),
                  view.inventory(),
                  view.host().auditor().shortHostName())
              : byJob.isEmpty() ? List.of(HookConfig.missing(config.toString())) : List.of();
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              Cause.CONFIG_NOT_UNDERSTOOD,
              Errors.reason(e) + ".",
              "Correct the hook's configuration, and import it again with qmgr."));
    }
    return Optional.of(
        new Survey(NAMES.facts(null), claims, diagnoses, problems, mom.isPresent(), null));
  }

  private static String unescaped(String id) {
    return Pattern.compile("\\\\x([2-7]\\p{XDigit})")
        .matcher(id)
        .replaceAll(
            escape ->
                Matcher.quoteReplacement(
                    Character.toString(Integer.parseInt(escape.group(1), 16))));
  }

  private static Path home(Host host, Optional<Daemon> mom) {
    Path conf =
        Path.of(mom.flatMap(daemon -> daemon.variable("PBS_CONF_FILE")).orElse("/etc/pbs.conf"));
    Map<String, Path> homes = new HashMap<>();
    HOME.matcher(host.value(conf, Excerpt.matching(HOME)).orElse(""))
        .results()
        .forEach(found -> homes.put(found.group(1), Path.of(found.group(2))));
    return Stream.of("PBS_MOM_HOME", "PBS_HOME")
        .flatMap(key -> Stream.ofNullable(homes.get(key)))
        .findFirst()
        .orElse(Path.of("/var/spool/pbs"));
  }

  private static Claim claim(
      String id, List<Proc> processes, Path records, NodeView view, List<Problem> problems) {
    List<Claim.Member> members = Claim.everyOne(processes);
    long owner = Claim.apparentOwner(members);
    Function<@Nullable Allocation, Job> job =
        given -> new Job(NAMES.job(id), NAME, view.userName(owner), "", false, given);
    Path record = records.resolve(id.replace('/', '_'));
    try {
      Trust.requireRootOnly(view.host(), record);
      // A MIG instance is named by the capability of its GPU instance.
      List<List<Gpu>> units =
          Json.texts(Json.read(view.host(), record, DEVICE_NAMES).path("device_names")).stream()
              .filter(name -> !name.startsWith("mic"))
              .map(
                  name ->
                      view.inventory()
                          .named(
                              (name.startsWith("nvidia-cap") ? "/dev/nvidia-caps/" : "/dev/")
                                  + name))
              .toList();
      return Claim.of(
          job.apply(GpuNames.allocation(record.toString(), units, false, false)),
          Claim.Phase.ACTIVE,
          owner == 0,
          members,
          List.of());
    } catch (IOException e) {
      problems.add(
          Problem.noAllocation(
              job.apply(null),
              Errors.reason(e),
              "Check that the pbs_cgroups hook runs on this node, and PBS_HOME in /etc/pbs.conf."));
      return Claim.of(job.apply(null), Claim.Phase.ACTIVE, owner == 0, members, List.of())
          .as(Claim.Standing.PROVISIONAL);
    }
  }
}
