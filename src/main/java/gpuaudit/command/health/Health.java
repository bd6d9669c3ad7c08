package gpuaudit.command.health;

import gpuaudit.host.Deadline;
import gpuaudit.model.finding.Finding;
import gpuaudit.model.finding.Rule;
import gpuaudit.model.finding.Status;
import gpuaudit.model.report.Report;
import gpuaudit.scheduler.Drainer;
import gpuaudit.text.Errors;
import gpuaudit.text.Io;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Drains a node for the rules that the admin lists, and resumes it on proof. A drained node is soon
 * idle, and an idle node proves nothing, so an OK scan alone does not end a drain.
 */
public final class Health {

  /** The node, as far as a health check needs it. */
  public interface Node {
    /** Nothing if another audit is still running. */
    Optional<Report> scan();

    /** Only asked for once there is something to drain or resume. */
    Optional<Drainer> drainer();

    /** Runs the quick acceptance test as this user. Says whether it passed. */
    boolean prove(String user);

    /** Tells the log and the history of a drain or its end. */
    void acted(String what, String text);
  }

  private final HealthConf conf;
  private final Node node;
  private final HealthState memory;
  private final boolean acts;
  private final Deadline deadline;
  private final Consumer<String> log;

  /** Unless it {@code acts}, the caller drains and resumes, as NHC does. */
  public Health(
      HealthConf conf,
      Node node,
      HealthState memory,
      boolean acts,
      Deadline deadline,
      Consumer<String> log) {
    this.conf = conf;
    this.node = node;
    this.memory = memory;
    this.acts = acts;
    this.deadline = deadline;
    this.log = log;
  }

  /** One health check. Returns why the node is to stay out of service, if it is. */
  public Optional<String> check() {
    if (awaitsTrial()) {
      return acts ? held().map(Hold::reason) : Optional.empty();
    }
    Optional<Report> report = node.scan();
    if (conf.rules().isEmpty()) {
      return Optional.empty();
    }

    if (report.isPresent()) {
      List<Finding> found = listed(report.get().findings());
      return settle(report.get(), isDue(found) ? found : List.of());
    }
    log.accept("an earlier audit is still running, so nothing was changed");
    return held().map(Hold::reason);
  }

  /** Drains without waiting for more scans, if one of these findings is of a listed rule. */
  public void drainFor(Report report, List<Finding> findings) {
    if (!listed(findings).isEmpty() && !awaitsTrial()) {
      settle(report, listed(findings));
    }
  }

  /** During a trial the node is in service, and nobody must take that for the end of the drain. */
  private boolean awaitsTrial() {
    if (Trial.isRunning(memory)) {
      log.accept("an acceptance test is running, so nothing was changed");
      return true;
    }
    return memory.read(HealthState.TRIAL).isPresent()
        && !Io.attempt(
            log,
            "an acceptance test that died was not cleared up",
            () ->
                Trial.end(
                    node.drainer().orElseThrow(() -> new IOException("no scontrol is found")),
                    memory,
                    deadline));
  }

  private List<Finding> listed(List<Finding> findings) {
    return findings.stream()
        .filter(finding -> finding.waiver() == null && conf.rules().contains(finding.rule()))
        .toList();
  }

  /** Counts this scan, and says whether enough in a row have found something. */
  private boolean isDue(List<Finding> found) {
    if (found.isEmpty()) {
      Io.attempt(log, "the count of scans was not reset", () -> memory.remove(HealthState.STREAK));
      return false;
    }
    int before =
        memory
            .read(HealthState.STREAK)
            .filter(text -> text.matches("\\d{1,9}"))
            .map(Integer::valueOf)
            .orElse(0);
    int streak = Math.min(before + 1, conf.after());
    boolean kept =
        streak == before
            || Io.attempt(
                log,
                "the count of scans was not kept",
                () -> memory.write(HealthState.STREAK, streak + "\n"));
    // A full disk must not keep a leaking node in service, so the missing scans are made now.
    Supplier<Boolean> again =
        () -> node.scan().filter(next -> !listed(next.findings()).isEmpty()).isPresent();
    return streak == conf.after()
        || (!kept && Stream.generate(again).limit(conf.after() - streak).allMatch(bad -> bad));
  }

