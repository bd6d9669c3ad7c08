package gpuaudit.model.evidence;

import org.jspecify.annotations.Nullable;

/**
 * A process's class, and why it is in it.
 *
 * @param subject the unit, container or pod that it runs in, or what an exemption matched
 * @param origin how a person's process came to be outside every job, on a node with a scheduler
 * @param exemption the line of the config that would exempt it
 * @param doubt what could not be established, and might have excused it
 */
public record Classification(
    ProcessClass kind,
    Basis basis,
    @Nullable JobId job,
    @Nullable String subject,
    @Nullable Origin origin,
    @Nullable String exemption,
    @Nullable Problem doubt) {
  public static Classification of(Basis basis) {
    return of(basis, null);
  }

  public static Classification of(Basis basis, @Nullable String subject) {
    return new Classification(basis.kind(), basis, null, subject, null, null, null);
  }

  public static Classification inJob(Basis basis, JobId job) {
    return new Classification(basis.kind(), basis, job, null, null, null, null);
  }

  /** Whether it is a finding that it can open a GPU, although it is in no job. */
  public boolean answersForItsReach() {
    return basis == Basis.OUTSIDE_JOB || kind == ProcessClass.UNATTRIBUTED;
  }

  /** Whether it is spared that finding only because its user runs the scan. */
  public boolean wouldAnswerForItsReach() {
    return basis == Basis.ADMIN && exemption != null;
  }
}
