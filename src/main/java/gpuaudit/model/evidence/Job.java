package gpuaudit.model.evidence;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A running or suspended job.
 *
 * @param scheduler whose diagnoses apply to it
 * @param name chosen by its owner, so hostile text
 * @param shownAs what its scheduler's own commands call it, if that is not its id
 * @param aliases the other ids that mean it, such as its array's or a step's
 * @param allocation null if no trusted source gave one, which is not the same as an empty one
 */
public record Job(
    JobId id,
    String scheduler,
    String user,
    String name,
    boolean suspended,
    @Nullable Allocation allocation,
    @Nullable String shownAs,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> aliases) {
  /** A running job of the scheduler that its id names, with no allocation known yet. */
  public static Job of(JobId id, String user) {
    return new Job(id, id.scheduler(), user, "", false, null, null, List.of());
  }

  public Job named(String other) {
    return new Job(id, scheduler, user, other, suspended, allocation, shownAs, aliases);
  }

  public Job suspendedIf(boolean so) {
    return new Job(id, scheduler, user, name, so, allocation, shownAs, aliases);
  }

  public Job alsoKnownAs(@Nullable String shown, List<String> others) {
    return new Job(id, scheduler, user, name, suspended, allocation, shown, others);
  }

  public Job under(String other) {
    return new Job(id, other, user, name, suspended, allocation, shownAs, aliases);
  }

  /** Whether an admin who typed this means this job, alone or among others. */
  public boolean answersTo(String typed) {
    // 7 is the cluster of HTCondor's 7.0, and the number of PBS's 7.head.
    String stem =
        id.local().matches("\\d+[.\\[].*") ? id.local().replaceFirst("\\D.*", "") : id.local();
    return Stream.concat(Stream.of(id.local(), stem), aliases.stream())
        .anyMatch(alias -> new JobId(id.scheduler(), alias).answersTo(typed));
  }

  public Job given(@Nullable Allocation other) {
    return new Job(id, scheduler, user, name, suspended, other, shownAs, aliases);
  }

  /** "job 42 (ana)". */
  public String title() {
    return (id.isCgroup() ? "cgroup " : "job ")
        + (shownAs == null ? id.local() : shownAs)
        + " ("
        + user
        + ")";
  }
}
