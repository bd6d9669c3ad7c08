package gpuaudit.scheduler.oar;

import gpuaudit.host.Excerpt;
import gpuaudit.host.Host;
import gpuaudit.host.Trust;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Diagnosis;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.Account;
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
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Collects OAR's jobs from their cgroups, and their allocations from their resource files. */
public final class Oar implements Scheduler {
  static final String NAME = "oar";
  private static final SchedulerNames NAMES =
      new SchedulerNames(
          NAME,
          "OAR",
          SchedulerNames.Role.SCHEDULER,
          Pattern.compile("oar-node.*"),
          "OAR_JOB_ID",
          null);

  private static final String SSHD_CONFIG = "/oar/sshd_config";
  private static final Pattern SETTING =
      Pattern.compile(
          "(?m)^[ "
              + "\t]*(OAR_RUNTIME_DIRECTORY|JOB_RESOURCE_MANAGER_FILE)\\s*=\\s*[\"']?(/[^\"'\\s#\\x00]*)");

  /**
   * The slices of 2.6, which begin with CPUSET_PATH, and the cgroups of 2.5. That release gives
   * /oar to its own account, so root's is the cgroup above.
   */
  static final Pattern JOB_CGROUP =
      Pattern.compile(
          "(?<parent>.*?/(?<user>[^/]+-u(?<uid>\\d{1,10}))\\.slice(?=/\\k<user>-j)|.*?(?=/oar/[^/]+_))"
              + "(?:/[^/]+-j|/oar/[^/]+_)(?<id>\\d+)(?:\\.slice)?(?<below>/.*)?");

  /** oarsh makes such a slice for a command that asks for fewer GPUs than its job has. */
  private static final Pattern NARROWED = Pattern.compile("/[^/]+-t\\d+\\.slice.*");

  /**
   * A job as its cgroup shows it.
   *
   * @param uid its owner's, which only a slice of 2.6 names
   */
  private record Found(@Nullable Long uid, List<Claim.Member> members) {
    static Found in(Map<String, Found> byJob, Matcher cgroup) {
      String uid = cgroup.group("uid");
      return byJob.computeIfAbsent(
          cgroup.group("id"),
          id -> new Found(uid == null ? null : Long.valueOf(uid), new ArrayList<>()));
    }
  }

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<JobVariables> variables() {
    return Optional.of(JobVariables.of(names().id(), "OAR_JOB_ID", "OAR_JOB_ID"));
  }

  @Override
  public Optional<SchedulerState> read(NodeView view) throws IOException {
    Map<String, Found> byJob = running(view);
    boolean serverHere =
        view.processes().all().stream()
            .anyMatch(
                process ->
                    process.name().equals("Almighty")
                        && !view.users().isOrdinary(process.realUid()));
    boolean daemonSeen =
        view.processes().roots().stream()
            .anyMatch(process -> isNodeDaemon(process, serverHere, view.host()));
    if (byJob.isEmpty() && !daemonSeen) {
      return Optional.empty();
    }
    JobCgroups.below("/oar.slice", 2, JOB_CGROUP, view).forEach(it -> Found.in(byJob, it));
    JobCgroups.below("/oar", 1, JOB_CGROUP, view).forEach(it -> Found.in(byJob, it));
    Host host = view.host();
    Map<String, String> conf = new HashMap<>();
    SETTING
        .matcher(host.read(Path.of("/etc/oar/oar.conf"), Excerpt.matching(SETTING)).orElse(""))
        .results()
        .forEach(found -> conf.put(found.group(1), found.group(2)));
    long account = view.user("oar").map(Account::id).orElse(0L);
    Path runtime = Path.of(conf.getOrDefault("OAR_RUNTIME_DIRECTORY", "/var/lib/oar"));

    List<Problem> problems = new ArrayList<>();
    List<Claim> claims = new ArrayList<>();
    List<JobId> withoutGpu = new ArrayList<>();
    for (Map.Entry<String, Found> job : byJob.entrySet()) {
      Claim claim = claim(NAMES.job(job.getKey()), job.getValue(), account, view);
      Path file = runtime.resolve(job.getKey() + "_resources");
      try {
        List<String> gpudevices = gpudevices(file, account, host);
        claims.add(claim.given(allocation(file, gpudevices, view.inventory())));
        // OAR 2.5 confines such a job too.
        if (gpudevices.isEmpty() && job.getValue().uid != null) {
          withoutGpu.add(claim.job().id());
        }
      } catch (IOException e) {
        if (job.getValue().members.isEmpty()) {
          continue; // the cgroup of a job that has ended, or is yet to start
        }
        claims.add(claim);
        problems.add(
            Problem.noAllocation(
                claim.job(),
                Errors.reason(e),
                "Check OAR_RUNTIME_DIRECTORY in /etc/oar/oar.conf, and that the job resource"
                    + " manager writes the job's resources there."));
      }
    }

    String script =
        conf.getOrDefault("JOB_RESOURCE_MANAGER_FILE", "/etc/oar/job_resource_manager.pl");
    Isolation isolation =
        new Isolation(
            script,
            serverHere ? host.read(Path.of(script), Isolation.EXCERPT).orElse(null) : null,
            host.exists(Path.of(Isolation.EXCLUSION)));
    List<Diagnosis> diagnoses = new ArrayList<>(isolation.diagnoses(withoutGpu));
    diagnoses.add(DockerAdvice.of(NAME, "-e OAR_JOB_ID", DockerAdvice.WHAT_IT_SEES));
    return Optional.of(
        new SchedulerState(NAMES.facts(null), claims, diagnoses, problems, daemonSeen, null));
  }

