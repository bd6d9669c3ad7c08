package gpuaudit.scheduler.htcondor;

import gpuaudit.host.Command;
import gpuaudit.host.Deadline;
import gpuaudit.model.evidence.Cause;
import gpuaudit.model.evidence.JobId;
import gpuaudit.model.evidence.Problem;
import gpuaudit.model.snapshot.Account;
import gpuaudit.scheduler.canary.CanarySource.Refused;
import gpuaudit.scheduler.canary.CanarySource.State;
import gpuaudit.scheduler.canary.CanarySource.Wait;
import gpuaudit.scheduler.canary.Submitter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Submits canaries with condor_submit, marked with an attribute that only this test has. */
final class CondorSubmitter implements Submitter {
  private static final String HELD = "5";

  private final Tools tools;
  private final Options options;
  private final Account account;
  private final String mark = "\"" + UUID.randomUUID() + "\"";
  private String machine;

  CondorSubmitter(Tools tools, Options options, Account account) {
    this.tools = tools;
    this.options = options;
    this.account = account;
    machine = tools.host().auditor().hostName();
  }

  @Override
  public Optional<Problem> obstacle(Deadline deadline) throws IOException {
    if (options.partition() != null || options.reservation() != null) {
      throw new IOException(
          "HTCondor has no partitions or reservations; pass submit commands after --");
    }
    List<SlotAd> slots = tools.slots(tools.knobs(deadline), deadline);
    slots.stream().findFirst().ifPresent(slot -> machine = slot.machine());
    return slots.stream().anyMatch(slot -> slot.state().equals("Drained"))
        ? Optional.of(
            Problem.onNode(
                Cause.NODE_UNAVAILABLE,
                "Node " + machine + " is drained.",
                "Set its START expression to admit only %s, then run `condor_drain -cancel %s`."
                    .formatted(account.name(), machine)))
        : Optional.empty();
  }

  /** A job has no steps. */
  @Override
  public Optional<String> narrowStep(String command) {
    return Optional.empty();
  }

  @Override
  public List<String> command(Request request) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                tools.find("condor_submit").toString(),
                "-terse",
                "initialdir=/",
                "request_memory=64",
                "request_disk=1024",
                "should_transfer_files=NO"));
    command.addAll(options.extra());
    command.addAll(
        List.of(
            "executable=/bin/sh",
            "transfer_executable=false",
            "arguments=" + request.scriptFile(),
            "request_gpus=" + request.gpus(),
            "requirements=Machine==\"" + machine + "\"",
            "MY.GpuAuditTest=" + mark,
            "-queue",
            "1"));
    return command;
  }

  /** The job runs on this node, so it can read its script here and write its answer here. */
  @Override
  public JobId submit(Request request, Deadline deadline) throws IOException {
    List<String> words = command(request);
    Command submit =
        Command.of(Path.of(words.get(0)), words.subList(1, words.size()), tools.environment());
    Command.Result result = tools.host().run(submit.as(account, tools.host()), deadline);
    Matcher id = Pattern.compile("(?m)^(\\d+\\.\\d+) ").matcher(result.out());
    if (result.succeeded() && id.find()) {
      return HtCondor.NAMES.job(id.group(1));
    }
    String said = result.finished() ? result.err().strip().replace("\n", "; ") : result.complaint();
    throw said.matches("(?i).*(submit.requirement|MAX_JOBS|Failed to commit).*")
        ? new Refused(said)
        : new IOException(said);
  }

  @Override
  public Map<JobId, State> states(Deadline deadline) throws IOException {
    String[] query = {"-allusers", "-constraint", ours(), "-af:j", "JobStatus", "HoldReason"};
    String listing = tools.run(deadline, "condor_q", query).outOrThrow();
    Map<JobId, State> states = new HashMap<>();
    for (Matcher row = Pattern.compile("(?m)^(\\d+\\.\\d+) (\\d) (.*)$").matcher(listing);
        row.find(); ) {
      // An idle job gets no reason, and may be matched in the negotiator's next cycle.
      State state =
          row.group(2).equals("1")
              ? new State(Wait.UNMATCHED, "idle (condor_q -better-analyze says why)")
              : row.group(2).equals(HELD)
                  ? new State(Wait.HELD, "held: " + row.group(3))
                  : new State(Wait.STARTED, "");
      states.put(HtCondor.NAMES.job(row.group(1)), state);
    }
    return states;
  }

  /** condor_rm also fails for a job that has ended, so the queue is what shows success. */
  @Override
  public void cancel(Collection<JobId> ids, Deadline deadline) throws IOException {
    if (!ids.isEmpty()) {
      tools.run(deadline, "condor_rm", ids.stream().map(JobId::local).toArray(String[]::new));
    }
  }

  @Override
  public void cancelAll(Deadline deadline) throws IOException {
    if (!states(deadline).isEmpty()) {
      tools.run(deadline, "condor_rm", "-constraint", ours()).outOrThrow();
    }
  }

  private String ours() {
    return "GpuAuditTest==" + mark;
  }
}
