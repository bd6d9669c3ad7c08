package gpuaudit.scheduler.declared;

import gpuaudit.host.Accounts;
import gpuaudit.host.HostFiles;
import gpuaudit.host.Stat;
import gpuaudit.model.Allocation;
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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Jobs that root has described in /run/gpu-audit/allocations, a file for each. */
public final class Declared implements Scheduler {
  private static final Path DIRECTORY = Path.of("/run/gpu-audit/allocations");
  private static final String FIX = "Correct the record, or the prolog that writes it.";

  @Override
  public Optional<Survey> survey(Scene scene) throws IOException {
    List<Path> files =
        HostFiles.list(DIRECTORY).stream()
            .filter(file -> !HostFiles.name(file).matches("\\..*|.*(~|\\.tmp)"))
            .toList();
    if (files.isEmpty()) {
      return Optional.empty();
    }
    Map<String, Claim> claims = new LinkedHashMap<>();
    List<Problem> problems = new ArrayList<>();
    for (Path file : files) {
      try {
        Claim claim = claim(file, read(file), scene, problems);
        if (claims.putIfAbsent(claim.job().id(), claim) != null) {
          throw new IOException(file + ": another record has the same job=");
        }
      } catch (IOException e) {
        if (HostFiles.exists(file)) { // else an epilog has just removed it
          problems.add(Problem.onNode("bad-record", HostFiles.reason(e) + ".", FIX));
        }
      }
    }
    SchedulerFacts facts = new SchedulerFacts("declared", null);
    return Optional.of(new Survey(facts, List.copyOf(claims.values()), List.of(), problems));
  }

  private static Declaration read(Path file) throws IOException {
    Stat.requireRootOnly(file);
    String text = HostFiles.text(file);
    try {
      return Declaration.parse(text);
    } catch (IOException e) {
      throw HostFiles.failure(file, e);
    }
  }

  private static Claim claim(Path file, Declaration record, Scene scene, List<Problem> problems)
      throws IOException {
    String id = "declared:" + record.job();
    List<Claim.Member> found = members(file, record, scene);
    String user = record.user();
    long owner =
        user == null
            ? Claim.apparentOwner(found)
            : Accounts.id("passwd", user, scene.deadline())
                .orElseGet(() -> Claim.apparentOwner(found));

    Allocation allocation = null;
    try {

      List<String> gpus = record.gpuIds(name -> GpuIds.named(name, id, scene));
      allocation =
          new Allocation(
              file.toString(),
              gpus,
              gpus.size(),
              record.shared() ? gpus : List.of(),
              false,
              false,
              true);
    } catch (IOException e) {
      problems.add(new Problem("bad-record", id, file + ": " + e.getMessage() + ".", FIX));
    }
    Job job = new Job(id, "declared", scene.userName(owner), record.name(), false, allocation);
    return Claim.of(job, Claim.Phase.ACTIVE, owner == 0, found, List.of());
  }

  private static List<Claim.Member> members(Path file, Declaration record, Scene scene)
      throws IOException {
    Long gid = record.gid();
    String cgroup = scene.mounts().pathOf(Objects.requireNonNullElse(record.cgroup(), ""));
    if (gid == null && cgroup.equals("/")) {
      throw new IOException(file + ": cgroup= is the root of its hierarchy, which is no job's");
    }
    return Claim.everyOne(
        scene.processes().all().stream()
            .filter(
                process ->
                    gid == null ? process.isWithin(cgroup) : process.credentials().inGroup(gid))
            .toList());
  }
}
