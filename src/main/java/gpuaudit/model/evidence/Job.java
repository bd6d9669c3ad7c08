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
  public Job(
      JobId id,
      String scheduler,
      String user,
      String name,
      boolean suspended,
      @Nullable Allocation allocation) {
    this(id, scheduler, user, name, suspended, allocation, null, List.of());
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