  private Optional<String> settle(Report report, List<Finding> due) {
    Optional<Hold> before = held();
    if (before.isEmpty() && due.isEmpty()) {
      return Optional.empty(); // a healthy node has nothing to ask the controller
    }
    Optional<Drainer> drainer = node.drainer();
    Optional<Drainer.State> state = state(drainer);
    Optional<Hold> hold = before;
    if (hold.isPresent() && state.filter(this::isOutOfOurHands).isPresent()) {
      log.accept("somebody has resumed the node or given it another reason, which ends the drain");
      hold = Optional.empty();
    }
    if (!due.isEmpty()) {
      Hold next = hold.orElse(new Hold(reason(due), false));
      if (!acts
          || state.filter(now -> now.inService() || Hold.cameFromUs(now.reason())).isPresent()) {
        keep(before, next);
      } else if (hold.isEmpty()) {
        forget();
      }
      if (acts && state.filter(Drainer.State::inService).isPresent()) {
        drain(drainer.orElseThrow(), next.reason());
      } else if (!acts && hold.isEmpty()) {
        node.acted("drained", "the health check holds the node: " + next.reason());
      }
      return Optional.of(next.reason());
    }
    if (hold.isEmpty()) {
      forget();
      return Optional.empty();
    }
    boolean released =
        report.status() == Status.OK
            && listed(report.findings()).isEmpty()
            && isProven(hold.get(), report, state)
            && (!acts || resume(drainer));
    if (released) {
      forget();
      if (!acts) {
        node.acted("resumed", "the health check no longer holds the node");
      }
    }
    return released ? Optional.empty() : hold.map(Hold::reason);
  }

  private Optional<Drainer.State> state(Optional<Drainer> drainer) {
    try {
      if (drainer.isPresent()) {
        return Optional.of(drainer.get().state(deadline));
      }
      if (acts) {
        log.accept(
            "the node can't be drained or resumed: no slurmd runs, and no scontrol is found");
      }
    } catch (IOException e) {
      log.accept("the node's state is unknown, so it was left as it is: " + Errors.reason(e));
    }
    return Optional.empty();
  }

  /** Under NHC another check's reason may stand in for ours, and NHC will end that drain. */
  private boolean isOutOfOurHands(Drainer.State state) {
    return state.inService() || (acts && !Hold.cameFromUs(state.reason()));
  }

  private boolean isProven(Hold hold, Report report, Optional<Drainer.State> state) {
    String user = conf.acceptAs();
    if (report.showsProof()
        || (user != null && state.filter(Trial::isNeeded).isPresent() && node.prove(user))) {
      return true;
    }
    if (!hold.told()) {
      log.accept(
          "the scan is OK, but the node is not proven. It stays drained until `gpu-audit accept"
              + " --quick --as USER` passes, or somebody resumes it");
    }
    keep(Optional.of(hold), new Hold(hold.reason(), true));
    return false;
  }

  /** "gpu-audit: gpu-leak=2 foreign-holder=1". */
  private String reason(List<Finding> findings) {
    StringBuilder reason = new StringBuilder(Hold.MARK);
    for (Rule rule : conf.rules()) {
      long count = findings.stream().filter(finding -> finding.rule() == rule).count();
      reason.append(count == 0 ? "" : " " + rule + "=" + count);
    }
    return reason.toString();
  }

  private void drain(Drainer drainer, String reason) {
    if (Io.attempt(
        log, drainer.node() + " was not drained", () -> drainer.drain(reason, deadline))) {
      node.acted("drained", "drained " + drainer.node() + ": " + reason);
    }
  }

  /** It looks again, since somebody may have taken the node over while a canary ran. */
  private boolean resume(Optional<Drainer> found) {
    if (state(found).filter(now -> now.drained() && Hold.isOurs(now.reason())).isEmpty()) {
      return false;
    }
    Drainer drainer = found.orElseThrow();
    boolean done =
        Io.attempt(log, drainer.node() + " was not resumed", () -> drainer.resume(deadline));
    if (done) {
      node.acted("resumed", "resumed " + drainer.node());
    }
    return done;
  }

  private Optional<Hold> held() {
    return memory.read(HealthState.HOLD).map(Hold::parse);
  }

  private void keep(Optional<Hold> before, Hold hold) {
    if (!before.equals(Optional.of(hold))) {
      Io.attempt(
          log,
          "the drain was not recorded, so somebody will have to end it",
          () -> memory.write(HealthState.HOLD, hold.text()));
    }
  }

  private void forget() {
    Io.attempt(
        log, "the record of the drain was not removed", () -> memory.remove(HealthState.HOLD));
  }
}
