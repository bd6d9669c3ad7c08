package gpuaudit.command.who;

import gpuaudit.model.evidence.Basis;
import gpuaudit.model.evidence.Gpu;
import gpuaudit.model.evidence.Holder;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.ProcessClass;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Who has to do with one GPU: the answer to "someone is on my GPU".
 *
 * @param jobsOwnNumber what the job that was asked about calls it
 * @param owners the ids of the jobs in {@code givenTo}
 * @param intruders the pids of the holders that a finding accuses of being on it
 * @param couldOpen who else a new open() would admit
 * @param unverified for whom that could not be established
 * @param holderClasses the class of each holder
 * @param alsoCouldOpen everyone outside jobs whom the two lists above leave out, such as root
 */
public record GpuUse(
    Gpu gpu,
    @Nullable Integer jobsOwnNumber,
    List<String> givenTo,
    List<JobId> owners,
    List<Holder> holders,
    List<Integer> intruders,
    List<String> couldOpen,
    List<String> unverified,
    List<GpuUse.Party> holderClasses,
    List<GpuUse.Party> alsoCouldOpen) {
  /**
   * Processes of one user that are in their class for one reason.
   *
   * @param why the reason in words, which complete "It ..."
   * @param names their units, containers, pods or cgroups
   * @param certain false if neither a probe nor a policy answered for them
   */
  public record Party(
      ProcessClass kind,
      Basis basis,
      String why,
      String user,
      List<String> names,
      List<Integer> pids,
      boolean certain) {}

  boolean isOwner(Holder holder) {
    return holder.job() != null && owners.contains(holder.job());
  }

  boolean isIntruder(Holder holder) {
    return !isOwner(holder) && (holder.ordinary() || intruders.contains(holder.pid()));
  }

  /** The holders that were not given it, whether or not they are excused. */
  List<Holder> strangers() {
    return holders.stream().filter(holder -> !isOwner(holder)).toList();
  }
}
