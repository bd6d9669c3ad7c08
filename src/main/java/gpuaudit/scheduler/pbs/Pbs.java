package gpuaudit.scheduler.pbs;

import com.fasterxml.jackson.databind.JsonNode;
import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Json;
import gpuaudit.host.Trust;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.node.process.Daemon;
import gpuaudit.scheduler.DockerAdvice;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.JobCgroups;
import gpuaudit.scheduler.JobVariables;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.text.Errors;
import gpuaudit.text.HostNames;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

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
              null)
          .startedBy("pbs_mom");

  private static final Pattern DISABLED =
      Pattern.compile("(?im)^\\s*enabled\\s*=\\s*(?:false|f|n|0)\\s*$");
  private static final Excerpt DEVICE_NAMES =
      Excerpt.ofJson(
          (record, aliases) ->
              record.isObject() ? Json.only(record, "device_names") : Json.array(Stream.of()));

  /**
   * From 20.0 on; on PBS Professional's v2; and in 19.1, where systemd's escapes hide the id's
   * dashes and brackets.
   */
  private static final Pattern JOB_CGROUP =
      Pattern.compile(
          "(?<parent>.*?/[^/]+\\.service/jobid|.*?/pbs[^/]*\\.service/jobs|.*?/pbspro\\.slice)/(?:pbspro-)?(?<id>\\d[^/]*?)(?:\\.slice|\\.orphan)?(?:/.*)?");

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<JobVariables> variables() {
    return Optional.of(JobVariables.of(names().id(), "PBS_JOBID", "PBS_JOBID"));
  }

  @Override
  public Optional<SchedulerState> read(NodeView view) throws IOException {
    Map<String, List<Proc>> byJob = new TreeMap<>();
    view.eachBelowRoot(
        path -> path.contains("jobid") || path.contains("pbs"),
        JOB_CGROUP,
        (process, cgroup) ->
            byJob
                .computeIfAbsent(unescaped(cgroup.group("id")), id -> new ArrayList<>())
                .add(process));
    Optional<Daemon> mom = view.daemon("pbs_mom");
    if (mom.isEmpty() && byJob.isEmpty()) {
      return Optional.empty();
    }
    MomConfig conf = MomConfig.read(view.host(), mom);
    Path records = conf.hooks().resolve("hook_data");
    List<Problem> problems = new ArrayList<>();
    List<Claim> claims = new ArrayList<>();
    for (Map.Entry<String, List<Proc>> job : byJob.entrySet()) {
      String id = fullId(job.getKey(), byJob.keySet(), records, view.host());
      claims.add(claim(id, job.getValue(), records, view, problems));
    }
    claims.addAll(withoutProcesses(byJob.keySet(), records, view));
    List<Diagnosis> diagnoses = new ArrayList<>();
    try {
      diagnoses.addAll(diagnoses(conf, !byJob.isEmpty(), view));
    } catch (IOException e) {
      problems.add(
          Problem.onNode(
              Cause.CONFIG_NOT_UNDERSTOOD,
              Errors.reason(e) + ".",
              "Correct the hook's configuration, and import it again with qmgr."));
    }
    diagnoses.add(DockerAdvice.of(NAME, "-e PBS_JOBID", DockerAdvice.WHAT_IT_SEES));
    return Optional.of(
        new SchedulerState(NAMES.facts(null), claims, diagnoses, problems, mom.isPresent(), null));
  }

  /** An empty cgroup with no record is that of a job that has ended, or is yet to start. */
  private static List<Claim> withoutProcesses(Set<String> running, Path records, NodeView view)
      throws IOException {
    Set<String> all = new TreeSet<>(running);
    for (String top : List.of("/pbs_jobs.service/jobid", "/pbs_jobs.service/jobs")) {
      JobCgroups.below(top, 1, JOB_CGROUP, view).stream()
          .filter(cgroup -> !cgroup.group().endsWith(".orphan"))
          .forEach(cgroup -> all.add(unescaped(cgroup.group("id"))));
    }
    return all.stream()
        .filter(name -> !running.contains(name))
        .map(name -> fullId(name, all, records, view.host()))
        .map(id -> claim(id, List.of(), records, view, new ArrayList<>()))
        .filter(claim -> claim.job().allocation() != null)
        .toList();
  }

  private static List<Diagnosis> diagnoses(MomConfig conf, boolean hasJobs, NodeView view)
      throws IOException {
    Host host = view.host();
    Path config = conf.hooks().resolve("pbs_cgroups.CF");
    if (!host.exists(config)) {
      // Jobs in the hook's cgroups show that it runs, under whatever name.
      return hasJobs
          ? List.of()
          : List.of(HookConfig.missing(config.toString()), HookConfig.untracked());
    }
    List<Diagnosis> found = new ArrayList<>();
    Path hook = conf.hooks().resolve("pbs_cgroups.HK");
    if (DISABLED.matcher(host.read(hook, Excerpt.matching(DISABLED)).orElse("")).find()) {
      found.addAll(List.of(HookConfig.disabled(hook.toString()), HookConfig.untracked()));
    }
    HostRules rules = conf.rules(host);
    found.addAll(
        HookConfig.diagnoses(
            config.toString(),
            Json.read(host, config, HookConfig.excerpt(rules)),
            view.inventory(),
            rules));
    return found;
  }

  /**
   * On v2 a cgroup is named "9025" or "9025.1", without the server. Its record is then the one of
   * that number. Which of an array's records is whose is not documented, so none of several is
   * taken.
   */
  private static String fullId(String name, Set<String> all, Path records, Host host) {
    if (!name.matches("\\d+(\\.\\d+)?")) {
      return name;
    }
    Predicate<String> sameNumber =
        Pattern.compile(HostNames.withoutDomain(name) + "([.\\[].*)?").asMatchPredicate();
    try {
      List<String> ids =
          host.list(records).stream()
              .map(file -> String.valueOf(file.getFileName()))
              .filter(sameNumber)
              .toList();
      return ids.size() == 1 && all.stream().filter(sameNumber).count() == 1 ? ids.get(0) : name;
    } catch (IOException e) {
      return name; // reading the record then says what is wrong
    }
  }

  private static String unescaped(String id) {
    return Pattern.compile("\\\\x([2-7]\\p{XDigit})")
        .matcher(id)
        .replaceAll(
            escape ->
                Matcher.quoteReplacement(
                    Character.toString(Integer.parseInt(escape.group(1), 16))));
  }

  /** The hook leaves the list out for a job that has no device. */
  private static List<String> deviceNames(Host host, Path record) throws IOException {
    JsonNode assigned = Json.read(host, record, DEVICE_NAMES);
    JsonNode names = assigned.path("device_names");
    if (!assigned.isObject() || !(names.isArray() || names.isMissingNode())) {
      throw new IOException(record + ": its device_names are no list");
    }
    return Json.texts(names);
  }

  private static Claim claim(
      String id, List<Proc> processes, Path records, NodeView view, List<Problem> problems) {
    List<Claim.Member> members = Claim.everyOne(processes);
    long owner = Claim.apparentOwner(members);
    String user = members.isEmpty() ? "unknown" : view.userName(owner);
    Job job = Job.of(NAMES.job(id), user);
    Claim claim = Claim.of(job, Claim.Phase.ACTIVE, owner == 0, members, List.of());
    Path record = records.resolve(id.replace('/', '_'));
    try {
      Trust.requireRootOnly(view.host(), record);
      // A MIG instance is named by the capability of its GPU instance.
      List<List<Gpu>> units =
          deviceNames(view.host(), record).stream()
              .filter(name -> !name.startsWith("mic"))
              .map(name -> (name.startsWith("nvidia-cap") ? "/dev/nvidia-caps/" : "/dev/") + name)
              .map(view.inventory()::named)
              .toList();
      Allocation allocation =
          GpuNames.allocation(record.toString(), units).withSharedNodesIf(false);
      return claim.given(allocation);
    } catch (IOException e) {
      problems.add(
          Problem.noAllocation(
              job,
              Errors.reason(e),
              "Check that the pbs_cgroups hook runs on this node, and PBS_HOME in /etc/pbs.conf."));
      return claim.as(Claim.Precedence.PROVISIONAL);
    }
  }
}
