package gpuaudit.scheduler.container;

import gpuaudit.host.Proc;
import gpuaudit.model.Allocation;
import gpuaudit.model.Job;
import gpuaudit.scheduler.Claim;
import gpuaudit.scheduler.Scene;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A container's processes. Every engine puts the 64-digit id in the name of its cgroup.
 *
 * @param byPod the cgroup is one that a kubelet makes
 * @param bySystemd systemd owns the cgroup, and rewrites its policy when it reloads
 */
record Running(String id, List<Proc> processes, boolean byPod, boolean bySystemd) {
  static final Pattern CGROUP =
      Pattern.compile(
          "(?<parent>.*?)/(?![^/]*conmon)(?:[^/]*[-:])?(?<id>\\p{XDigit}{64})(?<scope>\\.scope)?(?:/.*)?");

  /** Those that root started. A rootless container's processes are simply its user's. */
  static Collection<Running> find(Scene scene) {
    Map<String, Running> found = new LinkedHashMap<>();
    Function<Proc, Optional<Matcher>> container = scene.mounts().belowRoot(Running::hasId, CGROUP);
    for (Proc process : scene.processes().all()) {
      container
          .apply(process)
          .ifPresent(
              match ->
                  found
                      .computeIfAbsent(
                          match.group("id"),
                          id ->
                              new Running(
                                  id,
                                  new ArrayList<>(),
                                  match.group().contains("kubepods"),
                                  match.group("scope") != null))
                      .processes
                      .add(process));
    }
    return found.values();
  }

  private static boolean hasId(String path) {
    int digits = 0;
    for (int i = 0; i < path.length() && digits < 64; i++) {
      digits = HexFormat.isHexDigit(path.charAt(i)) ? digits + 1 : 0;
    }
    return digits == 64;
  }

  /** Root's processes are a container's own, unlike a batch job's. */
  Claim claim(String jobId, @Nullable Allocation allocation, Scene scene) {
    List<Claim.Member> members = Claim.everyOne(processes);
    Job job =
        new Job(
            jobId,
            jobId.substring(0, jobId.indexOf(':')),
            scene.userName(Claim.apparentOwner(members)),
            "",
            false,
            allocation);
    return Claim.of(job, Claim.Phase.ACTIVE, true, members, List.of());
  }
}
