package gpuaudit.scheduler.pbs;

import gpuaudit.host.HostFiles;
import gpuaudit.host.JsonFiles;
import gpuaudit.host.Proc;
import gpuaudit.host.Self;
import gpuaudit.host.Stat;
import gpuaudit.model.Allocation;
import gpuaudit.model.Diagnosis;
import gpuaudit.model.Gpu;
import gpuaudit.model.Job;
import gpuaudit.model.Problem;
import gpuaudit.model.SchedulerFacts;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.GpuIds;
import gpuaudit.scheduler.Scene;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.scheduler.Survey;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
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

  /** From 20.0 on, and in 19.1, where systemd's escapes hide the id's dashes and brackets. */
  private static final Pattern JOB_CGROUP =
      Pattern.compile(
          "(?<parent>.*?/[^/]+\\.service/jobid|.*?/pbspro\\.slice)/(?:pbspro-)?(?<id>\\d[^/]*?)(?:\\.slice|\\.orphan)?(?:/.*)?");

  @Override
  public Optional<Survey> survey(Scene scene) {
    Map<String, List<Proc>> byJob = new TreeMap<>();
    Function<Proc, Optional<Matcher>> jobCgroup =
        scene
            .mounts()
            .belowRoot(path -> path.contains("jobid") || path.contains("pbspro"), JOB_CGROUP);
    for (Proc process : scene.processes().all()) {
      jobCgroup
          .apply(process)
          .ifPresent(
              found ->
                  byJob
                      .computeIfAbsent(unescaped(found.group("id")), id -> new ArrayList<>())
                      .add(process));
    }
    Optional<Proc> mom = scene.processes().daemon("pbs_mom");
    if (mom.isEmpty() && byJob.isEmpty()) {
      return Optional.empty();
    }
    Path hooks = home(mom).resolve("mom_priv/hooks");
    List<Problem> problems = new ArrayList<>();
    List<Claim> claims = new ArrayList<>();
    byJob.forEach(
        (id, processes) ->
            claims.add(claim(id, processes, hooks.resolve("hook_data"), scene, problems)));
    List<Diagnosis> diagnoses = List.of();
    Path config = hooks.resolve("pbs_cgroups.CF");
    try {
      // Jobs in the hook's cgroups show that it runs, under whatever name.
      diagnoses =
          HostFiles.exists(config)
              ? HookConfig.diagnoses(
                  config.toString(),
                  JsonFiles.read(config),
                  scene.inventory(),
                  Self.shortHostName())
              : byJob.isEmpty() ? List.of(HookConfig.missing(config.toString())) : List.of();
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              "config-not-understood",
              HostFiles.reason(e) + ".",
              "Correct the hook's configuration, and import it again with qmgr."));
    }
    return Optional.of(new Survey(new SchedulerFacts(NAME, null), claims, diagnoses, problems));
  }

  private static String unescaped(String id) {
    return Pattern.compile("\\\\x([2-7]\\p{XDigit})")
        .matcher(id)
        .replaceAll(
            escape ->
                Matcher.quoteReplacement(
                    Character.toString(Integer.parseInt(escape.group(1), 16))));
  }

  private static Path home(Optional<Proc> mom) {
    String text =
        HostFiles.value(
                Path.of(
                    mom.flatMap(daemon -> daemon.environment("PBS_CONF_FILE"))
                        .orElse("/etc/pbs.conf")))
            .orElse("");
    return Stream.of("PBS_MOM_HOME", "PBS_HOME")
        .flatMap(
            key ->
                Pattern.compile("(?m)^\\s*(?:export\\s+)?" + key + "\\s*=\\s*[\"']?(/[^\"'\\s#]*)")
                    .matcher(text)
                    .results()
                    .reduce((first, last) -> last)
                    .stream())
        .map(found -> Path.of(found.group(1)))
        .findFirst()
        .orElse(Path.of("/var/spool/pbs"));
  }

  private static Claim claim(
      String id, List<Proc> processes, Path records, Scene scene, List<Problem> problems) {
    List<Claim.Member> members = Claim.everyOne(processes);
    long owner = Claim.apparentOwner(members);
    Function<@Nullable Allocation, Job> job =
        given -> new Job(NAME + ":" + id, NAME, scene.userName(owner), "", false, given);
    Path record = records.resolve(id.replace('/', '_'));
    try {
      Stat.requireRootOnly(record);
      // A MIG instance is named by the capability of its GPU instance.
      List<List<Gpu>> units =
          JsonFiles.texts(JsonFiles.read(record).path("device_names")).stream()
              .filter(name -> !name.startsWith("mic"))
              .map(
                  name ->
                      scene
                          .inventory()
                          .named(
                              (name.startsWith("nvidia-cap") ? "/dev/nvidia-caps/" : "/dev/")
                                  + name))
              .toList();
      return Claim.of(
          job.apply(GpuIds.allocation(record.toString(), units, false, false)),
          Claim.Phase.ACTIVE,
          owner == 0,
          members,
          List.of());
    } catch (IOException e) {
      problems.add(
          Problem.noAllocation(
              job.apply(null),
              HostFiles.reason(e),
              "Check that the pbs_cgroups hook runs on this node, and PBS_HOME in /etc/pbs.conf."));
      return Claim.of(job.apply(null), Claim.Phase.ACTIVE, owner == 0, members, List.of())
          .as(Claim.Standing.PROVISIONAL, List.of());
    }
  }
}