  /** It is an sshd of OAR's own. Other nodes' sshds are not asked for their command lines. */
  private static boolean isNodeDaemon(Proc process, boolean serverHere, Host host) {
    return process.name().equals("sshd")
        && (process.isWithin("/system.slice/oar-node.service")
            || (serverHere
                && Daemon.named(host, process, "sshd").filter(Oar::hasOarsConfig).isPresent()));
  }

  private static boolean hasOarsConfig(Daemon sshd) {
    Predicate<List<String>> namesIt = all -> all.stream().anyMatch(it -> it.contains(SSHD_CONFIG));
    return namesIt.test(
        sshd.arguments(
            "OAR", (all, aliases) -> namesIt.test(all) ? List.of(SSHD_CONFIG) : List.of()));
  }

  private static Map<String, Found> running(NodeView view) {
    Map<String, Found> byJob = new TreeMap<>();
    view.eachBelowRoot(
        path -> path.contains("-j") || path.contains("/oar/"),
        JOB_CGROUP,
        (process, cgroup) -> {
          String below = cgroup.group("below");
          boolean narrowed = below != null && NARROWED.matcher(below).matches();
          Found.in(byJob, cgroup).members.add(Claim.Member.of(process, "", !narrowed, false));
        });
    return byJob;
  }

  /** oarexec, and the sshd of each oarsh, run in the job under OAR's own account. */
  private static Claim claim(JobId id, Found found, long account, NodeView view) {
    Map<Boolean, List<Claim.Member>> isHelper =
        found.members.stream()
            .collect(
                Collectors.partitioningBy(
                    member -> account != 0 && member.process().realUid() == account));
    List<Claim.Member> members = isHelper.getOrDefault(false, List.of());
    long owner = Objects.requireNonNullElse(found.uid, Claim.apparentOwner(members));
    String user = found.uid == null && members.isEmpty() ? "unknown" : view.userName(owner);
    return Claim.of(
        Job.of(id, user),
        Claim.Phase.ACTIVE,
        owner == 0,
        members,
        isHelper.getOrDefault(true, List.of()).stream().map(Claim.Member::process).toList());
  }

  private static List<String> gpudevices(Path file, long account, Host host) throws IOException {
    Trust.requireRootOr(account, host, file);
    String text = host.text(file, Resource.EXCERPT);
    if (!Resource.isWhole(text)) {
      throw new IOException(file + ": it is cut short");
    }
    try {
      return Resource.gpudevices(Resource.parse(text), host.auditor().hostName());
    } catch (IOException e) {
      throw new IOException(file + ": " + Errors.reason(e), e);
    }
  }

  /**
   * OAR lets a job have just the nodes that it names, so one that is no GPU's gives none. A site
   * gives several cores the same gpudevice, and jobs that ask for cores then share it.
   */
  private static Allocation allocation(Path file, List<String> gpudevices, Inventory inventory) {
    return GpuNames.sharedAllocation(
        file.toString(),
        gpudevices.stream()
            .map(value -> inventory.grantedBy(Resource.nodes(value)))
            .filter(gpus -> !gpus.isEmpty())
            .toList());
  }
}
