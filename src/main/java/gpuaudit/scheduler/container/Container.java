package gpuaudit.scheduler.container;

import gpuaudit.model.evidence.Allocation;
import gpuaudit.model.evidence.Job;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.snapshot.Claim;
import gpuaudit.model.snapshot.Proc;
import gpuaudit.model.snapshot.WellKnown;
import gpuaudit.scheduler.NodeView;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A container's processes. Every engine puts the 64-digit id in the name of its cgroup.
 *
 * @param byPod the cgroup is one that a kubelet makes
 * @param scope the unit, if systemd owns the cgroup. It rewrites the policy when it reloads
 */
public record Container(String id, List<Proc> processes, boolean byPod, @Nullable String scope) {
  public static final Pattern CGROUP =
      Pattern.compile(
          "(?<parent>.*?)/(?![^/]*conmon)(?:[^/]*[-:])?(?<id>\\p{XDigit}{64})(?<scope>\\.scope)?(?:/.*)?");

  /** Those that root started. A rootless container's processes are simply its user's. */
  public static Collection<Container> find(NodeView view) {
    Map<String, Container> found = new LinkedHashMap<>();
    view.eachBelowRoot(
        Container::hasId,
        CGROUP,
        (process, cgroup) ->
            found
                .computeIfAbsent(cgroup.group("id"), id -> emptyAt(cgroup))
                .processes
                .add(process));
    return found.values();
  }

  private static Container emptyAt(Matcher cgroup) {
    String path = cgroup.group();
    String scope =
        cgroup.group("scope") == null
            ? null
            : path.substring(cgroup.end("parent") + 1, cgroup.end("scope"));
    return new Container(cgroup.group("id"), new ArrayList<>(), path.contains("kubepods"), scope);
  }

  private static boolean hasId(String path) {
    int digits = 0;
    for (int i = 0; i < path.length() && digits < 64; i++) {
      digits = HexFormat.isHexDigit(path.charAt(i)) ? digits + 1 : 0;
    }
    return digits == 64;
  }

  /** Root's processes are a container's own, unlike a batch job's. */
  public Claim claim(JobId jobId, @Nullable Allocation allocation, NodeView view) {
    List<Claim.Member> members = Claim.everyOne(processes);
    Job job = Job.of(jobId, view.userName(Claim.apparentOwner(members))).given(allocation);
    return Claim.of(job, Claim.Phase.ACTIVE, true, members, List.of());
  }

  /** Whether it runs in a system service that starts nothing on behalf of users. */
  public static boolean isInAService(Proc process, NodeView view) {
    return servicesOf(process)
        .map(unit -> unit.substring(0, unit.lastIndexOf('.')))
        .anyMatch(
            unit ->
                !WellKnown.LOGINS.has(unit)
                    && !WellKnown.TIMERS.has(unit)
                    && !WellKnown.CONSOLES.has(unit)
                    && view.schedulers().stream().noneMatch(scheduler -> scheduler.isDaemon(unit)));
  }

  /** The system services that it runs in. A user's own do not count. */
  public static Stream<String> servicesOf(Proc process) {
    return process.cgroups().values().stream()
        .filter(path -> !path.contains("/user@"))
        .flatMap(path -> Words.split(path, '/').stream())
        .filter(part -> part.endsWith(".service"));
  }
}
