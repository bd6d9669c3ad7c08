package gpuaudit.model.snapshot;

import gpuaudit.model.evidence.GpuId;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Manager;
import gpuaudit.model.evidence.SchedulerFacts;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The names by which a scheduler is known, so that no code outside its package needs them.
 *
 * @param id starts the ids of its jobs
 * @param title as people write it
 * @param daemons its processes and units, which start things for users
 * @param jobVariable gives a job's id to what the job starts
 * @param containers the names that it gives its jobs' containers; the groups make up the job's id
 * @param nodeDaemon the process that starts its jobs, with the settings that it has loaded
 */
public record SchedulerNames(
    String id,
    String title,
    Role role,
    @Nullable Pattern daemons,
    @Nullable String jobVariable,
    @Nullable Pattern containers,
    @Nullable String nodeDaemon) {
  public SchedulerNames(
      String id,
      String title,
      Role role,
      @Nullable Pattern daemons,
      @Nullable String jobVariable,
      @Nullable Pattern containers) {
    this(id, title, role, daemons, jobVariable, containers, null);
  }

  /** What it is to the node. */
  public enum Role {
    SCHEDULER,
    /** A scheduler whose jobs are the containers of pods. */
    POD_SCHEDULER,
    /** Records that a prolog writes, of which there are none after a boot. */
    RECORDS,
    /** Beside a container engine alone, anyone may use a GPU. */
    ENGINE,
    /** An engine that shows only while it runs a container. */
    DAEMONLESS_ENGINE,
    /** A row of the table of {@link Manager}. It too leaves the GPUs to anyone. */
    MANAGER
  }

  public static SchedulerNames of(String id, String title, Role role) {
    return new SchedulerNames(id, title, role, null, null, null);
  }

  public static SchedulerNames of(Manager manager) {
    return new SchedulerNames(
        manager.id(), manager.title(), Role.MANAGER, manager.daemons(), null, null);
  }

  public SchedulerNames startedBy(String daemon) {
    return new SchedulerNames(id, title, role, daemons, jobVariable, containers, daemon);
  }

  public boolean schedules() {
    return role == Role.SCHEDULER || role == Role.POD_SCHEDULER || role == Role.RECORDS;
  }

  public JobId job(String local) {
    return new JobId(id, local);
  }

  public boolean isDaemon(String name) {
    return daemons != null && daemons.matcher(name).matches();
  }

  /** The job that a container's name says it runs. */
  public Optional<JobId> jobOfContainer(String name) {
    Matcher found = containers == null ? null : containers.matcher(name);
    if (found == null || !found.lookingAt()) {
      return Optional.empty();
    }
    Stream<String> parts = IntStream.rangeClosed(1, found.groupCount()).mapToObj(found::group);
    return Optional.of(job(parts.collect(Collectors.joining("."))));
  }

  public SchedulerFacts facts(@Nullable String version) {
    return facts(version, Map.of(), false, Map.of());
  }

  public SchedulerFacts facts(
      @Nullable String version,
      Map<GpuId, String> indices,
      boolean inferred,
      Map<String, String> settings) {
    SchedulerFacts.Runs runs =
        switch (role) {
          case POD_SCHEDULER -> SchedulerFacts.Runs.PODS;
          case ENGINE, DAEMONLESS_ENGINE -> SchedulerFacts.Runs.CONTAINERS;
          default -> null;
        };
    boolean seenWhenIdle =
        role == Role.SCHEDULER || role == Role.POD_SCHEDULER || role == Role.ENGINE;
    return new SchedulerFacts(
        id, title, seenWhenIdle, runs, version, indices, inferred, settings, null);
  }
}
