package gpuaudit.command.accept;

import gpuaudit.audit.reach.Decision;
import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.host.Host;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.Inventory;
import gpuaudit.model.evidence.Origin;
import gpuaudit.model.report.JobResult;
import gpuaudit.model.report.TestCase;
import gpuaudit.node.process.PamStack;
import gpuaudit.scheduler.canary.Canary;
import gpuaudit.scheduler.canary.CanarySource;
import gpuaudit.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The case in which a user who has a job here logs in. A real login decides, or else sshd's
 * settings.
 */
final class SshWay {
  static final String NAME = "ssh";
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private final CanarySource.Login login;
  private final Host host;
  private final String user;
  private final Deadline deadline;
  private final List<CanaryRun> runs = new ArrayList<>();

  SshWay(CanarySource.Login login, Deadline deadline) {
    this.login = login;
    this.deadline = deadline;
    host = login.host();
    user = login.user().name();
  }

  List<CanaryRun> runs() {
    return runs;
  }

  /** {@code carrier} is the job that the login should be put into. */
  CaseResult run(Canaries canaries, Canary carrier, Inventory inventory) throws IOException {
    Sshd sshd = Sshd.find(host, login.user(), deadline.atMost(PATIENCE)).orElse(null);
    if (sshd == null) {
      return CaseResult.passed("No sshd runs here, so nobody logs in.");
    }
    Command id = Command.of(host.require("id", List.of()), List.of("-Gn", user), Map.of());
    List<String> groups = Words.split(host.run(id, deadline.atMost(PATIENCE)).out().strip(), ' ');
    if (groups.isEmpty()) {
      return CaseResult.unknown(
          Cause.WAY_NOT_TAKEN,
          "The groups of " + user + " can't be looked up, and they decide who may log in.");
    }
    if (sshd.bars(groups)) {
      return CaseResult.passed("sshd's lists of users and groups keep " + user + " out.");
    }
    CanaryRun job = canaries.submit(carrier);
    runs.add(job);
    canaries.auditRound(runs);
    try {
      JobResult result = job.result().orElse(null);
      return result == null
          ? job.verdict()
          : login(sshd, result, inventory).orElseGet(() -> bySettings(sshd, groups));
    } finally {
      canaries.release(runs);
    }
  }

  /** Nothing if the user can't log in without being asked for something. */
  private Optional<CaseResult> login(Sshd sshd, JobResult job, Inventory inventory)
      throws IOException {
    if (host.find("ssh", List.of()).isEmpty()) {
      return Optional.empty();
    }
    String script = "set -- " + CanaryOutput.STEP + "\n" + CanaryOutput.tries(inventory) + "\n";
    String output = sshd.login(script, deadline.atMost(PATIENCE)).out();
    if (!CanaryOutput.hasStep(output)) {
      return Optional.empty();
    }
    CaseResult result =
        WayIn.judge("A login of " + user, output, job, inventory, Origin.SSH_NOT_ADOPTED.cause());
    String fix = result.result() == TestCase.Result.FAILED ? fix(sshd).orElse("") : "";
    return Optional.of(
        new CaseResult(result.result(), result.cause(), Words.sentences(result.message(), fix)));
  }

  private Optional<String> fix(Sshd sshd) {
    return sshd.usesPam() || !sshd.isKnown()
        ? login.unadopted()
        : Optional.of(
            Words.sentences("Set UsePAM yes in sshd_config.", login.unadopted().orElse("")));
  }

  private CaseResult bySettings(Sshd sshd, List<String> groups) {
    String lead = user + " could not log in with a key, so this goes by sshd's PAM stack. ";
    Optional<String> fix = fix(sshd);
    Decision admitted =
        !sshd.isKnown()
            ? Decision.UNKNOWN
            : sshd.usesPam()
                ? PamStack.of(host, "sshd")
                    .map(stack -> admits(stack, groups))
                    .orElse(Decision.UNKNOWN)
                : Decision.ALLOW;
    if (sshd.isKnown() && fix.isEmpty()) {
      return CaseResult.passed(lead + "It puts each login into a job.");
    }
    return switch (admitted) {
      case DENY -> CaseResult.passed(lead + "pam_access keeps that user out.");
      case ALLOW ->
          CaseResult.failed(
              Origin.SSH_NOT_ADOPTED.cause(),
              lead + "It leaves a login outside every job. " + fix.orElse(""));
      case UNKNOWN ->
          CaseResult.unknown(
              Cause.WAY_NOT_TAKEN,
              lead
                  + "That does not show who may log in. Give the user an ssh key of their own, or"
                  + " keep users out with AllowGroups in sshd_config.");
    };
  }

  private Decision admits(PamStack stack, List<String> groups) {
    List<PamStack.Step> account =
        stack.modules().stream().filter(step -> step.type().equals("account")).toList();
    List<PamStack.Step> binding =
        account.stream()
            .takeWhile(step -> !step.control().equals("sufficient"))
            .filter(step -> step.control().matches("required|requisite"))
            .toList();
    for (PamStack.Step step : account) {
      Decision byTable =
          step.name().equals("pam_access.so")
              ? AccessConf.admits(host, step.accessFile(), user, groups)
              : Decision.ALLOW;
      if (byTable != Decision.ALLOW) {
        return binding.contains(step) ? byTable : Decision.UNKNOWN;
      }
    }
    // These decide by lists that only they can read.
    return account.stream()
            .anyMatch(step -> step.name().matches("pam_(listfile|sss|ldap|exec)\\.so"))
        ? Decision.UNKNOWN
        : Decision.ALLOW;
  }
}
