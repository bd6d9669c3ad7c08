package gpuaudit.scheduler.slurm.advice;

import gpuaudit.node.process.PamStack;
import gpuaudit.scheduler.slurm.conf.NodeConfig;
import gpuaudit.text.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What it takes for Slurm to put an ssh login into one of the user's jobs. */
public final class SshAdoption {
  private static final String ADOPT =
      "make pam_slurm_adopt the last account module in /etc/pam.d/sshd";
  private static final String NO_LOGIND = "take pam_systemd out of sshd's PAM stack";
  private static final String CONTAIN = "set PrologFlags=contain in slurm.conf";

  private SshAdoption() {}

  /** The steps that this node lacks, as a sentence. Nothing if it has taken them all. */
  public static Optional<String> missing(Optional<PamStack> sshd, NodeConfig config) {
    List<String> steps = new ArrayList<>();
    if (sshd.filter(stack -> stack.has("account", "pam_slurm_adopt.so")).isEmpty()) {
      steps.add(ADOPT);
    }
    // logind would move the login out of the job again.
    if (sshd.map(stack -> stack.has("session", "pam_systemd.so")).orElse(true)) {
      steps.add(NO_LOGIND);
    }
    // X11 implies contain.
    if (!config.slurm().value("prologflags").matches("(?i).*(contain|x11).*")) {
      steps.add(CONTAIN);
    }
    return steps.isEmpty() ? Optional.empty() : Optional.of(Words.capital(Words.list(steps)) + ".");
  }
}
