package gpuaudit.scheduler.declared;

import gpuaudit.host.Host;
import gpuaudit.host.Stat;
import gpuaudit.host.Trust;
import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.evidence.SchedulerFacts;
import gpuaudit.model.snapshot.Account;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.RawPath;
import gpuaudit.model.snapshot.SchedulerNames;
import gpuaudit.model.snapshot.SchedulerState;
import gpuaudit.scheduler.GpuNames;
import gpuaudit.scheduler.NodeView;
import gpuaudit.scheduler.Scheduler;
import gpuaudit.text.Errors;
import gpuaudit.text.Glob;
import gpuaudit.text.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Jobs that root has described in /run/gpu-audit/allocations, a file for each. */
public final class Declared implements Scheduler {
  private static final Path DIRECTORY = Path.of("/run/gpu-audit/allocations");
  private static final String FIX = "Correct the record, or the prolog that writes it.";

  private static final SchedulerNames NAMES =
      SchedulerNames.of("declared", "declared allocations", SchedulerNames.Role.RECORDS);

  @Override
  public SchedulerNames names() {
    return NAMES;
  }

  @Override
  public Optional<SchedulerState> read(NodeView view) throws IOException {
    List<Path> files =
        view.host().list(DIRECTORY).stream()
            .filter(file -> !String.valueOf(file.getFileName()).matches("\\..*|.*(~|\\.tmp)"))
            .toList();
    // Between jobs, the directory is what shows that a prolog declares them.
    if (files.isEmpty() && !view.host().exists(DIRECTORY)) {
      return Optional.empty();
    }
    Map<JobId, Claim> claims = new LinkedHashMap<>();
    List<Problem> problems = new ArrayList<>();
    for (Path file : files) {
      try {
        Claim claim = claim(file, read(view.host(), file), view, problems);
        if (claims.putIfAbsent(claim.job().id(), claim) != null) {
          throw new IOException(file + ": another record has the same job=");
        }
      } catch (IOException e) {
        if (view.host().exists(file)) { // else an epilog has just removed it
          problems.add(Problem.onNode(Cause.BAD_RECORD, Errors.reason(e) + ".", FIX));
        }
      }
    }
    SchedulerFacts facts = NAMES.facts(null);
    return Optional.of(
        new SchedulerState(facts, List.copyOf(claims.values()), List.of(), problems, false, null));
  }

  private static Declaration read(Host host, Path file) throws IOException {
    Trust.requireRootOnly(host, file);
    String text = host.text(file, Declaration.EXCERPT);
    try {
      return Declaration.parse(text);
    } catch (IOException e) {
      throw new IOException(file + ": " + Errors.reason(e), e);
    }
  }

  private static Claim claim(Path file, Declaration record, NodeView view, List<Problem> problems)
      throws IOException {
    JobId id = NAMES.job(record.job());
    List<Claim.Member> found = members(file, record, view);
    long owner = uid(record.user(), view).orElseGet(() -> Claim.apparentOwner(found));

    Allocation allocation = null;
    try {

      List<GpuId> gpus = record.gpuIds(name -> GpuNames.named(name, id, view));
      allocation =
          Allocation.of(file.toString(), gpus)
              .sharing(record.shared() ? gpus : List.of())
              .inferredIf(record.inferred());
    } catch (IOException e) {
      problems.add(Problem.of(Cause.BAD_RECORD, id, file + ": " + e.getMessage() + ".", FIX));
    }
    Job job = Job.of(id, view.userName(owner)).named(record.name()).given(allocation);
    return Claim.of(job, Claim.Phase.ACTIVE, owner == 0, found, List.of())
        .since(view.host().lstat(file).map(Stat::modified).orElse(null));
  }

  private static Optional<Long> uid(@Nullable String user, NodeView view) {
    if (user == null) {
      return Optional.empty();
    }
    return Words.isNumber(user)
        ? Optional.of(Long.valueOf(user))
        : view.user(user).map(Account::id);
  }

  private static List<Claim.Member> members(Path file, Declaration record, NodeView view)
      throws IOException {
    Long gid = record.gid();
    String cgroup = view.mounts().pathOf(Objects.requireNonNullElse(record.cgroup(), ""));
    if (gid == null && cgroup.equals("/")) {
      throw new IOException(file + ": cgroup= is the root of its hierarchy, which is no job's");
    }
    // Processes in the same cgroups share one map, and a node may have thousands for each record.
    IdentityHashMap<Map<String, String>, Boolean> within = new IdentityHashMap<>();
    Predicate<Proc> inCgroup =
        process -> within.computeIfAbsent(process.cgroups(), same -> isWithin(process, cgroup));
    Predicate<Proc> isMember =
        gid == null ? inCgroup : process -> process.credentials().inGroup(gid);
    List<Proc> found = view.processes().all().stream().filter(isMember).toList();
    // The processes that a mistyped path misses would otherwise be nobody's.
    if (gid == null
        && found.isEmpty()
        && !record.early()
        && !record.gpus().isEmpty()
        && view.mounts().directories(cgroup).stream()
            .noneMatch(dir -> view.host().exists(RawPath.toPath(dir)))) {
      throw new IOException(file + ": there is no cgroup " + cgroup);
    }
    return Claim.everyOne(found);
  }

  /**
   * A * stands for any text within one level, so that no job can match from below its own cgroup.
   */
  private static boolean isWithin(Proc process, String cgroup) {
    if (!cgroup.contains("*")) {
      return process.isWithin(cgroup);
    }
    List<String> patterns = Words.split(cgroup, '/');
    return process.cgroups().values().stream()
        .map(path -> Words.split(path, '/'))
        .anyMatch(
            names ->
                names.size() >= patterns.size()
                    && IntStream.range(0, patterns.size())
                        .allMatch(at -> Glob.matches(patterns.get(at), names.get(at))));
  }
}
